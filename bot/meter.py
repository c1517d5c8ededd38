"""The daily caps. Every model call reserves its worst case first, and settles afterwards.

A reservation is a committed write, so the caps hold under concurrency, across processes, and
through a crash.
"""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncGenerator, Mapping, Sequence
from contextlib import aclosing, suppress
from dataclasses import dataclass
from typing import NamedTuple

from bot.model.chat import CAP_SLACK, RETRACTION, ChatModel, Usage
from bot.model.errors import ImagesUnsupported
from bot.queues import Queues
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


class _NoRoom(ModelUnavailable):
    def __init__(self, account: Account) -> None:
        has = "have" if account.owner == "You" else "has"
        super().__init__(
            f"{account.owner} {has} reached today's token limit. It resets at 00:00 UTC."
        )
        self.account = account.name


class Meter:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database = database
        self._settings = settings
        self._unsettled: Counter[str] = Counter()
        self._next_settlement = asyncio.Event()
        self._waiting = Queues()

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
        names, reserved = [account.name for account in accounts], 0
        if model.configured:
            # A server that ignores `max_tokens` is cut off only at `CAP_SLACK` times as many.
            reserved = await self._reserve(day, accounts, payer, prompt, CAP_SLACK * max_tokens)
            max_tokens = (reserved - prompt) // CAP_SLACK
        self._unsettled.update(names)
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
            await asyncio.shield(self._settle(day, names, payer.purpose, used.tokens - reserved))

    async def _reserve(
        self, day: str, accounts: Sequence[Account], payer: Payer, prompt: int, answer: int
    ) -> int:
        """Calls under way give back most of what they reserved, so a reply waits for them."""

        async def reserve(shortest: int = answer) -> int:
            write = self._database.write
            return await write(_reserve, day, accounts, payer.purpose, prompt, answer, shortest)

        try:
            return await reserve()
        except _NoRoom as refusal:
            if payer.purpose == "upkeep":
                raise
            full = refusal.account
        with self._waiting.joined(full) as turn:
            async with turn:
                while self._unsettled[full]:
                    settlement = self._next_settlement
                    try:
                        return await reserve()
                    except _NoRoom as refusal:
                        if refusal.account != full:
                            break
                    await settlement.wait()
                else:
                    return await reserve(min(answer, CAP_SLACK * SHORTEST_USEFUL_REPLY))
        return await self._reserve(day, accounts, payer, prompt, answer)

    async def _settle(self, day: str, names: Sequence[str], purpose: Purpose, change: int) -> None:
        try:
            # If this fails the reservation stands, which errs on the side of the cap.
            with suppress(StorageError):
                if change:
                    await self._database.write(usage.spend, day, names, purpose, change)
        finally:
            for name in names:
                self._unsettled[name] -= 1
                if not self._unsettled[name]:
                    del self._unsettled[name]
            self._next_settlement.set()
            self._next_settlement = asyncio.Event()


def _reserve(
    sql: Sql,
    day: str,
    accounts: Sequence[Account],
    purpose: Purpose,
    prompt: int,
    answer: int,
    shortest: int,
) -> int:
    """Reserve the prompt and as much of the answer as the caps leave. Raising rolls it back."""
    names = [account.name for account in accounts]
    totals = usage.spend(sql, day, names, purpose, prompt + answer)
    share = UPKEEP_SHARE if purpose == "upkeep" else 1
    excess, fullest = max(
        (totals[account.name] - int(account.cap * share) if account.cap else 0, account)
        for account in accounts
    )
    if excess <= 0:
        return prompt + answer
    if answer - excess < shortest:
        raise _NoRoom(fullest)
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
        kept: list[str] = []
        async for text in texts:
            if text == RETRACTION:
                kept.clear()
            kept.append(text)
        return "".join(kept)
