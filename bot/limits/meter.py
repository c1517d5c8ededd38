"""The daily caps. Every model call reserves its worst case first, and settles afterwards.

A reservation is a committed write, so the caps hold under concurrency, across processes, and
through a crash. It is also the last step before a request, so it checks for erasures too.
"""

import asyncio
import time
from collections.abc import AsyncGenerator, AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from bot.model.chat import CAP_SLACK, ChatModel, Usage
from bot.model.errors import ImagesUnsupported
from bot.model.events import AnswerEvent, Text
from bot.model.negotiation import Request
from bot.runtime.queues import Queues
from bot.settings import Settings
from memory.model import ContextOverflow, Erased, Intact, ModelUnavailable, Tool, Turn
from memory.prompts.prompt import tokens_of
from storage import clock, usage
from storage.database import Database, Sql, StorageError
from storage.usage import Purpose, Spent

# Upkeep stops here, so that the rest of a cap is always left for replies.
UPKEEP_SHARE = 0.75
SHORTEST_USEFUL_REPLY = 64
WHOLE_BOT = "bot"
# Unless the operator sets another cap, it takes this many people to use up the day.
SHARES_OF_A_DAY = 5


class Payer(NamedTuple):
    conversation: int | None
    purpose: Purpose
    person: str | None = None


class Account(NamedTuple):
    name: str
    cap: int
    """0 is no limit."""
    owner: str


class _Reservation(NamedTuple):
    """What one call asks of the caps."""

    day: str
    accounts: Sequence[Account]
    purpose: Purpose
    fixed: int
    """The prompt, and any room to think."""
    answer: int
    intact: Intact | None = None

    def charge(self, sql: Sql, tokens: int) -> dict[str, int]:
        names = [account.name for account in self.accounts]
        return usage.spend(sql, self.day, names, self.purpose, tokens)


class CapReached(ModelUnavailable):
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
        accounts = [Account(WHOLE_BOT, settings.daily_tokens, "The bot")]
        if payer.conversation:
            cap = settings.daily_tokens_per_channel
            accounts.append(Account(f"in {payer.conversation}", cap, "This channel"))
        if payer.person:
            accounts.append(Account(f"by {payer.person}", self._cap_of(payer.person), "You"))
        return accounts

    def _cap_of(self, person: str) -> int:
        settings = self._settings
        if settings.daily_tokens_per_person is not None:
            return settings.daily_tokens_per_person
        is_exempt = person.partition(":")[2] in settings.admins
        return 0 if is_exempt else -(-settings.daily_tokens // SHARES_OF_A_DAY)

    async def left_today(self, payer: Payer) -> int | None:
        """What the tightest of the payer's caps still allows. None if there is no cap."""
        capped = [account for account in self.accounts(payer) if account.cap]
        left = [account.cap - sum(await self.spent_today(account.name)) for account in capped]
        return max(min(left), 0) if left else None

    async def spent_today(self, account: str) -> Spent:
        return await self._database.read(usage.spent, clock.day_of(clock.now()), account)

    async def spend(self, payer: Payer, tokens: int) -> None:
        """Charge a call whose cost is known beforehand, or raise `ModelUnavailable`."""
        day = clock.day_of(clock.now())
        reservation = _Reservation(day, self.accounts(payer), payer.purpose, tokens, answer=0)
        await self._database.write(_take, reservation, 0)

    def stream(
        self,
        model: ChatModel,
        payer: Payer,
        turns: Sequence[Turn],
        max_tokens: int,
        used: Usage,
        schema: Mapping[str, object] | None = None,
        *,
        tools: Sequence[Tool] = (),
        must_answer: bool = False,
        brief: bool = False,
        intact: Intact | None = None,
    ) -> AsyncGenerator[AnswerEvent]:
        """`ChatModel.stream`, after which `used.tokens` is what was charged."""
        paid_for = partial(self._paid_for, model, payer, used, intact)
        return model.stream(
            *(turns, max_tokens, used, schema),
            tools=tools,
            must_answer=must_answer,
            brief=brief,
            paid_for=paid_for,
        )

    @asynccontextmanager
    async def _paid_for(
        self, model: ChatModel, payer: Payer, used: Usage, intact: Intact | None, request: Request
    ) -> AsyncIterator[Request]:
        """Gives the request, with no longer an answer than has been reserved."""
        prompt = tokens_of(request.turns) + sum(tool.tokens for tool in request.tools)
        # A server that ignores `max_tokens` is cut off only at `CAP_SLACK` times as many.
        fixed = prompt + CAP_SLACK * model.thinking_tokens * request.brief
        answer, day = CAP_SLACK * request.max_tokens, clock.day_of(clock.now())
        reservation = _Reservation(day, self.accounts(payer), payer.purpose, fixed, answer, intact)
        reserved = await self._reserve(reservation)
        settled = asyncio.get_running_loop().create_future()
        self._unsettled[settled] = reservation.accounts
        charged_before, received_before = used.tokens or 0, used.received_tokens
        started, refused = time.monotonic(), False
        try:
            yield replace(request, max_tokens=(reserved - fixed) // CAP_SLACK)
        except (ModelUnavailable, ContextOverflow, ImagesUnsupported):
            # A refusal is free, but a server that went silent may well bill for the prompt.
            timed_out = time.monotonic() - started >= self._settings.model_timeout
            refused = used.received_tokens == received_before and not timed_out
            raise
        finally:
            reported = (used.tokens or 0) - charged_before
            # The chunk that passes the limit is cut short, so no more than that is counted.
            estimate = min(prompt + used.received_tokens - received_before, reserved)
            charged = reported or (0 if refused else estimate)
            used.tokens = charged_before + charged
            await asyncio.shield(self._settle(reservation, charged - reserved, settled))

    async def _reserve(self, reservation: _Reservation) -> int:
        """Upkeep gets all that it asks for or nothing. A reply may wait, or take less."""
        try:
            return await self._database.write(_take, reservation, reservation.answer)
        except CapReached as refusal:
            if reservation.purpose == "upkeep":
                raise
            return await self._wait_in_line(reservation, refusal.account)

    async def _wait_in_line(self, reservation: _Reservation, full: Account) -> int:
        """A line for each cap, so that a settlement wakes one reply, and no cap stalls another."""
        try:
            with self._waiting.joined(full) as turn:
                async with turn:
                    return await self._take_as_calls_settle(reservation, full)
        except CapReached as refusal:
            if refusal.account == full:
                raise
            return await self._wait_in_line(reservation, refusal.account)

    async def _take_as_calls_settle(self, reservation: _Reservation, full: Account) -> int:
        """Calls under way give back most of what they reserved. After the last, take the rest."""
        while calls := [call for call, charged in self._unsettled.items() if full in charged]:
            try:
                return await self._database.write(_take, reservation, reservation.answer)
            except CapReached as refusal:
                if refusal.account != full:
                    raise
            await asyncio.wait(calls, return_when=asyncio.FIRST_COMPLETED)
        shortest = min(reservation.answer, CAP_SLACK * SHORTEST_USEFUL_REPLY)
        return await self._database.write(_take, reservation, shortest)

    async def _settle(
        self, reservation: _Reservation, change: int, settled: asyncio.Future[None]
    ) -> None:
        try:
            # If this fails the reservation stands, which errs on the side of the cap.
            with suppress(StorageError):
                if change:
                    await self._database.write(reservation.charge, change)
        finally:
            del self._unsettled[settled]
            settled.set_result(None)


def _take(sql: Sql, reservation: _Reservation, shortest_answer: int) -> int:
    """Reserve the prompt and as much of the answer as the caps leave. Raising rolls it back."""
    if reservation.intact and not reservation.intact(sql):
        raise Erased
    wanted = reservation.fixed + reservation.answer
    totals = reservation.charge(sql, wanted)
    share = UPKEEP_SHARE if reservation.purpose == "upkeep" else 1
    excess, fullest = max(
        (totals[account.name] - int(account.cap * share) if account.cap else 0, account)
        for account in reservation.accounts
    )
    if excess <= 0:
        return wanted
    if reservation.answer - excess < shortest_answer:
        raise CapReached(fullest)
    reservation.charge(sql, -excess)
    return wanted - excess


@dataclass(frozen=True, slots=True)
class MeteredModel:
    """A `BackgroundModel`."""

    meter: Meter
    model: ChatModel
    payer: Payer
    intact: Intact | None = None

    @property
    def context_tokens(self) -> int:
        return self.model.context_tokens - self.model.thinking_tokens

    async def complete(
        self, turns: Sequence[Turn], max_tokens: int, schema: Mapping[str, object] | None = None
    ) -> str:
        kept = ""
        async for event in self.meter.stream(
            self.model,
            self.payer,
            turns,
            max_tokens,
            Usage(),
            schema,
            brief=True,
            intact=self.intact,
        ):
            kept = kept + event.text if isinstance(event, Text) else ""
        return kept
