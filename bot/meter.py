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


class _Claim(NamedTuple):
    """What one call asks of the caps."""

    day: str
    accounts: Sequence[Account]
    purpose: Purpose
    prompt: int
    answer: int

    def charge(self, sql: Sql, tokens: int) -> dict[str, int]:
        names = [account.name for account in self.accounts]
        return usage.spend(sql, self.day, names, self.purpose, tokens)


class _NoRoom(ModelUnavailable):
    def __init__(self, account: Account) -> None:
        has = "have" if account.owner == "You" else "has"
        super().__init__(
            f"{account.owner} {has} reached today's token limit. It resets at 00:00 UTC."
        )
        self.account = account


class Meter:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database = database
        self._settings = settings
        self._unsettled: dict[asyncio.Future[None], Sequence[Account]] = {}
        """The calls under way in this process, with the accounts that each has reserved from."""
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
        # A server that ignores `max_tokens` is cut off only at `CAP_SLACK` times as many.
        day, prompt, answer = clock.day_of(clock.now()), tokens_of(turns), CAP_SLACK * max_tokens
        claim, reserved = _Claim(day, self.accounts(payer), payer.purpose, prompt, answer), 0
        if model.configured:
            reserved = await self._reserve(claim)
            max_tokens = (reserved - prompt) // CAP_SLACK
        settled = asyncio.get_running_loop().create_future()
        self._unsettled[settled] = claim.accounts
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
            await asyncio.shield(self._settle(claim, used.tokens - reserved, settled))

    async def _reserve(self, claim: _Claim) -> int:
        """Upkeep gets all that it asks for or nothing. A reply may wait, or take less."""
        try:
            return await self._database.write(_take, claim, claim.answer)
        except _NoRoom as refusal:
            if claim.purpose == "upkeep":
                raise
            return await self._wait_in_line(claim, refusal.account)

    async def _wait_in_line(self, claim: _Claim, full: Account) -> int:
        """A line for each cap, so that a settlement wakes one reply, and no cap stalls another."""
        try:
            with self._waiting.joined(full) as turn:
                async with turn:
                    return await self._take_as_calls_settle(claim, full)
        except _NoRoom as refusal:
            if refusal.account == full:
                raise
            return await self._wait_in_line(claim, refusal.account)

    async def _take_as_calls_settle(self, claim: _Claim, full: Account) -> int:
        """Calls under way give back most of what they reserved. After the last, take the rest."""
        while calls := [call for call, charged in self._unsettled.items() if full in charged]:
            try:
                return await self._database.write(_take, claim, claim.answer)
            except _NoRoom as refusal:
                if refusal.account != full:
                    raise
            await asyncio.wait(calls, return_when=asyncio.FIRST_COMPLETED)
        shortest = min(claim.answer, CAP_SLACK * SHORTEST_USEFUL_REPLY)
        return await self._database.write(_take, claim, shortest)

    async def _settle(self, claim: _Claim, change: int, settled: asyncio.Future[None]) -> None:
        try:
            # If this fails the reservation stands, which errs on the side of the cap.
            with suppress(StorageError):
                if change:
                    await self._database.write(claim.charge, change)
        finally:
            del self._unsettled[settled]
            settled.set_result(None)


def _take(sql: Sql, claim: _Claim, shortest_answer: int) -> int:
    """Reserve the prompt and as much of the answer as the caps leave. Raising rolls it back."""
    wanted = claim.prompt + claim.answer
    totals = claim.charge(sql, wanted)
    share = UPKEEP_SHARE if claim.purpose == "upkeep" else 1
    excess, fullest = max(
        (totals[account.name] - int(account.cap * share) if account.cap else 0, account)
        for account in claim.accounts
    )
    if excess <= 0:
        return wanted
    if claim.answer - excess < shortest_answer:
        raise _NoRoom(fullest)
    claim.charge(sql, -excess)
    return wanted - excess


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
