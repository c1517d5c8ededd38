"""Whether 5/3 is the 3rd of May or the 5th of March."""

import re
from collections.abc import Sequence
from datetime import datetime

from memory.periods.forms import Parts

# The United States, with the other countries that put the month first.
_MONTH_FIRST = re.compile(
    "US/|Canada/|Pacific/(?:Honolulu|Guam)|Asia/(?:Manila|Seoul|Shanghai|Taipei|Tokyo)"
    "|America/(?:Adak|Anchorage|Boise|Chicago|Denver|Detroit|Indiana|Juneau|Kentucky|Los_Angeles"
    "|Louisville|Menominee|Metlakatla|New_York|Nome|North_Dakota|Phoenix|Puerto_Rico|Sitka|Yakutat"
    "|Edmonton|Halifax|Regina|St_Johns|Toronto|Vancouver|Winnipeg)"
)


def needs_a_guess(dates: Sequence[Parts]) -> bool:
    """A date such as 5/20 can be read in one way only, and settles the others beside it."""
    numbers = list(map(_numbers, dates))
    return all(max(it) <= 12 for it in numbers) and any(one != other for one, other in numbers)


def is_month_first(dates: Sequence[Parts], present: datetime) -> bool:
    """`dates` are all those of one text, in order, each read as if its month came first."""
    numbers, zone = list(map(_numbers, dates)), str(present.tzinfo)
    if not needs_a_guess(dates):
        return all(one <= 12 for one, _ in numbers)
    if "/" in zone and not zone.startswith("Etc/"):
        return bool(_MONTH_FIRST.match(zone))
    if "year" in dates[0]:
        return False
    # UTC is no country's, and people ask more about recent days than about earlier ones.
    first = next(it for it in numbers if it[0] != it[1])
    latest = max(first, first[::-1], key=lambda it: (it <= (present.month, present.day), it))
    return latest == first


def _numbers(parts: Parts) -> tuple[int, int]:
    return int(parts["month"]), int(parts["day"])
