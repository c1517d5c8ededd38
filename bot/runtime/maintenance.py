"""Work that no event asks for: leases, unfinished jobs, retention and scrubbing."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from functools import partial

from adapters.platform import Platform
from bot.answering.responder import MOST_IN_FLIGHT, Responder
from bot.ingest import history
from bot.ingest.conversion import place_of
from bot.ingest.rechecking import recheck
from bot.limits import access
from bot.runtime.services import Services
from bot.runtime.tasks import Tasks, contained
from memory.leases import RENEWAL_SECONDS
from storage import clock, conversations, leases, usage
from storage.leases import Job
from storage.messages.questions import REPLY_JOB

RESUME_SECONDS = 2
SCRUB_SECONDS = 15
RETENTION_SECONDS = 300
SPENDING_KEPT = 35 * clock.DAY


@asynccontextmanager
async def maintained(services: Services) -> AsyncIterator[Tasks]:
    """What any process that answers must keep doing."""
    tasks = Tasks()
    await contained(expire(services))
    tasks.repeat(services.leases.renew, RENEWAL_SECONDS)
    tasks.repeat(services.database.scrub, SCRUB_SECONDS)
    tasks.repeat(lambda: expire(services), RETENTION_SECONDS)
    try:
        yield tasks
    finally:
        await tasks.wind_up()


async def expire(services: Services) -> None:
    database, now = services.database, clock.now()
    for conversation in await database.read(conversations.with_retention):
        await services.forgetting.expire(conversation)
    await database.write(usage.prune, clock.day_of(now - SPENDING_KEPT), now)


class Recovery:
    """Takes up the jobs whose leases have run out, in the conversations that are served here."""

    def __init__(
        self, services: Services, responder: Responder, platforms: Sequence[Platform], tasks: Tasks
    ) -> None:
        self._services = services
        self._responder = responder
        self._platforms = platforms
        self._tasks = tasks
        self._rechecks: dict[str, asyncio.Task[None]] = {}

    def start(self) -> None:
        for work in (self._replies, self._gaps, self._backfills, self._services.upkeep.resume):
            self._tasks.repeat(work, RESUME_SECONDS)

    async def on_connected(self, platform: Platform) -> None:
        services = self._services
        if not services.database.shared:
            for kind in (REPLY_JOB, history.GAP_JOB, history.BACKFILL_JOB):
                await services.database.write(
                    leases.expire, kind, platform.name, services.leases.owner
                )
        for conversation in await services.database.read(conversations.listened_to):
            place = place_of(conversation)
            if platform.serves(conversation.id) and access.serves_place(services.settings, place):
                await history.mark_gap(services, conversation)
        await self._replies()
        self._tasks.start(partial(self._recheck, platform))

    async def _recheck(self, platform: Platform) -> None:
        """A new break makes what has been checked doubtful again, so it starts over."""
        if earlier := self._rechecks.get(platform.name):
            earlier.cancel()
        self._rechecks[platform.name] = asyncio.create_task(recheck(self._services, platform))
        await self._rechecks[platform.name]

    async def _unfinished(self, kind: str) -> list[tuple[Platform, Job]]:
        return [
            (platform, job)
            for job, conversation_id in await self._services.leases.unfinished(kind)
            for platform in self._platforms
            if platform.serves(conversation_id)
        ]

    async def _replies(self) -> None:
        room = MOST_IN_FLIGHT - len(self._responder.in_flight)
        for platform, job in (await self._unfinished(REPLY_JOB))[: max(room, 0)]:
            self._tasks.start(partial(self._responder.resume, platform, job))

    async def _gaps(self) -> None:
        """One at a time: after a restart every listened channel has one, and replies come first."""
        for platform, job in await self._unfinished(history.GAP_JOB):
            if await self._services.leases.take_over(job):
                await contained(history.fill_gap(self._services, platform, job))

    async def _backfills(self) -> None:
        for platform, job in await self._unfinished(history.BACKFILL_JOB):
            if await self._services.leases.take_over(job):
                self._tasks.start(partial(history.backfill, self._services, platform, job))
