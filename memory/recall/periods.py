"""Finds the days that a question names, in UTC.

dateparser's search takes longer than a whole reply may, and gives instants, not periods.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta, tzinfo
from typing import NamedTuple

from memory.recall.traits import MONTHS, WEEKDAYS
from storage import clock

_MONTHS = [month[:3] for month in MONTHS.split()]
_WEEKDAYS = WEEKDAYS.split()
_COUNTS = {"a": 1, "an": 1, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6}

_MONTH = "(?P<month>{}|sept)".format("|".join([*MONTHS.split(), *_MONTHS]))
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>(?:19|20)\d\d)"
# As in "between 3 May and 9 May 2023".
_YEAR_LATER = re.compile(rf"\b(?:{_DAY}|{_MONTH}),? {_YEAR}\b")
_UNIT = "(?P<unit>day|week|month|year)"


class Period(NamedTuple):
    start: int
    end: int


_Parts = dict[str, str]
_Span = tuple[datetime, datetime]


def _calendar(parts: _Parts, today: datetime) -> _Span:
    month = parts.get("month", "1")
    number = int(month) if month.isdigit() else _MONTHS.index(month[:3]) + 1
    year = int(parts.get("year", today.year))
    start = datetime(year, number, int(parts.get("day", 1)), tzinfo=UTC)
    if "year" not in parts and start > today:
        start = start.replace(year=year - 1)
    return _unit_around(start, next(unit for unit in ("day", "month", "year") if unit in parts))


def _unit_around(day: datetime, unit: str, back: int = 0) -> _Span:
    """The day, week, month or year that holds `day`, or the one `back` before it."""
    if unit in ("day", "week"):
        length = timedelta(days=7 if unit == "week" else 1)
        start = day - timedelta(days=day.weekday() if unit == "week" else 0) - back * length
        return start, start + length
    months = 12 if unit == "year" else 1
    first = ((day.year * 12 + day.month - 1) // months - back) * months
    start, end = (datetime(at // 12, at % 12 + 1, 1, tzinfo=UTC) for at in (first, first + months))
    return start, end


def _ago(parts: _Parts, today: datetime) -> _Span:
    return _unit_around(today, parts["unit"], _COUNTS.get(parts["count"]) or int(parts["count"]))


def _this_or_last(parts: _Parts, today: datetime) -> _Span:
    return _unit_around(today, parts["unit"], int(parts["which"] == "last"))


def _weekday(parts: _Parts, today: datetime) -> _Span:
    back = (today.weekday() - _WEEKDAYS.index(parts["weekday"])) % 7
    return _unit_around(today, "day", back or 7)


_READERS: list[tuple[re.Pattern[str], Callable[[_Parts, datetime], _Span]]] = [
    (re.compile(rf"\b(?:{pattern})\b"), reader)
    for pattern, reader in (
        (rf"{_YEAR}-(?P<month>\d\d)-{_DAY}", _calendar),
        (rf"{_DAY}[./](?P<month>\d\d?)[./]{_YEAR}", _calendar),
        (rf"(?P<month>\d\d?)/{_DAY}/{_YEAR}", _calendar),
        (rf"{_DAY} (?:of )?{_MONTH}(?:,? ?{_YEAR})?", _calendar),
        (rf"{_MONTH} {_DAY}(?:(?:, ?| ){_YEAR})?", _calendar),
        (rf"{_MONTH},? (?:of )?{_YEAR}", _calendar),
        (rf"(?:in|during|of|last) {_MONTH}", _calendar),
        (rf"(?:in|during|of|spring|summer|autumn|fall|winter) {_YEAR}", _calendar),
        (rf"(?P<count>\d\d?\d?|{'|'.join(_COUNTS)}) {_UNIT}s? ago", _ago),
        (rf"(?P<which>this|last) {_UNIT}", _this_or_last),
        (rf"(?:on|last) (?P<weekday>{'|'.join(_WEEKDAYS)})", _weekday),
        ("day before yesterday", lambda _, today: _unit_around(today, "day", 2)),
        ("yesterday|last night", lambda _, today: _unit_around(today, "day", 1)),
        ("today|this morning", lambda _, today: _unit_around(today, "day")),
    )
]


def find_period(folded: str, now: int, latest: int, zone: tzinfo) -> tuple[Period | None, str]:
    """The most exact period named, and the text without it.

    "In May" is the last May before the `latest` message, which in an archive is long ago.
    """
    for pattern, reader in _READERS:
        if match := pattern.search(folded):
            parts = {name: part for name, part in match.groupdict().items() if part}
            if reader is _calendar and (year := _YEAR_LATER.search(folded, match.end())):
                parts.setdefault("year", year["year"])
            today = min(now, latest) if reader is _calendar else now
            # A date that does not exist may be a version number, or in another order.
            with suppress(ValueError):
                span = reader(parts, clock.to_datetime(today - today % clock.DAY))
                rest = f"{folded[: match.start()]} {folded[match.end() :]}"
                return Period(*map(clock.from_datetime, span)), rest
    return None, folded
