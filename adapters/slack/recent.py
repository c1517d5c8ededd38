"""What Slack said a short while ago."""

import math
from time import monotonic
from typing import Generic, TypeVar

from cachetools import TTLCache

T = TypeVar("T")

LIFETIME = 300.0


def now() -> float:
    return monotonic()


def is_recent(asked: float) -> bool:
    return now() - asked < LIFETIME


class RecentAnswers(Generic[T]):
    """Answers that last for `LIFETIME` from when they were asked for.

    An answer that was on its way when its key was dropped may predate the change, so is ignored.
    """

    def __init__(self) -> None:
        # Only age evicts, since evicting the record of a drop would let such an answer in.
        self._entries: TTLCache[str, tuple[float, T | None]] = TTLCache(math.inf, ttl=LIFETIME)
        self._cleared = -math.inf

    def get(self, key: str) -> T | None:
        asked, value = self._entry(key)
        return value if is_recent(asked) else None

    def put(self, key: str, value: T, asked: float) -> None:
        if asked > self._entry(key)[0]:
            self._entries[key] = asked, value

    def drop(self, key: str) -> None:
        self._entries[key] = now(), None

    def clear(self) -> None:
        self._entries.clear()
        self._cleared = now()

    def _entry(self, key: str) -> tuple[float, T | None]:
        return self._entries.get(key, (self._cleared, None))
