"""Keeps the channels in use in memory, each in step with a log that other processes write too.

A search pays a little for each shard and for each row. So a server's channels share one shard,
whoever asks, and a channel that is large, or is searched alone, has its own.
"""

import asyncio
from collections import OrderedDict, defaultdict
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

import numpy as np

from memory.recall.corpus import ScopedShard
from memory.recall.embedder import Embedder
from memory.recall.passages import encode
from memory.recall.shard import IndexedChannel, Shard
from storage.conversations import Conversation
from storage.database import Database, Sql
from storage.derived import index
from storage.derived.index import IndexPage
from storage.messages import log
from storage.messages.log import Erasure
from storage.messages.message import MessageKey, StoredMessage

T = TypeVar("T")

LARGE_CHANNEL_MESSAGES = 100_000
# Large shards take seconds to load, so they have room of their own, which small ones cannot
# take. Those last used stay even if they are larger than that.
LARGE_SHARD_BYTES = 4_000_000
ROOM_FOR_LARGE = 640_000_000
ROOM_FOR_SMALL = 48_000_000
# Work on less than this takes up to about 10 ms, which a trip to a thread would only add to.
FEW_ROWS = 150_000
FEW_CHARACTERS = 20_000
FEW_MESSAGES = 100
# About how much of the log is read, and so held, at once.
BATCH_ROWS = 64_000
BATCH_MESSAGES = 2000

_Name = tuple[str, int]
"""A shard's: its space, and its one conversation's key or else 0."""


async def compute(work: Callable[[], T], *, heavy: bool) -> T:
    return await asyncio.to_thread(work) if heavy else work()


@dataclass(slots=True)
class _Entry:
    shard: Shard
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)


@dataclass(slots=True)
class _Shelf:
    capacity: int
    sizes: OrderedDict[_Name, int] = field(default_factory=OrderedDict)
    """Least recently used first."""
    nbytes: int = 0


class Cache:
    def __init__(self, database: Database, model: str | None) -> None:
        self._database = database
        self._model = model
        self._entries: dict[_Name, _Entry] = {}
        self._small = _Shelf(ROOM_FOR_SMALL)
        self._large = _Shelf(ROOM_FOR_LARGE)

    @asynccontextmanager
    async def current(
        self, conversations: Sequence[Conversation], embedder: Embedder
    ) -> AsyncIterator[list[ScopedShard]]:
        """Shards at least as new as `conversations`, for the caller alone."""
        async with AsyncExitStack() as stack:
            parts: list[ScopedShard] = []
            # Every caller locks in the same order, so that none waits on another for ever.
            for name, wanted in sorted(_by_shard(conversations).items()):
                shard = await stack.enter_async_context(self._locked(name, wanted))
                await self._catch_up(shard, wanted, embedder)
                self._account(name, shard)
                parts.append((shard, wanted))
            self._evict()
            yield parts

    @asynccontextmanager
    async def _locked(self, name: _Name, wanted: Sequence[Conversation]) -> AsyncIterator[Shard]:
        while True:
            if name not in self._entries:
                self._entries[name] = _Entry(Shard(sum(it.size for it in wanted)))
            entry = self._entries[name]
            async with entry.lock:
                if self._entries.get(name) is not entry:
                    continue
                try:
                    yield entry.shard
                except BaseException:
                    # It may be half changed, or still in the hands of a thread.
                    self._drop(name)
                    raise
                return

    async def _catch_up(
        self, shard: Shard, wanted: Sequence[Conversation], embedder: Embedder
    ) -> None:
        for conversation in wanted:
            if conversation.key not in shard.channels:
                shard.channels[conversation.key] = IndexedChannel()
        unnamed: dict[int, MessageKey] = {}
        behind = wanted
        while behind := [it for it in behind if _is_behind(shard.channels[it.key], it)]:
            owed = sum(it.last_seq - shard.channels[it.key].last_seq for it in behind)
            read = self._database.quick_read if owed <= FEW_MESSAGES else self._database.read
            changes = await read(_changes, shard, behind)
            characters = sum(len(it.content) + 50 for page, _ in changes for it in page.messages)
            heavy = characters > FEW_CHARACTERS or len(shard) > FEW_ROWS
            unnamed |= await compute(
                partial(_apply, shard, changes, embedder),
                heavy=heavy or any(page.blocks for page, _ in changes),
            )
        if unnamed:
            spoken = await self._database.read(by_keys, wanted, list(unnamed.values()))
            await compute(partial(shard.learn_names, spoken), heavy=len(spoken) > 100)
        if self._model:
            await self._load_model_vectors(shard, [it.key for it in wanted], self._model)

    async def _load_model_vectors(self, shard: Shard, keys: list[int], model: str) -> None:
        channels = shard.channels
        while keys := [it for it in keys if channels[it].embedded_seq < channels[it].last_seq]:
            found = await self._database.read(_model_vectors, shard, keys, model)
            for key, vectors in found.items():
                if vectors:
                    work = partial(shard.add_model_vectors, key, vectors)
                    await compute(work, heavy=len(vectors) > 50)
            keys = [key for key in keys if found.get(key) != {}]

    def _account(self, name: _Name, shard: Shard) -> None:
        self._unshelve(name)
        nbytes = shard.nbytes
        shelf = self._large if nbytes > LARGE_SHARD_BYTES else self._small
        shelf.sizes[name] = nbytes
        shelf.nbytes += nbytes

    def _evict(self) -> None:
        for shelf in (self._small, self._large):
            while shelf.nbytes > shelf.capacity:
                idle = (name for name in shelf.sizes if not self._entries[name].lock.locked())
                if (oldest := next(idle, None)) is None:
                    break
                self._drop(oldest)

    def _drop(self, name: _Name) -> None:
        self._unshelve(name)
        del self._entries[name]

    def _unshelve(self, name: _Name) -> None:
        for shelf in (self._small, self._large):
            shelf.nbytes -= shelf.sizes.pop(name, 0)


def by_keys(
    sql: Sql, conversations: Iterable[Conversation], keys: Iterable[MessageKey]
) -> list[StoredMessage]:
    seqs = defaultdict(list)
    for key, seq in keys:
        seqs[key].append(seq)
    held = (it for it in conversations if it.key in seqs)
    return [message for it in held for message in log.by_seqs(sql, it, seqs[it.key])]


def _by_shard(conversations: Sequence[Conversation]) -> dict[_Name, list[Conversation]]:
    shards = defaultdict(list)
    for it in conversations:
        shards[it.space, it.key if it.size >= LARGE_CHANNEL_MESSAGES else 0].append(it)
    return {
        (space, some[0].key if len(some) == 1 else 0): some for (space, _), some in shards.items()
    }


def _is_behind(channel: IndexedChannel, wanted: Conversation) -> bool:
    return channel.last_seq < wanted.last_seq or channel.epoch < wanted.epoch


_Change = tuple[IndexPage, list[Erasure]]


def _changes(sql: Sql, shard: Shard, behind: Sequence[Conversation]) -> list[_Change]:
    """The next page of as many of them as make a batch."""
    changes: list[_Change] = []
    rows = messages = characters = 0
    for conversation in behind:
        channel = shard.channels[conversation.key]
        page = index.page_after(sql, conversation.key, channel.last_seq)
        missed = channel.last_seq and page.conversation.epoch > channel.epoch
        erasures = log.erased_after(sql, page.conversation, channel.epoch) if missed else []
        changes.append((page, erasures))
        rows += sum(len(block.passages) for block in page.blocks)
        messages += len(page.messages)
        characters += sum(len(message.content) for message in page.messages)
        if rows >= BATCH_ROWS or messages >= BATCH_MESSAGES or characters >= index.PAGE_CHARACTERS:
            break
    return changes


def _model_vectors(
    sql: Sql, shard: Shard, keys: list[int], model: str
) -> dict[int, dict[int, bytes]]:
    """By conversation and seq, for as many of them as make a batch."""
    found: dict[int, dict[int, bytes]] = {}
    count = 0
    for key in keys:
        channel = shard.channels[key]
        found[key] = index.vectors_between(sql, key, model, channel.embedded_seq, channel.last_seq)
        if (count := count + len(found[key])) >= BATCH_MESSAGES:
            break
    return found


def _apply(shard: Shard, changes: Sequence[_Change], embedder: Embedder) -> dict[int, MessageKey]:
    """Returns a message for each author in the stored blocks, which do not hold names."""
    stored, fresh, erased = [], [], []
    for page, erasures in changes:
        key = page.conversation.key
        channel = shard.channels[key]
        if erasures:
            erased += channel.rows_of(erasure.seq for erasure in erasures).tolist()
        stored += [(key, block) for block in page.blocks]
        if page.messages:
            fresh.append((key, encode(page.messages, embedder)))
            shard.learn_names(page.messages)
        channel.last_seq, channel.epoch = page.last_seq, page.conversation.epoch
    if erased:
        shard.erase(np.array(erased))
    if fresh:
        shard.extend(fresh)
    if not stored:
        return {}
    first = len(shard)
    shard.extend(stored)
    authors, places = np.unique(shard["author"][first:], return_index=True)
    keys = map(MessageKey, *(shard[name][first + places].tolist() for name in ("channel", "seq")))
    return dict(zip(authors.tolist(), keys, strict=True))
