"""Keeps the channels in use in memory, each in step with a log that other processes write too."""

import asyncio
from collections import OrderedDict
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

import numpy as np

from memory.recall.channel import Channel
from memory.recall.embedder import Embedder
from memory.recall.passages import encode
from storage.conversations import Conversation
from storage.database import Database, Sql
from storage.derived import index
from storage.derived.index import Page
from storage.messages import log
from storage.messages.log import Erasure

T = TypeVar("T")

# Large channels take seconds to load, so they have room of their own, which small ones cannot
# take. The channel last used stays even if it is larger than that.
LARGE_CHANNEL_BYTES = 4_000_000
ROOM_FOR_LARGE = 640_000_000
ROOM_FOR_SMALL = 48_000_000
# Work on less than this takes a few milliseconds, which a trip to a thread would only add to.
FEW_ROWS = 20_000
FEW_CHARACTERS = 4000


async def compute(work: Callable[[], T], *, heavy: bool) -> T:
    return await asyncio.to_thread(work) if heavy else work()


@dataclass(slots=True)
class _Entry:
    channel: Channel
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)


@dataclass(slots=True)
class _Shelf:
    capacity: int
    sizes: OrderedDict[int, int] = field(default_factory=OrderedDict)
    """By conversation, least recently used first."""
    nbytes: int = 0


class Cache:
    def __init__(self, database: Database, model: str | None) -> None:
        self._database = database
        self._model = model
        self._entries: dict[int, _Entry] = {}
        self._small = _Shelf(ROOM_FOR_SMALL)
        self._large = _Shelf(ROOM_FOR_LARGE)

    @asynccontextmanager
    async def current(
        self, conversation: Conversation, embedder: Embedder
    ) -> AsyncIterator[Channel]:
        """The channel, at least as new as `conversation`, for the caller alone."""
        key = conversation.key
        while True:
            if key not in self._entries:
                self._entries[key] = _Entry(Channel(conversation.key, conversation.size))
            entry = self._entries[key]
            async with entry.lock:
                if self._entries.get(key) is not entry:
                    continue
                try:
                    await self._catch_up(entry.channel, conversation, embedder)
                    yield entry.channel
                except BaseException:
                    # It may be half changed, or still in the hands of a thread.
                    self._drop(key)
                    raise
                self._account(key, entry)
                return

    async def _catch_up(self, channel: Channel, wanted: Conversation, embedder: Embedder) -> None:
        unnamed: dict[int, int] = {}
        while channel.last_seq < wanted.last_seq or channel.epoch < wanted.epoch:
            page, erasures = await self._database.read(_changes, wanted.key, channel)
            characters = sum(len(message.content) + 50 for message in page.messages)
            heavy = bool(page.blocks) or characters > FEW_CHARACTERS or len(channel) > FEW_ROWS
            unnamed |= await compute(
                partial(_apply, channel, page, erasures, embedder), heavy=heavy
            )
        if unnamed:
            spoken = await self._database.read(log.by_seqs, wanted, list(unnamed.values()))
            await compute(partial(channel.learn_names, spoken), heavy=len(spoken) > 100)
        while self._model and channel.embedded_seq < channel.last_seq:
            span = channel.embedded_seq, channel.last_seq
            vectors = await self._database.read(
                index.vectors_between, wanted.key, self._model, *span
            )
            if not vectors:
                break
            await compute(partial(channel.extend_model_vectors, vectors), heavy=len(vectors) > 50)

    def _account(self, key: int, entry: _Entry) -> None:
        self._unshelve(key)
        nbytes = entry.channel.nbytes
        shelf = self._large if nbytes > LARGE_CHANNEL_BYTES else self._small
        shelf.sizes[key] = nbytes
        shelf.nbytes += nbytes
        while shelf.nbytes > shelf.capacity:
            idle = (other for other in shelf.sizes if not self._entries[other].lock.locked())
            if (oldest := next(idle, None)) is None:
                return
            self._drop(oldest)

    def _drop(self, key: int) -> None:
        self._unshelve(key)
        del self._entries[key]

    def _unshelve(self, key: int) -> None:
        for shelf in (self._small, self._large):
            shelf.nbytes -= shelf.sizes.pop(key, 0)


def _changes(sql: Sql, key: int, channel: Channel) -> tuple[Page, list[Erasure]]:
    page = index.page_after(sql, key, channel.last_seq)
    missed = len(channel) and page.conversation.epoch > channel.epoch
    return page, log.erased_after(sql, page.conversation, channel.epoch) if missed else []


def _apply(
    channel: Channel, page: Page, erasures: list[Erasure], embedder: Embedder
) -> dict[int, int]:
    """Returns a seq for each author in the page's blocks, which do not hold names."""
    first = len(channel)
    if erasures:
        channel.erase(erasures)
    if page.messages:
        channel.extend([encode(page.messages, embedder)])
        channel.learn_names(page.messages)
    channel.last_seq, channel.epoch = page.last_seq, page.conversation.epoch
    if not page.blocks:
        return {}
    channel.extend(page.blocks)
    authors, places = np.unique(channel["author"][first:], return_index=True)
    return dict(zip(authors.tolist(), channel["seq"][first:][places].tolist(), strict=True))
