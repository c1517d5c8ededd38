"""The ways in which one period is written, and the wall-clock times that each means."""

import re
from collections.abc import Callable, Iterable
from datetime import datetime, time, timedelta
from functools import cache
from typing import NamedTuple

from memory.periods import words

Parts = dict[str, str]
Interval = tuple[datetime, datetime]
Parser = Callable[[Parts, datetime], Interval]


class Form(NamedTuple):
    pattern: re.Pattern[str]
    read: Parser
    """Given the named groups and the present. Raises ValueError for a date that does not exist."""
    cue: re.Pattern[str] | None = None
    """What must come just before it in a sentence, where it could also mean something else."""


def _index(word: str, patterns: Iterable[str]) -> int:
    return next(number for number, pattern in enumerate(patterns) if re.fullmatch(pattern, word))


def _unit(parts: Parts) -> str:
    unit = parts["unit"]
    return _LETTERS.get(unit) or list(words.UNITS)[_index(unit, words.UNITS.values())]


def count_of(parts: Parts) -> int:
    count = parts.get("count", "1")
    return words.COUNTS.get(count) or int(count.replace(",", ""))


def _midnight(moment: datetime) -> datetime:
    return datetime.combine(moment.date(), time(), moment.tzinfo)


def _unit_around(moment: datetime, unit: str, back: int = 0) -> Interval:
    """The day, week, month, quarter or year that holds `moment`, or the one `back` before it."""
    day = _midnight(moment)
    if unit in ("day", "week"):
        length = timedelta(days=7 if unit == "week" else 1)
        start = day - timedelta(days=day.weekday() if unit == "week" else 0) - back * length
        return start, start + length
    months = {"month": 1, "quarter": 3, "year": 12}[unit]
    first = ((day.year * 12 + day.month - 1) // months - back) * months
    start, end = (day.replace(at // 12, at % 12 + 1, 1) for at in (first, first + months))
    return start, end


def _earlier(now: datetime, unit: str, count: int) -> datetime:
    """Hours are counted as they passed, even where the clocks changed meanwhile."""
    if unit in ("minute", "hour"):
        seconds = timedelta(**{f"{unit}s": count}).total_seconds()
        return datetime.fromtimestamp(now.timestamp() - seconds, now.tzinfo)
    return now - timedelta(days=count * {"day": 1, "week": 7, "month": 31, "year": 366}[unit])


def calendar(parts: Parts, now: datetime) -> Interval:
    """With no year given, the latest such date that has begun."""
    month, day = parts.get("month", "1"), parts.get("day", "1").replace("-", " ")
    number = int(month) if month.isdigit() else _index(month, words.MONTHS) + 1
    date = words.ORDINALS.get(day) or int(day.rstrip("stndrh"))
    year = int(parts.get("year") or now.year - ((number, date) > (now.month, now.day)))
    start = datetime(year, number, date, tzinfo=now.tzinfo)
    return _unit_around(start, next(unit for unit in ("day", "month", "year") if unit in parts))


def weekday(parts: Parts, now: datetime) -> Interval:
    names = words.SHORT_WEEKDAYS if "short" in parts else words.WEEKDAYS
    back = (now.weekday() - _index(parts["weekday"], names)) % 7
    return _unit_around(now, "day", back if "this" in parts else back or 7)


def _day_of_month(parts: Parts, now: datetime) -> Interval:
    day = int(parts["date"])
    month, _ = _unit_around(now, "month", int(day > now.day))
    return _unit_around(month.replace(day=day), "day")


def _quarter(parts: Parts, now: datetime) -> Interval:
    month = 3 * _index(parts["quarter"], words.QUARTERS) + 1
    start, _ = calendar({**parts, "month": str(month)}, now)
    return _unit_around(start, "quarter")


def _weekday_of_week(parts: Parts, now: datetime) -> Interval:
    monday, _ = _unit_around(now, "week", 1)
    return _unit_around(monday, "day", -_index(parts["weekday"], words.WEEKDAYS))


def _ago(parts: Parts, now: datetime) -> Interval:
    unit, count = _unit(parts), count_of(parts)
    if unit in ("minute", "hour"):
        # Nobody remembers to the minute.
        return _earlier(now, unit, 2 * count), now
    return _unit_around(now, unit, count)


def _last(parts: Parts, now: datetime) -> Interval:
    start = _earlier(now, unit := _unit(parts), count_of(parts))
    return start if unit in ("minute", "hour") else _midnight(start), now


def _duration(parts: Parts, now: datetime) -> Interval:
    return _earlier(now, _unit(parts), count_of(parts)), now


def _weekend(parts: Parts, now: datetime) -> Interval:
    monday, _ = _unit_around(now, "week", int(now.weekday() < 5 or "last" in parts))
    return monday + timedelta(days=5), monday + timedelta(days=7)


def _last_night(_: Parts, now: datetime) -> Interval:
    return _midnight(now) - timedelta(hours=7), _midnight(now) + timedelta(hours=6)


def _clock(parts: Parts, now: datetime) -> Interval:
    hour = int(parts["hour"])
    if half := parts.get("half"):
        hour = hour % 12 + 12 * (half == "pm")
    start = _midnight(now).replace(hour=hour, minute=int(parts.get("minute", 0)))
    start -= timedelta(days=start > now)
    return start, start + timedelta(minutes=1)


def _relative(unit: str, back: int) -> Parser:
    return lambda _, now: _unit_around(now, unit, back)


_LETTERS = {"m": "minute", "h": "hour", "d": "day", "w": "week"}
_ORDINAL = "|".join(word.replace(" ", "[ -]") for word in reversed(words.ORDINALS))
_NUMBERED_DAY = r"(?<![\d.:])(?P<day>\d\d?)"
DAY = rf"(?<![\d.:])(?P<day>\d\d?(?:st|nd|rd|th)?|{_ORDINAL})"
_MONTH = f"(?P<month>{words.ENGLISH_MONTHS})"
_ANY_MONTH = f"(?P<month>{'|'.join(words.MONTHS)})"
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_QUARTER = f"(?P<quarter>{'|'.join(words.QUARTERS)})"
_WEEKDAY = f"(?P<weekday>{'|'.join(words.WEEKDAYS)})"
COUNT = rf"(?:a (?=few|couple))?(?P<count>\d\d?,\d{{3}}|\d{{1,5}}|{'|'.join(words.COUNTS)})(?: of)?"
_UNIT = f"(?P<unit>{'|'.join(words.UNITS.values())})"
_SHORT_WEEKDAY = f"(?P<weekday>{'|'.join(words.SHORT_WEEKDAYS)})"
# "On the 3rd floor" and "on Sun servers" name no day.
_ENDS = r"(?= ?(?:$|[?!,;]|\.(?!\w)| (?:and|about|at|to|what|who)\b))"
# The two numbers change places where the day comes first.
_SLASHED = r"(?<![\d./:])(?P<month>\d\d?)(?P<slash>/)(?P<day>\d\d?)"
# "On 3/4 of the nodes" and "we voted 5/3" name no day.
_BEFORE_SLASHED = "on|since|before|after|until|summari[sz]e|recap|(?:summary|recap|week) of"
_AFTER_SLASHED = (
    r"(?= ?(?:$|[?!,;)–—-]|[.:](?!\w))| [ \d]| (?:and|or|about|regarding|at|to|through|thru"
    r"|until|till|between|from|in|with|what|who|when|here|everywhere|please)\b)"
)
_NEVER = "(?!)"


def whole_words(pattern: str) -> re.Pattern[str]:
    return re.compile(f"{words.WORD_EDGE}(?:{pattern}){words.WORD_EDGE}")


def _form(pattern: str, read: Parser, cue: str | None = None) -> Form:
    return Form(whole_words(pattern), read, re.compile(rf"\b(?:{cue}) $") if cue else None)


@cache
def forms() -> list[Form]:
    """The most exact first. They are compiled on first use, so that commands start sooner."""
    return [
        _form(rf"{_YEAR}[-/年년] ?(?P<month>\d\d?)[-/月월] ?{_NUMBERED_DAY}[日号일]?", calendar),
        _form(rf"(?P<month>\d\d?)[月월] ?{_NUMBERED_DAY}[日号일]", calendar),
        _form(rf"{_SLASHED}/{_YEAR}", calendar),
        _form(rf"{_NUMBERED_DAY}\.(?P<month>\d\d?)\.{_YEAR}", calendar),
        _form(rf"(?!24/7){_SLASHED}{_AFTER_SLASHED}", calendar, _BEFORE_SLASHED),
        _form(rf"{DAY}\.? (?:of |de )?{_ANY_MONTH}(?:(?:,? ?| de ){_YEAR})?", calendar),
        _form(rf"{_MONTH}\.? (?:the )?{DAY}(?![.:]\d)(?:(?:, ?| ){_YEAR})?", calendar),
        _form(rf"{_MONTH},? (?:of )?{_YEAR}", calendar),
        _form(rf"{_QUARTER},? (?:of )?{_YEAR}", _quarter),
        _form(rf"(?:the )?{_QUARTER}(?! of)", _quarter, "in|during|since"),
        _form("this quarter", _relative("quarter", 0)),
        _form("last quarter", _relative("quarter", 1)),
        _form(rf"(?:{words.AGO_BEFORE}) (?=\d){COUNT} {_UNIT}", _ago),
        _form(rf"{COUNT} ?{_UNIT} ?(?:{words.AGO_AFTER})", _ago),
        _form(rf"(?:{words.LAST}) ?{COUNT} ?{_UNIT}", _last),
        _form(rf"(?:last|past) (?=\d){COUNT}(?P<unit>[hdw])", _last),
        _form(rf"{COUNT} dernier(?:e)?s {_UNIT}", _last),
        _form(rf"(?:past|(?<=the )last|last(?= hour)) {_UNIT}(?! of| before)", _last),
        _form(rf"{_WEEKDAY},? (?:of )?last week", _weekday_of_week),
        _form(rf"(?:last week(?: on)?|先週の|上) ?{_WEEKDAY}", _weekday_of_week),
        _form("(?:(?P<last>last)|this|this past|(?:over|at|on|during) the) weekend", _weekend),
        _form("last night|overnight", _last_night),
        *(_form(phrases, _relative(*which)) for which, phrases in words.RELATIVE.items()),
        _form("|".join(words.YESTERDAY_IF), _relative("day", 1)),
        _form(rf"(?:last |this past |(?P<this>this ))?{_WEEKDAY}(?!\.\w)", weekday),
        _form(rf"(?P<short>{_SHORT_WEEKDAY}){_ENDS}", weekday, "on|since|last"),
        _form(rf"the (?P<date>\d\d?)(?:st|nd|rd|th){_ENDS}", _day_of_month, "on|since"),
        _form(rf"{_YEAR}-(?P<month>\d\d)", calendar, "in|during|since"),
        _form(_MONTH, calendar, "in|during|throughout|of|last|since|summari[sz]e|recap"),
        _form(
            _YEAR,
            calendar,
            "in|during|since|of|spring|summer|autumn|fall|winter",
        ),
        _form(r"(?P<hour>\d\d?)(?::(?P<minute>\d\d))? ?(?P<half>am|pm)", _clock, "since"),
        _form(r"(?P<hour>\d\d?):(?P<minute>\d\d)", _clock, "since"),
        _form(
            rf"^(?=\d){COUNT} ?(?P<unit>[mhdw]|{'|'.join(words.UNITS.values())})", _duration, _NEVER
        ),
    ]
