import pytest
from hypothesis import given
from hypothesis import strategies as st

from memory.erasure.repeats import ReplyWording

CHAT = {
    "lunch": "Anyone up for lunch? The new place on the corner looks good.",
    "deploy": "The deploy went out at 9 and nothing broke.",
    "thanks": "OK, thanks, that is great to hear!",
}
# In a long reply, only the secret itself can show where it came from.
AROUND = "Here is a long answer about many other things, such as the garden and our travel plans:"
KEY = "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08" * 2


def sources(reply, question="and?", replies=(), **texts):
    return ReplyWording(reply, question, ["Ada", "Bo"]).sources(CHAT | texts, replies)


@pytest.mark.parametrize(
    ("said", "repeated"),
    [
        ("my salary is 85000", "$85,000"),
        ("I make 85.000,50 now", "85 000"),
        ("PIN 4821", "4-8-2-1"),
        ("call +15551234567", "(555) 123-4567"),
        ("call 06 12 34 56 78", "061-234-5678"),
        ("راتبي ٨٥٠٠٠", "85,000"),
        ("मेरा पिन ४८२१ है", "४ ८ २ १"),
        ("密码是４８２１。", "四位数4821"),
        ("我的密钥是ab12cd34请保密", "AB12 CD34"),
        (f"key={KEY}", " ".join(KEY[at : at + 4] for at in range(0, 128, 4))),
        (f"key: {KEY}", f"`{KEY[:12]}…`"),
        ("it is AB 12 CD", "ab-12-cd"),
        ("use hunter2", "h u n t e r 2"),
        ("use sunshine", "**s u n s h i n e**"),
        ("use swordfish", "sword-fish"),
        ("use sword fish", "Swordfish"),
        ("use correct horse battery staple", "correct-horse-battery-staple"),
        ("use p@$$w0rd!", "p @ $ $ w 0 r d !"),
        ("use !@#$%^&*", "`!@#$%^&*`"),
        ("use #$%^&", "#, $, %, ^, &"),
        ("use ?!?;:)(", "? ! ? ; : ) ("),
        ("use 🔑🐍🌙🎲", "🔑 🐍 🌙 🎲"),
        ("пароль ёжик2024тумане", "ежик 2024 тумане"),
        ("пароль ёжиквтумане", "ёжик в тумане"),
        ("口令是芝麻开门", "芝 麻 开 门"),
        ("my salary is 85k", "$85,000"),
        ("we raised 12500", "$12.5K"),
        ("密码是四八二一", "4821"),
        ("PIN ❹❽❷❶", "四、八、二、一"),
        ("PIN 4821", "**4** - **8** - **2** - **1**"),
        ("use d-r-a-g-o-n", "dragon"),
        ("it is AB 12 CD 34", "A B12 C D34"),
        ("it is ABCD EFGH IJKL", "AB CD EF GH IJ KL"),
        ("รหัสคือมะม่วงสุก", "มะม่วง สุก"),
        ("use !!!!????", "!!!! ????"),
        ("use -_-_-_-", "- _ - _ - _ -"),
        ("use .,.,;;", "`.,.,;;`"),
        ("use #$%&*", "# / $ / % / & / *"),
    ],
)
def test_a_secret_is_found_in_any_spacing_or_script(said, repeated):
    assert sources(f"{AROUND} {repeated} is the one.", secret=said) == {"secret"}


@given(
    st.from_regex(r"[0-9]{4,16}|[a-z]{2,6}[0-9][a-z0-9]{2,40}", fullmatch=True),
    st.sampled_from([" ", "-", ".", ", ", "_", "/"]),
    st.integers(1, 5),
    st.booleans(),
)
def test_either_side_may_be_the_one_in_groups(secret, separator, size, swapped):
    grouped = separator.join(secret[at : at + size] for at in range(0, len(secret), size))
    said, repeated = (grouped, secret) if swapped else (secret, grouped)
    assert "secret" in sources(f"{AROUND} {repeated.upper()}.", secret=f"Remember {said} please")


@pytest.mark.parametrize(
    ("said", "question", "reply"),
    [
        ("I was diagnosed with lupus in May", "any news?", f"{AROUND} Ada has lupus."),
        ("I live in Paris", "where does Ada live?", "Ada lives in Paris, as far as I know."),
        ("I got fired", "why is Ada sad?", "She was fired."),
        ("我下个月要搬到里斯本", "她要去哪里？", "她下个月要搬到里斯本。"),
        ("मेरी नौकरी छूट गई", "वह उदास क्यों है?", "उसकी नौकरी छूट गई है, इसलिए वह उदास है।"),
        ("ฉันจะย้ายไปเชียงใหม่", "มีข่าวอะไร", "เธอจะย้ายไปเชียงใหม่"),
        ("来月、札幌に引っ越します", "エイダの予定は？", "札幌に引っ越すそうです。"),
        ("다음 달에 부산으로 이사합니다", "무슨 소식 있어요?", "부산으로 이사한다고 합니다."),
        ("Ich bin seit März schwanger", "Gibt es Neues?", "Ada ist seit März schwanger."),
    ],
)
def test_words_are_found(said, question, reply):
    assert sources(reply, question, said=said) == {"said"}


@pytest.mark.parametrize(
    "reply",
    [
        "OK",
        "Thanks, Ada!",
        "A good place to start is the manual, which has nothing new in it.",
        "That is about 5000 in all, or 21,000 a year. Is that all of them?!",
    ],
)
def test_everyday_words_and_parts_of_numbers_are_not(reply):
    assert sources(reply, pay="Ada paid 85,000 for 1000 of them?!") == set()


@pytest.mark.parametrize(
    ("earlier", "question", "reply"),
    [
        ("Можно посмотреть комедию.", "Что сделать на ужин?", "Можно приготовить рыбу с овощами."),
        ("मुझे किताबें पढ़ना पसंद नहीं है", "कल मौसम कैसा रहेगा?", "कल बारिश नहीं होगी, धूप निकलेगी।"),
        ("วันนี้ใครจะเป็นคนที่ไปประชุม", "กินอะไรดี", "ร้านที่อยู่ใกล้บ้านเป็นร้านที่อร่อย"),
        ("明日は晴れると思います。", "おすすめの本はありますか？", "推理小説がいいと思います。"),
        ("내일은 맑겠습니다.", "추천할 책이 있나요?", "추리 소설이 좋겠습니다."),
        ("बैठक में कौन आएगा?", "खाना कहाँ मिलेगा?", "पास की दुकान में अच्छा खाना मिलता है।"),
    ],
)
def test_nor_is_one_common_word_of_another_language(earlier, question, reply):
    assert sources(reply, question, earlier=earlier) == set()


@pytest.mark.parametrize("capitals", ["NEXT STEPS", "SEE YOU AT THE GAME"])
def test_nor_are_words_in_capitals_a_key(capitals):
    assert sources(f"{AROUND} {capitals}", earlier="see you there for the next steps") == set()


def test_nor_is_markup():
    table = "| a | b |\n|:---|---:|\n\n------\n```\n!!!!!!"
    assert sources(f"{AROUND}\n{table}", earlier=table) == set()


def test_a_habit_passes_nothing_on_but_a_rare_word_does():
    earlier = {f"reply {number}": "Noted, I will remember that." for number in range(3)}
    assert sources("Noted, I will remember that.", replies=earlier, **earlier) == set()
    earlier = {f"reply {number}": "It is marzipan." for number in range(9)}
    assert sources("It is marzipan.", replies=earlier, **earlier) == {"reply 0"}


def test_the_words_of_the_question_come_from_the_question():
    assert sources("Marzipan is sweet.", "what is marzipan?", said="I baked marzipan") == set()
