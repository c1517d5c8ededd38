"""Reads the start of a period: `3h`, `monday`, `last week`, or a date."""

from datetime import UTC, datetime, tzinfo

from bot.commands.command import Refusal
from memory.periods import AMBIGUOUS, is_ambiguous, parse_period
from memory.recall.words import fold
from storage import clock


def parse_since(text: str, now: datetime, zone: tzinfo = UTC) -> datetime:
    present = clock.from_datetime(now)
    # As a start, "2 days ago" means 48 hours rather than a whole day.
    period = parse_period(fold(text).strip().removesuffix(" ago"), present, zone)
    if period is None or not 0 <= period.start <= present:
        cause = f"{AMBIGUOUS} " * is_ambiguous(text)
        raise Refusal(
            f"{cause}Give a time in the past, such as `3h`, `2d`, `monday` or `2026-03-31`."
        )
    return clock.to_datetime(period.start)
