"""Stored times are whole microseconds since 1970, UTC: exact, and the same in both engines."""

import time
from datetime import UTC, datetime, timedelta, tzinfo

SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
FOREVER = 2**62

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


def now() -> int:
    return time.time_ns() // 1000


def from_datetime(moment: datetime) -> int:
    return (moment - _EPOCH) // _MICROSECOND


def to_datetime(stored: int) -> datetime:
    return _EPOCH + timedelta(microseconds=stored)


def day_of(stored: int, zone: tzinfo = UTC) -> str:
    return to_datetime(stored).astimezone(zone).date().isoformat()
