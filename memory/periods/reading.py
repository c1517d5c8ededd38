"""Finds the forms in a text, and joins them into ranges."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta, tzinfo
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from memory.periods import forms, slashes, words
from memory.periods.forms import Form, Interval, Parts
from memory.periods.hours import Hours, find_hours
from storage import clock

LONGEST_PERIOD = 80
AMBIGUOUS = "That date could have its day or its month first."
# Enough to hold the word or two before a date.
_LEAD = 24

_TO = r"to|through|thru|until|till?|bis(?: zum)?|al?|au|から|到|至|[-–—~]"
_RANGE = re.compile(rf" ?(?:{_TO}|and|und(?: dem)?|y(?: el)?|et(?: le)?) ?(?:the )?")
_LISTED = re.compile(r" (?:and|or|&) (?:on )?")
_RANGE_START = re.compile(r"\b(?:between|from|zwischen|entre|vom|del)(?: the| dem| el| le)? $")
_DAY_BEFORE = re.compile(rf"\b{forms.DAY} ?(?:{_TO}|and) ?(?:the )?$")
_DAY_AFTER = re.compile(rf" ?(?:{_TO}|and) ?(?:the )?{forms.DAY}\b(?:,? (?P<year>\d{{4}}))?")
_SINCE = re.compile(rf"\b(?:{words.SINCE})(?: the| dem| el| le)? $")
_SINCE_AFTER = re.compile("から|以来|以降|부터")
_BOUND = re.compile(r"\b(before|after|until|till|up to)(?: the)? $")
_WEEK_OF = re.compile(r"\b(?:the )?week (?:of|starting|commencing)(?: the)? $")
_TO_COME = re.compile(r"\b(?:next|every|each|coming) $")
_BEFORE_A_DATE = re.compile(r"\b(?:on|since|from|between|until|before|after|in|last|during) $")
_AFTER_A_DATE = re.compile(
    r"\s*(?:$|[^\w\s]|(?:and|or|to|through|thru|until|till|at|about|in|on|with|for|when)\b)"
)
# A day on which the clocks go back.
_LONGEST_DAY = 25 * clock.HOUR


class Period(NamedTuple):
    start: int
    end: int
    """The first moment after it."""


class _Mention(NamedTuple):
    start: int
    end: int
    form: Form
    parts: Parts

    def read(self, now: datetime) -> Interval:
        return self.form.read(self.parts, now)

    @property
    def lacks_year(self) -> bool:
        return self.form.read is forms.calendar and "year" not in self.parts


def find_period(
    folded: str, now: int, latest: int, zone: tzinfo, *, open_ended: bool = False
) -> tuple[Period | None, str]:
    """The most exact period that a sentence names, and the sentence without it.

    "In May" is the last May before the `latest` message, which in an archive is long ago.
    With `open_ended`, "before Monday" is all the time before it, which starts at 0. Without, it is
    Monday, near which such a thing was probably said.
    """
    for (start, end), period in _periods(folded, now, latest, zone, alone=False):
        if open_ended and (bound := _BOUND.search(folded, max(start - _LEAD, 0), start)):
            if bound[1] == "after":
                period = Period(min(period.end, now), now + 1)
            else:
                period = Period(0, period.start if bound[1] == "before" else period.end)
        return period, f"{folded[:start]} {folded[end:]}"
    return None, folded


def find_period_with_hours(
    folded: str, now: int, latest: int, zone: tzinfo
) -> tuple[Period, str] | None:
    """Like `find_period`, for "between 2 and 4pm yesterday".

    Ask it only of a sentence with no topic, since "moved from 9am to 10am" names no period.
    """
    if not (hours := find_hours(folded)):
        return None
    without_hours = f"{folded[: hours.where[0]]} {folded[hours.where[1] :]}"
    day, rest = find_period(without_hours, now, latest, zone)
    period = _narrowed(day, hours, now, zone)
    return period and (period, rest)


def _narrowed(day: Period | None, hours: Hours, now: int, zone: tzinfo) -> Period | None:
    """Those hours of one day, or else the latest that have begun."""
    earliest, until = day or (now - clock.DAY + 1, now + 1)
    start, end = map(
        clock.from_datetime, hours.within(clock.to_datetime(earliest).astimezone(zone))
    )
    is_inside = until - earliest <= _LONGEST_DAY and start < min(end, until)
    return Period(start, end) if is_inside else None


def parse_period(folded: str, now: int, zone: tzinfo) -> Period | None:
    """The period that is all of the text, which may also be `3h`, `2d` or an ISO 8601 time."""
    text = " ".join(folded.split())
    if len(text) > LONGEST_PERIOD:
        return None
    # A command may erase, and a filter cannot say that it took 01/02 for January or for February.
    if is_ambiguous(text):
        return None
    if re.match(r"\d{4}-\d\d-\d\d[t ]\d", text):
        with suppress(ValueError, OverflowError):
            moment = datetime.fromisoformat(text.upper())
            start = clock.from_datetime(moment if moment.tzinfo else moment.replace(tzinfo=zone))
            return Period(start, start + 1)
    if hours := find_hours(text):
        rest = f"{text[: hours.where[0]]} {text[hours.where[1] :]}".strip()
        day = parse_period(rest, now, zone) if rest else None
        return _narrowed(day, hours, now, zone) if day or not rest else None
    for (start, end), period in _periods(text, now, now, zone, alone=True):
        if end == len(text) and set(text[:start].split()) <= {"the", "on", "in", "from", "last"}:
            return period
    return None


def is_ambiguous(text: str) -> bool:
    """Whether it has a date that could be either of two days."""
    return slashes.needs_a_guess([it.parts for it in _slashed(text[:LONGEST_PERIOD], alone=True)])


def guessed_date(folded: str, now: int, zone: tzinfo) -> tuple[str, datetime] | None:
    """A date of the sentence's period that could be either of two days, and how it is read."""
    dates = _slashed(folded, alone=False)
    if not slashes.needs_a_guess([it.parts for it in dates]):
        return None
    present = clock.to_datetime(now).astimezone(zone)
    (start, end), _ = next(_periods(folded, now, now, zone, alone=False), ((0, 0), None))
    for date in _day_and_month_settled(dates, present):
        if start <= date.start < end and slashes.needs_a_guess([date.parts]):
            with suppress(ValueError):
                return folded[date.start : date.end], date.read(present)[0]
    return None


def find_count(folded: str) -> tuple[int | None, str]:
    """The N of "the last N messages", and the sentence without those words."""
    if not (match := next(filter(None, (it.search(folded) for it in _last_messages())), None)):
        return None, folded
    count = forms.count_of({"count": match["count"] or "1"})
    return count, f"{folded[: match.start()]} {folded[match.end() :]}"


@cache
def _last_messages() -> list[re.Pattern[str]]:
    last, said = f"(?:{words.LAST}|most recent|newest)", r"(?= (?:\w+ ){1,3}(?:said|wrote|posted))"
    patterns = (
        f"{last} ?{forms.COUNT} ?(?:{words.MESSAGES}|things{said})",
        f"{forms.COUNT} {last} (?:{words.MESSAGES})",
        f"(?:last|latest|most recent) (?P<count>)(?:message|thing{said})",
    )
    return list(map(forms.whole_words, patterns))


def _periods(
    text: str, now: int, latest: int, zone: tzinfo, *, alone: bool
) -> Iterator[tuple[tuple[int, int], Period]]:
    """Each period with where it stands in the text, ranges first."""
    mentions = _mentions(text, now, zone, alone)
    if not mentions:
        return
    present, archive = (clock.to_datetime(it).astimezone(zone) for it in (now, min(now, latest)))
    ranges = [*_ranges(text, mentions), *_adjoining(text, mentions, present)]
    singles = [(it, it) for it in mentions if alone or _is_cued(text, it)]
    for first, last in (*ranges, *singles):
        with suppress(ValueError, OverflowError):
            start, end = _join(first, last, archive if first.lacks_year else present, present)
            lead = _lead(text, first)
            where = first.start, last.end
            if first is last and "day" in first.parts and (week := _WEEK_OF.search(lead)):
                where, end = (first.start - len(week[0]), last.end), start + timedelta(days=7)
            elif first is not last:
                opening = _RANGE_START.search(lead)
                where = first.start - len(opening[0] if opening else ""), last.end
            elif since := _SINCE.search(lead):
                where, end = (first.start - len(since[0]), last.end), present
            elif since := _SINCE_AFTER.match(text, last.end):
                where, end = (first.start, since.end()), present
            if start <= end:
                until = now + 1 if end is present else clock.from_datetime(end)
                yield where, Period(clock.from_datetime(start), until)


def _mentions(text: str, now: int, zone: tzinfo, alone: bool) -> list[_Mention]:
    found: list[_Mention] = []
    taken: set[int] = set()
    present = clock.to_datetime(now).astimezone(zone)
    settled = {it.start: it for it in _day_and_month_settled(_slashed(text, alone), present)}
    for form in forms.forms():
        for written in _matches(form, text):
            mention = settled.get(written.start) if "slash" in written.parts else written
            where = range(written.start, written.end)
            if (
                mention
                and taken.isdisjoint(where)
                and (alone or _means_a_date(text, mention, present))
            ):
                # A date that does not exist may be a version number.
                with suppress(ValueError, OverflowError):
                    mention.read(present)
                    found.append(mention)
                    taken.update(where)
    return found


def _matches(form: Form, text: str) -> Iterator[_Mention]:
    for match in form.pattern.finditer(text):
        parts = {name: part for name, part in match.groupdict().items() if part}
        yield _Mention(*match.span(), form, parts)


def _slashed(text: str, alone: bool) -> list[_Mention]:
    """The dates such as 5/3, in order, and none that is only a score or a fraction."""
    if "/" not in text:
        return []
    written = (form for form in forms.forms() if "slash" in form.pattern.groupindex)
    candidates = [it for form in written for it in _matches(form, text)]
    dates: list[_Mention] = []
    for date in sorted(candidates, key=lambda it: it.start):
        goes_on = dates and _RANGE.fullmatch(text, dates[-1].end, date.start)
        if alone or goes_on or _is_cued(text, date) or _RANGE_START.search(_lead(text, date)):
            dates.append(date)
    return dates


def _day_and_month_settled(dates: list[_Mention], present: datetime) -> list[_Mention]:
    if slashes.is_month_first([it.parts for it in dates], present):
        return dates
    return [
        it._replace(parts=it.parts | {"day": it.parts["month"], "month": it.parts["day"]})
        for it in dates
    ]


def _lead(text: str, mention: _Mention) -> str:
    return text[max(mention.start - _LEAD, 0) : mention.start]


def _is_cued(text: str, mention: _Mention) -> bool:
    return mention.form.cue is None or bool(mention.form.cue.search(_lead(text, mention)))


def _means_a_date(text: str, mention: _Mention, present: datetime) -> bool:
    """False for "Python 3 may break", "in 2048 bytes" and "next Monday"."""
    said, lead, parts = text[mention.start : mention.end], _lead(text, mention), mention.parts
    if said in words.YESTERDAY_IF:
        return bool(re.search(words.YESTERDAY_IF[said], text))
    if parts.keys() == {"year"}:
        unit = re.match(r" ?(?:ms|bytes|seconds|words|lines|tokens|char)", text[mention.end :])
        is_amount = lead.endswith(" of ") and not _AFTER_A_DATE.match(text, mention.end)
        return int(said) <= present.year and not (unit or is_amount)
    is_plain = "year" in parts or " of " in said or re.search(r"\d(?:st|nd|rd|th)$", said)
    if parts.get("month") == "may" and not is_plain:
        is_named = lead.endswith("the ") and said.startswith("may")
        return bool(
            is_named or _BEFORE_A_DATE.search(lead) or _AFTER_A_DATE.match(text, mention.end)
        )
    return not _TO_COME.search(lead)


def _ranges(text: str, mentions: list[_Mention]) -> Iterator[tuple[_Mention, _Mention]]:
    in_order = sorted(mentions, key=lambda mention: mention.start)
    for first, last in pairwise(in_order):
        if _RANGE.fullmatch(text, first.end, last.start):
            is_opened = _RANGE_START.search(_lead(text, first))
            # Two years or months with a dash between them may be numbers or names.
            is_clear = not (first.form.cue or last.form.cue)
            is_listed = "and" in text[first.end : last.start]
            are_dates = first.form.read is last.form.read is forms.calendar
            is_clear = is_clear or (
                "slash" in first.parts.keys() & last.parts and _is_cued(text, first)
            )
            if (is_clear and not is_listed) or (is_opened and (is_clear or are_dates)):
                yield first, last
    # One end may be a day alone, as in "3 to 9 May" and "May 3-9".
    for mention in in_order:
        if "day" not in mention.parts or mention.parts["month"].isdigit():
            continue
        is_day_first = text.startswith(mention.parts["day"], mention.start)
        if is_day_first:
            other = _DAY_BEFORE.search(text, max(mention.start - _LEAD, 0), mention.start)
        else:
            other = _DAY_AFTER.match(text, mention.end)
        if other:
            parts = mention.parts | {k: v for k, v in other.groupdict().items() if v}
            day = _Mention(*other.span(), mention.form, parts)
            yield (day, mention) if is_day_first else (mention, day)


def _adjoining(
    text: str, mentions: list[_Mention], present: datetime
) -> Iterator[tuple[_Mention, _Mention]]:
    """A list such as "yesterday and today" is one period, where nothing lies between its two."""
    for one, other in pairwise(sorted(mentions, key=lambda mention: mention.start)):
        if _LISTED.fullmatch(text, one.end, other.start) and _is_cued(text, one):
            with suppress(ValueError, OverflowError):
                if one.read(present)[1] == other.read(present)[0]:
                    yield one, other
                elif other.read(present)[1] == one.read(present)[0]:
                    yield other._replace(start=one.start), one._replace(end=other.end)


def _join(first: _Mention, last: _Mention, anchor: datetime, present: datetime) -> Interval:
    """An end with no year or week of its own is the nearest such day to the other end."""
    if first is last:
        return first.read(anchor)
    if first.lacks_year and "year" in last.parts:
        anchor = last.read(present)[0]
    start, _ = first.read(anchor)
    if last.lacks_year:
        present = start + timedelta(days=364)
    elif last.form.read is forms.weekday:
        present = start + timedelta(days=7)
    return start, last.read(present)[1]
