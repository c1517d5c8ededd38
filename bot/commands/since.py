"""Reads the start of a period: `3h`, `2d`, or a date."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from bot.commands.command import Refusal

_SPAN = re.compile(
    r"(\d{1,5}) ?(m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?|w(?:eeks?)?)( ago)?"
)
_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_DAYS_AGO = {"today": 0, "yesterday": 1}
# Only where the month is a word: 01/02 is January to some and February to others.
_NAMED_MONTHS = ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")


def parse_since(text: str, now: datetime) -> datetime:
    words = " ".join(text.lower().replace(",", " ").split()).removeprefix("since ")
    with suppress(OverflowError):
        if (moment := _read(words, now)) and moment <= now:
            return moment
    raise Refusal("Give a time in the past, such as `3h`, `2d`, `yesterday` or `2026-03-31`.")


def _read(words: str, now: datetime) -> datetime | None:
    if span := _SPAN.fullmatch(words):
        return now - timedelta(**{_UNITS[span[2][0]]: int(span[1])})
    if words in _DAYS_AGO:
        midnight = now.replace(hour=0, minute=0, second=0, microsecond=0)
        return midnight - timedelta(days=_DAYS_AGO[words])
    with suppress(ValueError):
        moment = datetime.fromisoformat(words.upper())
        return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    for dated in (words, f"{words} {now.year}", f"{words} {now.year - 1}"):
        for form in _NAMED_MONTHS:
            with suppress(ValueError):
                if (moment := datetime.strptime(dated, form).replace(tzinfo=UTC)) <= now:
                    return moment
    return None
