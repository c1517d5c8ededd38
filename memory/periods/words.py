"""Words for days, as patterns over folded text: lower case, with no accents.

dateparser's search takes longer than a whole reply may, and gives instants rather than periods.
Babel has one formal spelling of each word, and takes 160 ms to load these languages.
"""

# A letter of a script that puts spaces between its words.
_LETTER = "[0-9a-z_\u00df-\u052f\u0621-\u0963]"
WORD_EDGE = f"(?:(?<!{_LETTER})|(?!{_LETTER}))"

ENGLISH_MONTHS = (
    "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    "|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?"
)
# German, Spanish, French, Italian, Portuguese, Dutch and Russian. These count only after a day.
MONTHS = (
    "jan|january|januar|enero|janvier|gennaio|janeiro|januari|января",
    "feb|february|februar|febrero|fevrier|febbraio|fevereiro|februari|февраля",
    "mar|march|marz|marzo|mars|marco|maart|марта",
    "apr|april|abril|avril|aprile|апреля",
    "may|mai|mayo|maggio|maio|mei|мая",
    "jun|june|juni|junio|juin|giugno|junho|июня",
    "jul|july|juli|julio|juillet|luglio|julho|июля",
    "aug|august|agosto|aout|augustus|августа",
    "sep|sept|september|septiembre|septembre|settembre|setembro|сентября",
    "oct|october|oktober|octubre|octobre|ottobre|outubro|октября",
    "nov|november|noviembre|novembre|novembro|ноября",
    "dec|december|dezember|diciembre|decembre|dicembre|dezembro|декабря",
)
WEEKDAYS = (
    "monday|montag|lunes|lundi|lunedi|segunda-feira|maandag|понедельника?|月曜日?|(?:星期|周)一|월요일",
    "tuesday|dienstag|martes|mardi|martedi|terca-feira|dinsdag|вторника?|火曜日?|(?:星期|周)二|화요일",
    "wednesday|mittwoch|miercoles|mercredi|mercoledi|quarta-feira|woensdag|в среду|水曜日?"
    "|(?:星期|周)三|수요일",
    "thursday|donnerstag|jueves|jeudi|giovedi|quinta-feira|donderdag|четверга?|木曜日?"
    "|(?:星期|周)四|목요일",
    "friday|freitag|viernes|vendredi|venerdi|sexta-feira|vrijdag|пятниц[ауы]|金曜日?"
    "|(?:星期|周)五|금요일",
    "saturday|samstag|sabado|samedi|sabato|zaterdag|суббот[ауы]|土曜日?|(?:星期|周)六|토요일",
    "sunday|sonntag|domingo|dimanche|domenica|zondag|воскресень[ея]|日曜日?|星期[日天]|周日|일요일",
)
SHORT_WEEKDAYS = ("mon", "tues?", "wed", "thu(?:rs?)?", "fri", "sat", "sun")

# A unit and how many back. A phrase comes before any shorter one that it holds.
RELATIVE = {
    ("day", 2): "day before yesterday|vorgestern|anteayer|antes de ayer|avant-hier|l'altro ?ieri"
    "|anteontem|eergisteren|przedwczoraj|позавчера|позавчора|προχ[θτ]εσ|اول امس|परसों"
    "|一昨日|おととい|前天|그저께|그제|เมื่อวานซืน|hom kia",
    ("day", 1): "yesterday|gestern|ayer|ieri|ontem|gisteren|wczoraj|вчера|[ву]чора|χ[θτ]εσ"
    "|(?:بال|ال)?امس|البارحة|कल|昨日|きのう|昨天|어제|เมื่อวาน|hom qua|kemarin",
    ("day", 0): "today|tonight|(?:this|earlier in the) (?:morning|afternoon|evening)|heute|hoy"
    "|aujourd'hui|oggi|hoje|vandaag|dzisiaj|сегодня|сьогодні|bugun|σημερα|اليوم|आज"
    "|今日|今朝|今天|오늘|วันนี้|hom nay|hari ini",
    ("week", 2): "week before last(?! week)",
    ("week", 1): f"(?:last|previous) week(?! of (?:{ENGLISH_MONTHS})\\b)"
    "|(?:letzte|vorige|vergangene)n? woche|semana pas{1,2}ada"
    "|semaine derniere|settimana scorsa|scorsa settimana|vorige week|zeszłym tygodniu"
    "|прошл(?:ои|ую) недел[еию]|gecen hafta|الاسبوع الماضي|पिछले (?:हफ़?्ते|सप्ताह)"
    "|先週|上[周週]|上个?星期|지난 ?주|สัปดาห์ที่แล้ว|tuan truoc|minggu lalu",
    ("week", 0): "this week|dieser? woche|n?esta semana|cette semaine|questa settimana|deze week"
    "|tym tygodniu|эт(?:ои|у) недел[еию]|bu hafta|هذا الاسبوع|इस (?:हफ़?्ते|सप्ताह)"
    "|今週|[本这這][周週]|이번 ?주|สัปดาห์นี้|tuan nay|minggu ini",
    ("month", 1): "(?:last|previous) month|letzten monat|mes pas{1,2}ado|mois dernier|mese scorso"
    "|vorige maand|прошл(?:ом|ыи) месяце?|الشهر الماضي|पिछले महीने|先月|上[个個]月|지난 ?달",
    ("month", 0): "this month|diesen monat|n?este mes|ce mois|questo mese|deze maand"
    "|этом месяце|هذا الشهر|इस महीने|今月|本月|[这這][个個]月|이번 ?달",
    ("year", 1): "last year",
    ("year", 0): "this year",
}
# These mean yesterday only where their pattern matches too, as "hier" is also German for "here".
YESTERDAY_IF = {
    "hier": r"^hier$|\b(?:qu'|s'est|d'hier|quoi|quel|quelle|qui|est-ce|resume|depuis|parle)",
    "dun": r"^dun$|\b(?:ne|neler|kim|ozetle)\b",
}

UNITS = {
    "minute": "min(?:ute)?s?|minuten|minutos?|минут[уы]?",
    "hour": "hours?|hrs?|stunden?|horas?|heures?|ore|час(?:а|ов)?|時間|小时|시간",
    "day": "days?|tagen?|dias?|jours?|giorni|dagen|дн(?:я|еи)|日|天|일",
    "week": "weeks?|wks?|wochen?|semanas?|semaines?|settimane|weken|недел[иью]|週間|周|주",
    "month": "months?|monaten?|meses|mois|mesi|maanden|месяц(?:а|ев)?|[かヶ个]月|개월",
    "year": "years?",
}
AGO_BEFORE = "vor|hace|il y a|ha"
AGO_AFTER = "ago|back|fa|geleden|atras|назад|前|전"
LAST = "last|past|previous|latest|letzten|ultim[oaie]s?|afgelopen|последние|過去|过去|最近|지난"
MESSAGES = (
    "messages?|msgs?|posts?|lines?|nachrichten|mensajes|mensagens|messaggi|berichten|сообщении"
    "|件|条消息"
)
SINCE = "since|seit|desde|depuis|sinds|с|со"

_NUMBERS = "one two three four five six seven eight nine ten eleven twelve"
COUNTS = {word: number for number, word in enumerate(_NUMBERS.split(), 1)}
COUNTS |= {"a": 1, "an": 1, "couple": 2, "few": 3, "twenty": 20, "thirty": 30, "fifty": 50}
COUNTS |= {"fifteen": 15, "forty": 40, "hundred": 100}

_UP_TO_NINTH = "first second third fourth fifth sixth seventh eighth ninth"
_UP_TO_TWENTIETH = (
    f"{_UP_TO_NINTH} tenth eleventh twelfth thirteenth fourteenth fifteenth sixteenth seventeenth"
    " eighteenth nineteenth twentieth"
)
ORDINALS = {word: number for number, word in enumerate(_UP_TO_TWENTIETH.split(), 1)}
ORDINALS |= {f"twenty {word}": number for number, word in enumerate(_UP_TO_NINTH.split(), 21)}
ORDINALS |= {"thirtieth": 30, "thirty first": 31}
QUARTERS = [
    f"q{number}|{ordinal} quarter"
    for number, ordinal in enumerate(("first", "second", "third", "fourth"), 1)
]
