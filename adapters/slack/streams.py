"""Which question each of this process's streams answers, as Slack cannot say until it ends."""

import asyncio
from collections.abc import Sequence
from weakref import WeakValueDictionary

from cachetools import LRUCache

from adapters.posts import Post


class StreamOwners:
    def __init__(self) -> None:
        self._owners: LRUCache[tuple[str, str], str] = LRUCache(1000)
        self._locks: WeakValueDictionary[tuple[str, str | None], asyncio.Lock] = (
            WeakValueDictionary()
        )

    def starting(self, question: Post) -> asyncio.Lock:
        """Hold this from starting a stream until it is claimed, so that nobody adopts it."""
        thread = (question.place.conversation, question.answer_thread)
        return self._locks.setdefault(thread, asyncio.Lock())

    def claim(self, question: Post, stream_id: str) -> bool:
        """False if the stream is another question's."""
        stream = (question.place.conversation, stream_id)
        return self._owners.setdefault(stream, question.id) == question.id

    async def adopt(self, question: Post, stream_ids: Sequence[str]) -> list[str]:
        """Claim the first of these that is no other question's, if there is one."""
        async with self.starting(question):
            return next(([each] for each in stream_ids if self.claim(question, each)), [])
