"""The operator's own embeddings model. Recall uses what it has delivered, and never needs it."""

import asyncio
import logging
import time
from collections.abc import Awaitable
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from memory.recall.arrays import Floats
from memory.recall.passages import spans
from memory.recall.vectors import quantize, unit
from storage.database import Database
from storage.derived import index

logger = logging.getLogger(__name__)
T = TypeVar("T")

BATCH = 64
CHANNELS_AT_ONCE = 2
QUERY_SECONDS = 2
BATCH_SECONDS = 120
REST_SECONDS = 60


class Embeddings(Protocol):
    """The part of LangChain's `Embeddings` that recall uses."""

    async def aembed_documents(self, texts: list[str]) -> list[list[float]]: ...

    async def aembed_query(self, text: str) -> list[float]: ...


class NamedEmbeddings(NamedTuple):
    name: str
    """Stored with each vector. Under a new name, conversations are embedded again."""
    model: Embeddings


class RemoteModel:
    def __init__(self, database: Database, embeddings: NamedEmbeddings) -> None:
        self._database = database
        self.name, self._model = embeddings
        self._resting_until = 0.0
        self._turns = asyncio.Semaphore(CHANNELS_AT_ONCE)

    async def embed_query(self, text: str) -> Floats | None:
        if self._is_resting():
            return None
        vector = await self._attempt(self._model.aembed_query(text), QUERY_SECONDS)
        return unit(np.array(vector, np.float32)) if vector else None

    async def embed_owed(self, key: int) -> None:
        """Oldest first, until all is done or the model fails."""
        async with self._turns:
            await self._embed_owed(key)

    async def _embed_owed(self, key: int) -> None:
        seq = await self._database.read(index.embedded_seq, key, self.name)
        while not self._is_resting():
            page = await self._database.read(index.messages_after, key, seq, BATCH)
            if not page.messages:
                return
            passages = {
                # Some servers refuse an empty text.
                message.seq: [content[start:end].strip() or "-" for start, end in spans(content)]
                for message in page.messages
                for content in [message.content]
            }
            vectors = await self._attempt(self._embed(passages), BATCH_SECONDS)
            if vectors:
                await self._database.write(index.add_vectors, self.name, page, vectors)
                seq = page.last_seq

    async def _embed(self, passages: dict[int, list[str]]) -> dict[int, bytes]:
        texts = [(seq, text) for seq, parts in passages.items() for text in parts]
        vectors = dict.fromkeys(passages, b"")
        for start in range(0, len(texts), BATCH):
            batch = texts[start : start + BATCH]
            answer = await self._model.aembed_documents([text for _, text in batch])
            for (seq, _), vector in zip(batch, quantize(np.array(answer, np.float32)), strict=True):
                vectors[seq] += vector.tobytes()
        return vectors

    def _is_resting(self) -> bool:
        return time.monotonic() < self._resting_until

    async def _attempt(self, call: Awaitable[T], seconds: float) -> T | None:
        try:
            return await asyncio.wait_for(call, seconds)
        except Exception as error:
            # Each provider raises its own errors, whose text may quote what was sent.
            logger.warning(
                "The embeddings model %s failed (%s). Recall uses the local one for a minute.",
                self.name,
                type(error).__name__,
            )
            self._resting_until = time.monotonic() + REST_SECONDS
            return None
