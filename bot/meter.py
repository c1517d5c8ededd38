"""The daily caps. Every model call reserves its worst case first, and settles afterwards.

A reservation is a committed write, so the caps hold under concurrency, across processes, and
through a crash.
"""

import asyncio
import time
from collections.abc import AsyncGenerator, Mapping, Sequence
from contextlib import aclosing, suppress
from dataclasses import dataclass
from typing import NamedTuple

from bot.model.chat import ChatModel, Usage
from bot.model.errors import ImagesUnsupported
from bot.settings import Settings
from memory.model import ContextOverflow, ModelUnavailable, Turn
from memory.prompt import tokens_of
from storage import clock, usage
from storage.database import Database, Sql, StorageError
from storage.usage import Purpose, Spent

# Upkeep stops here, so that the rest of a cap is always left for replies.
UPKEEP_SHARE = 0.75
SHORTEST_USEFUL_REPLY = 64
WHOLE_BOT = "bot"


class Payer(NamedTuple):
    conversation: int
    purpose: Purpose
    person: str | None = None


class Account(NamedTuple):
    name: str
    cap: int
    """0 is no limit."""
    owner: str


class Meter:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database = database
        self._settings = settings

    def accounts(self, payer: Payer) -> list[Account]:
        settings = self._settings
        accounts = [
            Account(WHOLE_BOT, settings.daily_tokens, "The bot"),
            Account(f"in {payer.conversation}", settings.daily_tokens_per_channel, "This channel"),
        ]
        if payer.person:
            accounts.append(Account(f"by {payer.person}", settings.daily_tokens_per_person, "You"))
        return accounts

    async def spent_today(self, account: str) -> Spent:
        return await self._database.read(usage.spent, clock.day_of(clock.now()), account)

    async def stream(
        self,
        model: ChatModel,
        payer: Payer,
        turns: Sequence[Turn],
        max_tokens: int,
        used: Usage,
        schema: Mapping[str, object] | None = None,
    ) -> AsyncGenerator[str]:
        """`ChatModel.stream`, after which `used.tokens` is always what was charged."""
        day, accounts, prompt = clock.day_of(clock.now()), self.accounts(payer), tokens_of(turns)
        reserved = 0
        if model.configured:
            reserved = await self._database.write(
                _reserve, day, accounts, payer.purpose, prompt, max_tokens
            )
            max_tokens = reserved - prompt
        started, refused = time.monotonic(), False
        try:
            async with aclosing(model.stream(turns, max_tokens, used, schema)) as texts:
                async for text in texts:
                    yield text
        except (ModelUnavailable, ContextOverflow, ImagesUnsupported):
            # A refusal is free, but a server that went silent may well bill for the prompt.
            timed_out = time.monotonic() - started >= self._settings.model_timeout
            refused = not (used.received_tokens or timed_out)
            raise
        finally:
            used.tokens = used.tokens or (0 if refused else prompt + used.received_tokens)
            if used.tokens != reserved:
                names, change = [account.name for account in accounts], used.tokens - reserved
                # If this fails the reservation stands, which errs on the side of the cap.
                with suppress(StorageError):
                    await asyncio.shield(
                        self._database.write(usage.spend, day, names, payer.purpose, change)
                    )


def _reserve(
    sql: Sql, day: str, accounts: Sequence[Account], purpose: Purpose, prompt: int, answer: int
) -> int:
    """Reserve the prompt and as much of the answer as the caps leave. Raising rolls it back."""
    names = [account.name for account in accounts]
    totals = usage.spend(sql, day, names, purpose, prompt + answer)
    share = UPKEEP_SHARE if purpose == "upkeep" else 1
    excess, owner = max(
        (totals[account.name] - int(account.cap * share) if account.cap else 0, account.owner)
        for account in accounts
    )
    if excess <= 0:
        return prompt + answer
    if purpose == "upkeep" or answer - excess < SHORTEST_USEFUL_REPLY:
        has = "have" if owner == "You" else "has"
        raise ModelUnavailable(
            f"{owner} {has} reached today's token limit. It resets at 00:00 UTC."
        )
    usage.spend(sql, day, names, purpose, -excess)
    return prompt + answer - excess


@dataclass(frozen=True, slots=True)
class MeteredModel:
    """A `BackgroundModel`."""

    meter: Meter
    model: ChatModel
    payer: Payer

    @property
    def context_tokens(self) -> int:
        return self.model.context_tokens

    async def complete(
        self, turns: Sequence[Turn], max_tokens: int, schema: Mapping[str, object] | None = None
    ) -> str:
        texts = self.meter.stream(self.model, self.payer, turns, max_tokens, Usage(), schema)
        return "".join([text async for text in texts])
