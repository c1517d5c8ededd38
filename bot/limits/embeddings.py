"""Counts the operator's embeddings model against the daily caps."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from bot.limits.meter import Meter, Payer
from memory.model import ModelUnavailable
from memory.recall import Embeddings
from memory.tokens import count_tokens

# Recall knows nothing of caps, so whoever starts a search says here whom it is for.
_payer: ContextVar[Payer] = ContextVar("payer")


@contextmanager
def charged_to(payer: Payer) -> Iterator[None]:
    token = _payer.set(payer)
    try:
        yield
    finally:
        _payer.reset(token)


@dataclass(frozen=True, slots=True)
class MeteredEmbeddings:
    meter: Meter
    model: Embeddings

    async def aembed_documents(self, texts: list[str]) -> list[list[float]]:
        """Everyone gains from a channel's vectors, so they count as the bot's upkeep."""
        await self.meter.spend(Payer(None, "upkeep"), sum(map(count_tokens, texts)))
        return await self.model.aembed_documents(texts)

    async def aembed_query(self, text: str) -> list[float]:
        """Empty past a cap, which leaves this one search to the local model."""
        try:
            await self.meter.spend(_payer.get(Payer(None, "replies")), count_tokens(text))
        except ModelUnavailable:
            return []
        return await self.model.aembed_query(text)
