"""Recall's front door."""

import asyncio
import logging
from collections.abc import Callable, Coroutine, Sequence
from functools import partial
from typing import Any

from memory.context import Quote
from memory.recall import hits, ranking, selection
from memory.recall.cache import FEW_ROWS, Cache, by_keys, compute
from memory.recall.corpus import Corpus, ScopedShard
from memory.recall.embedder import Embedder, local_embedder
from memory.recall.passages import encode
from memory.recall.query import Hit, Query
from memory.recall.question import abridge, is_small_talk
from memory.recall.ranking import Ranked
from memory.recall.remote import NamedEmbeddings, RemoteModel
from memory.recall.signals import Candidates
from memory.scope import Scope
from storage.conversations import Conversation
from storage.database import Database, StorageError
from storage.derived import index
from storage.messages.message import MessageKey, StoredMessage

logger = logging.getLogger(__name__)

# Fewer messages than this are indexed whenever their channel is loaded, as a thousand may be.
SMALLEST_BLOCK = 16
SWEEP_SECONDS = 60
# A guess on the low side, to tell how many messages could fit in a prompt.
TOKENS_A_MESSAGE = 27
MOST_IN_A_PROMPT = 1000
# A guess on the high side, to tell how much text to read for it.
CHARACTERS_A_TOKEN = 5


class Recall:
    def __init__(self, database: Database, embeddings: NamedEmbeddings | None = None) -> None:
        self._database = database
        self._remote = RemoteModel(database, embeddings) if embeddings else None
        self._cache = Cache(database, embeddings.name if embeddings else None)
        self._embedder: Embedder | None = None
        self._background: dict[int | str, asyncio.Task[None]] = {}

    async def search(self, scope: Scope, query: Query, limit: int) -> list[Hit]:
        """The messages that match best, best first."""
        ranked = await self._rank(scope, query, limit, partial(ranking.rank, limit=limit))
        return hits.quote(ranked, await self._messages(scope, ranked))

    async def fill(self, scope: Scope, query: Query, tokens: int) -> list[Quote]:
        """What is worth putting in a prompt, within `tokens`."""
        if tokens <= 0 or is_small_talk(query.text):
            return []
        limit = min(10 + tokens // TOKENS_A_MESSAGE, MOST_IN_A_PROMPT)
        select = partial(selection.select, characters=tokens * CHARACTERS_A_TOKEN)
        ranked = await self._rank(scope, query, limit, select)
        partners = [passage.partner for passage in ranked if passage.partner]
        messages = await self._messages(scope, ranked + partners)
        return hits.pack(ranked, messages, tokens)

    async def index(self, conversation: Conversation) -> None:
        """Store whatever index is owed. Search does not need it, but starts sooner with it."""
        await self._store_blocks(conversation.key, at_least=1)
        if self._remote:
            await self._remote.embed_owed(conversation.key)

    async def warm(self) -> None:
        """Load the local model, and from now on index messages as they pile up."""
        await self._local()
        self._begin("sweep", self._sweep)

    async def close(self) -> None:
        tasks = list(self._background.values())
        for work in tasks:
            work.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _rank(
        self,
        scope: Scope,
        query: Query,
        limit: int,
        choose: Callable[[Corpus, Candidates], list[Ranked]],
    ) -> list[Ranked]:
        wanted = [_as_needed(it, query) for it in scope.conversations if it.size]
        if limit <= 0 or not query.text.strip() or not wanted:
            return []
        embedder = await self._local()
        vector = await self._remote.embed_query(abridge(query.text)) if self._remote else None

        def work(parts: Sequence[ScopedShard]) -> list[Ranked]:
            corpus = Corpus(scope, parts)
            candidates = ranking.gather(corpus, query, embedder, vector, limit)
            return choose(corpus, candidates) if candidates else []

        async with self._cache.current(wanted, embedder) as parts:
            if self._remote:
                self._embed_later(self._remote, parts)
            rows = sum(len(shard) for shard, _ in parts)
            return await compute(partial(work, parts), heavy=rows > FEW_ROWS) if rows else []

    def _embed_later(self, remote: RemoteModel, parts: Sequence[ScopedShard]) -> None:
        """What was overheard waits for a search, so a channel costs nothing until it is used."""
        for shard, conversations in parts:
            for conversation in conversations:
                if shard.channels[conversation.key].embedded_seq < conversation.last_seq:
                    self._begin(conversation.key, partial(remote.embed_owed, conversation.key))

    async def _messages(
        self, scope: Scope, passages: list[Ranked]
    ) -> dict[MessageKey, StoredMessage]:
        keys = [passage.key for passage in passages]
        found = await self._database.quick_read(by_keys, scope.conversations, keys) if keys else []
        return {message.key: message for message in found if scope.allows(message)}

    async def _local(self) -> Embedder:
        if self._embedder is None:
            self._embedder = await asyncio.to_thread(local_embedder)
        return self._embedder

    async def _store_blocks(self, key: int, at_least: int) -> None:
        while True:
            seq = await self._database.read(index.indexed_seq, key)
            page = await self._database.read(index.messages_after, key, seq)
            if page.conversation.last_seq - seq < at_least:
                return
            block = await asyncio.to_thread(encode, page.messages, await self._local())
            await self._database.write(index.add_block, seq, page, block)

    async def _sweep(self) -> None:
        while True:
            await _logging_failure(self._index_lagging)
            await asyncio.sleep(SWEEP_SECONDS)

    async def _index_lagging(self) -> None:
        for conversation in await self._database.read(index.lagging, SMALLEST_BLOCK):
            await self._store_blocks(conversation.key, SMALLEST_BLOCK)

    def _begin(self, name: int | str, work: Callable[[], Coroutine[Any, Any, None]]) -> None:
        """Run `work` in the background, unless it is running already."""
        if name not in self._background:
            task = self._background[name] = asyncio.create_task(_logging_failure(work))
            task.add_done_callback(lambda _: self._background.pop(name))


def _as_needed(conversation: Conversation, query: Query) -> Conversation:
    """The latest turns are in the prompt anyway, so they can wait to be indexed together."""
    last_seq = conversation.last_seq
    while last_seq and (conversation.key, last_seq) in query.exclude:
        last_seq -= 1
    if last_seq == conversation.last_seq:
        return conversation
    return conversation._replace(last_seq=last_seq)


async def _logging_failure(work: Callable[[], Coroutine[Any, Any, None]]) -> None:
    try:
        await work()
    except StorageError as error:
        logger.warning("Indexing is put off. %s", error)
