"""A range of clock times, such as "between 2 and 4pm", and where it falls in a day."""

import re
from datetime import datetime, time, timedelta
from typing import NamedTuple

from memory.periods.forms import Interval
from memory.periods.words import ENGLISH_MONTHS

# Enough to hold a day and its month.
_LEAD = 16
_TIME = r"(?:(\d\d?)(?::([0-5]\d))? ?(am|pm|a\.m\.|p\.m\.)?|(noon|midnight))"
_RANGE = re.compile(
    rf"(?<![\w:./-])(?:(between|from) )?{_TIME} ?(and|to|until|till?|[-–—]) ?{_TIME}(?![\w/]|:\d)"
)
# In "Jan 3 to 4pm", the 3 is a day.
_MONTH_BEFORE = re.compile(rf"(?<!\d )\b(?:{ENGLISH_MONTHS})\.? $")
# Times in another zone than the asker's are left to the model.
_ZONE = re.compile(r" ?\(?(?:utc|gmt|[ecmp][sd]?t|ces?t|[bijk]st|ae[sd]t)\b")


class Hours(NamedTuple):
    where: tuple[int, int]
    start: time
    end: time

    def within(self, start: datetime) -> Interval:
        """The first time that they begin, from `start` on. They may end on the next day."""
        first = datetime.combine(start.date(), self.start, start.tzinfo)
        first += timedelta(days=first < start)
        last = datetime.combine(first.date(), self.end, start.tzinfo)
        return first, last + timedelta(days=last <= first)


def find_hours(text: str) -> Hours | None:
    for match in _RANGE.finditer(text):
        opening, link = match[1], match[6]
        first, last = match.group(2, 3, 4, 5), match.group(7, 8, 9, 10)
        # "From 2 to 4" may count anything, and "at 2 and 4pm" is two times.
        is_clock = any(last[1:]) or first[2] or first[3]
        if not is_clock or (link == "and" and opening != "between"):
            continue
        if _MONTH_BEFORE.search(text, max(match.start() - _LEAD, 0), match.start()) and not opening:
            continue
        if (times := _times(first, last)) and not _ZONE.match(text, match.end()):
            return Hours(match.span(), *times)
    return None


def _times(first: tuple[str, ...], last: tuple[str, ...]) -> tuple[time, time] | None:
    """Of the ways to read the two, the shortest: "11 to 1pm" starts in the morning."""
    says_half = any((*first[2:], *last[2:]))
    # With no am or pm, "2:00 to 4:00" and "9:00 to 5:00" are seldom meant on a 24-hour clock.
    if not says_half and any(len(it[0]) == 1 and int(it[0]) < 8 for it in (first, last)):
        return None
    starts, ends = (_minutes(*it, either_half=says_half) for it in (first, last))
    readings = [(start, end) for start in starts for end in ends if start != end]
    if not readings:
        return None
    start, end = min(readings, key=lambda it: (it[1] - it[0]) % (24 * 60))
    return time(*divmod(start, 60)), time(*divmod(end % (24 * 60), 60))


def _minutes(hour: str, minute: str, half: str, word: str, *, either_half: bool) -> list[int]:
    """The minutes after midnight that one end may mean."""
    if word:
        return [12 * 60 * (word == "noon")]
    number = int(hour)
    if number > (12 if half else 23):
        return []
    hours = [number]
    if half:
        hours = [number % 12 + 12 * half.startswith("p")]
    elif either_half and 1 <= number <= 12:
        hours.append((number + 12) % 24)
    return [60 * it + int(minute or 0) for it in hours]
