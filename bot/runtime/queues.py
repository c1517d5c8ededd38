"""Lets the work for one key take turns, while keys never wait for each other."""

import asyncio
from collections import Counter
from collections.abc import Hashable, Iterator
from contextlib import contextmanager


class Queues:
    def __init__(self) -> None:
        self._locks: dict[Hashable, asyncio.Lock] = {}
        self._members: Counter[Hashable] = Counter()

    def length(self, key: Hashable) -> int:
        return self._members[key]

    @contextmanager
    def joined(self, key: Hashable) -> Iterator[asyncio.Lock]:
        """Count as a member at once. Holding the lock is having the turn."""
        self._members[key] += 1
        try:
            yield self._locks.setdefault(key, asyncio.Lock())
        finally:
            self._members[key] -= 1
            if not self._members[key]:
                del self._members[key], self._locks[key]
