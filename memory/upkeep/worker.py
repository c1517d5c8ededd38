"""Runs each conversation's steps under a lease, a few conversations at a time.

There is no queue: what is owed is read from the database. A lease that is left to run out at a
later time is also how a failure backs off, for every process and across restarts.
"""

import asyncio
import json
import logging
from collections import OrderedDict
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass

from memory.leases import Leases
from memory.model import (
    SMALLEST_WINDOW,
    BackgroundModel,
    ContextOverflow,
    Erased,
    ModelError,
    ModelUnavailable,
)
from memory.policy import Policy
from memory.types.base import Choice
from memory.upkeep import planning
from memory.upkeep.due import Headroom
from memory.upkeep.estimate import Owed, estimate
from memory.upkeep.steps import Result, Step
from storage import clock, conversations, leases
from storage.conversations import Conversation
from storage.database import Database, Sql, StorageError
from storage.derived.segments import Layer
from storage.leases import Job

KIND = "upkeep"
CALLS_AT_ONCE = 2
# The waits after each failed attempt. When the next fails too, the batch is set aside.
BACKOFF = (5 * clock.SECOND, clock.MINUTE)
FIRST_PAUSE = 10 * clock.SECOND
LONGEST_PAUSE = 10 * clock.MINUTE
# For looking ahead without a model.
USUAL_WINDOW = 4096
# Each takes a few kilobytes, and saves time only where questions follow each other.
HEADROOMS_KEPT = 1_000

logger = logging.getLogger(__name__)


@dataclass(slots=True)
class _Failures:
    """Kept with the lease."""

    attempts: int = 0
    pause: int = 0
    window: int | None = None
    """Smaller than the model's own, if the server has refused a prompt as too long."""


class Upkeep:
    def __init__(
        self,
        database: Database,
        leases: Leases,
        choice_of: Callable[[Conversation], Choice],
        model_for: Callable[[Conversation], Awaitable[BackgroundModel]],
    ) -> None:
        self._database = database
        self._leases = leases
        self._choice_of = choice_of
        self._model_for = model_for
        self._turns = asyncio.Semaphore(CALLS_AT_ONCE)
        self._tasks: dict[int, asyncio.Task[None]] = {}
        self._woken: set[int] = set()
        self._proven: set[Layer] = set()
        self._headroom: OrderedDict[int, Headroom] = OrderedDict()
        self._closed = False

    def wake(self, conversation: Conversation) -> None:
        """Start on whatever is due there, without waiting for it."""
        if self._choice_of(conversation).policy:
            self._woken.add(conversation.key)
            self._start(conversation.key, was_left=False)

    async def try_again(self, conversation: Conversation) -> None:
        """Make the batches that were set aside due once more."""
        if policy := self._choice_of(conversation).policy:
            layer = Layer(conversation.key, policy.layer)
            await self._database.write(planning.reopen_set_aside, layer)
            self._headroom.pop(conversation.key, None)

    async def resume(self) -> None:
        """Take up work that a process left unfinished, or that has waited out its back-off."""
        for job, _ in await self._leases.unfinished(KIND):
            self._start(job.conversation, was_left=True)

    async def drain(self) -> None:
        """Return when all that is due, and is not backing off, is done."""
        await self.resume()
        while self._tasks:
            await asyncio.wait(self._tasks.values())

    async def close(self) -> None:
        self._closed = True
        tasks = dict(self._tasks)
        for task in tasks.values():
            task.cancel()
        await asyncio.gather(*tasks.values(), return_exceptions=True)
        self._tasks.clear()

    async def owed(self, conversation: Conversation, choice: Choice) -> Owed:
        """An estimate, for a type that need not be the current one."""
        if choice.policy is None:
            return Owed()
        window = USUAL_WINDOW
        with suppress(ModelUnavailable):
            window = max((await self._model_for(conversation)).context_tokens, SMALLEST_WINDOW)
        return await self._database.read(estimate, conversation, choice.policy, window)

    def _start(self, key: int, was_left: bool) -> None:
        if key not in self._tasks and not self._closed:
            self._tasks[key] = asyncio.create_task(self._run(Job(key, KIND), was_left))

    async def _run(self, job: Job, was_left: bool) -> None:
        key = job.conversation
        try:
            if was_left and await self._leases.take_over(job):
                await self._work(job)
            while key in self._woken:
                self._woken.discard(key)
                if await self._database.quick_read(self._is_due, key) and await self._leases.take(
                    job
                ):
                    await self._work(job)
        except StorageError as error:
            logger.warning("Upkeep of conversation %d stopped: %s", key, error)
        except Exception:
            logger.exception("Upkeep of conversation %d failed", key)
            with suppress(StorageError):
                await self._database.write(self._leave, job, LONGEST_PAUSE)
        finally:
            self._woken.discard(key)
            del self._tasks[key]

    async def _work(self, job: Job) -> None:
        saved = await self._database.read(leases.progress, job)
        failures = _Failures(*json.loads(saved or "[]"))
        try:
            with self._leases.holding(job):
                wait = await self._take_steps(job, failures)
        except asyncio.CancelledError:
            # Whoever runs next need not wait for the lease to run out.
            await self._database.write(self._leave, job, -1, failures)
            raise
        if wait:
            await self._database.write(self._leave, job, wait, failures)
        else:
            await self._leases.finish(job)
            # Another process may have been refused the lease just now, for a newer message.
            self._woken.add(job.conversation)

    async def _take_steps(self, job: Job, failures: _Failures) -> int:
        """Returns how long to wait before going on, or 0 if there is no more to do here."""
        while True:
            try:
                # A turn for each step, so that a long history keeps no other waiting.
                async with self._turns:
                    if not await self._take_step(job, failures):
                        return 0
                failures.attempts = failures.pause = 0
            except ModelUnavailable:
                failures.pause = min(2 * failures.pause or FIRST_PAUSE, LONGEST_PAUSE)
                return failures.pause
            except ModelError as error:
                logger.warning("Upkeep of conversation %d backs off: %s", job.conversation, error)
                failures.attempts = min(failures.attempts + 1, len(BACKOFF))
                return BACKOFF[failures.attempts - 1]

    async def _take_step(self, job: Job, failures: _Failures) -> bool:
        conversation = await self._database.read(conversations.get, job.conversation)
        if self._choice_of(conversation).policy is None:
            return False
        if conversation.erasing:
            raise ModelUnavailable("No model may read a conversation while it is being erased.")
        model = await self._model_for(conversation)
        window = max(failures.window or model.context_tokens, SMALLEST_WINDOW)
        policy, step = await self._database.read(self._plan, job.conversation, window)
        if not (policy and step):
            return False
        layer = Layer(conversation.key, policy.layer)
        try:
            result = await step.perform(model)
        except Erased:
            return True
        except ModelUnavailable:
            raise
        except ModelError as error:
            if isinstance(error, ContextOverflow) and window > SMALLEST_WINDOW:
                failures.window = min(window, 2 * USUAL_WINDOW) // 2
                return True
            if failures.attempts < len(BACKOFF):
                raise
            logger.warning(
                "Upkeep of conversation %d sets a batch aside: %s", job.conversation, error
            )
            result = step.give_up()
        else:
            if result.content.items and layer not in self._proven:
                # A change of model takes a restart. One that fails at everything never gets here,
                # so restarting it spends nothing twice.
                self._proven.add(layer)
                await self.try_again(conversation)
        return await self._database.write(self._commit, job, policy, step, result)

    def _is_due(self, sql: Sql, key: int) -> bool:
        conversation = conversations.get(sql, key)
        policy = self._choice_of(conversation).policy
        headroom = self._headroom.pop(key, None)
        if policy is None or conversation.last_asked is None:
            return False
        if not (headroom and headroom.lasts(sql, conversation, policy)):
            if conversation.erasing or planning.next_step(sql, conversation, policy, USUAL_WINDOW):
                return True
            headroom = Headroom.of(sql, conversation, policy)
        if headroom:
            self._headroom[key] = headroom
            if len(self._headroom) > HEADROOMS_KEPT:
                self._headroom.popitem(last=False)
        return False

    def _plan(self, sql: Sql, key: int, window: int) -> tuple[Policy | None, Step | None]:
        conversation = conversations.get(sql, key)
        policy = self._choice_of(conversation).policy
        return policy, planning.next_step(sql, conversation, policy, window) if policy else None

    def _commit(self, sql: Sql, job: Job, policy: Policy, step: Step, result: Result) -> bool:
        conversation = conversations.lock(sql, job.conversation)
        if not leases.holds(sql, job, self._leases.owner):
            return False
        planning.reconcile(sql, conversation, policy)
        step.commit(sql, conversation, result)
        return True

    def _leave(self, sql: Sql, job: Job, wait: int, failures: _Failures | None = None) -> None:
        if leases.holds(sql, job, self._leases.owner):
            leases.extend(sql, [job], self._leases.owner, clock.now() + wait)
            if failures:
                saved = json.dumps([failures.attempts, failures.pause, failures.window])
                leases.save_progress(sql, job, saved)
