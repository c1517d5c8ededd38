"""Resumes the jobs that a crash left, and catches up on what a lost connection missed."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from adapters.platform import Platform
from bot.answering.responder import MOST_IN_FLIGHT, Responder
from bot.ingest import channels, everywhere, history
from bot.ingest.conversion import place_of
from bot.ingest.rechecking import RECHECK_JOB, recheck
from bot.limits import access
from bot.runtime.services import Services
from bot.runtime.tasks import Tasks, logging_failure, repeated
from storage import conversations, leases
from storage.leases import Job
from storage.messages.questions import REPLY_JOB

RESUME_SECONDS = 2
# Events are also lost while the bot is out of a channel, so these checks never end.
REFRESH_SECONDS = 3600
RECHECK_SECONDS = 24 * 3600
GAPS_A_WRITE = 20
_PLATFORM_JOBS = (
    *(REPLY_JOB, RECHECK_JOB, history.GAP_JOB, history.BACKFILL_JOB),
    *(everywhere.JOIN_JOB, everywhere.READ_JOB, everywhere.REPORT_JOB),
)


class Recovery:
    """Takes up the jobs whose leases have run out, in the conversations that are served here."""

    def __init__(
        self, services: Services, responder: Responder, platforms: Sequence[Platform], tasks: Tasks
    ) -> None:
        self._services = services
        self._responder = responder
        self._platforms = platforms
        self._tasks = tasks
        self._checks: dict[str, asyncio.Future[Any]] = {}
        self._being_set_up: set[tuple[str, str]] = set()

    def start(self) -> None:
        for work in (
            self._resume_replies,
            self._resume_gaps,
            self._resume_backfills,
            self._resume_everywhere,
        ):
            self._tasks.repeat(work, RESUME_SECONDS)
        self._tasks.repeat(self._services.upkeep.resume, RESUME_SECONDS)

    async def on_connected(self, platform: Platform) -> None:
        services = self._services
        if not services.database.shared:
            for kind in _PLATFORM_JOBS:
                await services.database.write(
                    leases.expire, kind, platform.name, services.leases.owner
                )
        listened = [
            each
            for each in await services.database.read(conversations.listened_to)
            if platform.serves(each.id) and access.serves_place(services.settings, place_of(each))
        ]
        for start in range(0, len(listened), GAPS_A_WRITE):
            await services.database.write(history.mark_gaps, listened[start : start + GAPS_A_WRITE])
        await self._resume_replies()
        self._tasks.start(partial(self._check, platform))

    async def _check(self, platform: Platform) -> None:
        """Compare what is stored with the platform. Each reconnection starts that over."""
        if earlier := self._checks.get(platform.name):
            earlier.cancel()
        refreshing = repeated(partial(channels.refresh, self._services, platform), REFRESH_SECONDS)
        rechecking = repeated(partial(recheck, self._services, platform), RECHECK_SECONDS)
        self._checks[platform.name] = asyncio.gather(refreshing, rechecking, return_exceptions=True)
        await self._checks[platform.name]

    async def _unfinished(self, kind: str) -> list[tuple[Platform, Job]]:
        return [
            (platform, job)
            for job, conversation_id in await self._services.leases.unfinished(kind)
            for platform in self._platforms
            if platform.serves(conversation_id)
        ]

    async def _resume_replies(self) -> None:
        room = MOST_IN_FLIGHT - len(self._responder.in_flight)
        for platform, job in (await self._unfinished(REPLY_JOB))[: max(room, 0)]:
            self._tasks.start(partial(self._responder.resume, platform, job))

    async def _resume_gaps(self) -> None:
        """Gaps are filled one at a time, as every listened channel has one after a restart."""
        for platform, job in await self._unfinished(history.GAP_JOB):
            if await self._services.leases.take_over(job):
                await logging_failure(history.fill_gap(self._services, platform, job))

    async def _resume_backfills(self) -> None:
        for platform, job in await self._unfinished(history.BACKFILL_JOB):
            if await self._services.leases.take_over(job):
                self._tasks.start(partial(history.resume_backfill, self._services, platform, job))

    async def _resume_everywhere(self) -> None:
        for platform, job in await self._unfinished(everywhere.REPORT_JOB):
            if await self._services.leases.take_over(job):
                self._tasks.start(partial(everywhere.resume_report, self._services, platform, job))
        # Each server has its own queues, so a large one holds up no other.
        queues: dict[tuple[str, str], list[tuple[Platform, Job]]] = defaultdict(list)
        for kind in (everywhere.JOIN_JOB, everywhere.READ_JOB):
            for job, conversation_id in await self._services.leases.unfinished(kind):
                queue = queues[conversations.space_of(conversation_id), kind]
                queue += ((each, job) for each in self._platforms if each.serves(conversation_id))
        for name in queues.keys() - self._being_set_up:
            self._being_set_up.add(name)
            self._tasks.start(partial(self._set_up, name, iter(queues[name])))

    async def _set_up(self, name: tuple[str, str], queue: Iterator[tuple[Platform, Job]]) -> None:
        async def work() -> None:
            for platform, job in queue:
                if platform.connected and await self._services.leases.take_over(job):
                    await everywhere.work(self._services, platform, job)

        await asyncio.gather(
            *(logging_failure(work()) for _ in range(everywhere.AT_ONCE)), return_exceptions=True
        )
        self._being_set_up.discard(name)
