"""Lets the questions of one thread take turns, while threads never wait for each other."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Hashable
from contextlib import asynccontextmanager


class Queues:
    def __init__(self) -> None:
        self._locks: dict[Hashable, asyncio.Lock] = {}
        self._members: Counter[Hashable] = Counter()

    def length(self, key: Hashable) -> int:
        return self._members[key]

    @asynccontextmanager
    async def turn(self, key: Hashable) -> AsyncIterator[None]:
        self._members[key] += 1
        try:
            async with self._locks.setdefault(key, asyncio.Lock()):
                yield
        finally:
            self._members[key] -= 1
            if not self._members[key]:
                del self._members[key], self._locks[key]
