"""Work on a timer: renewing leases, finishing erasures, retention, and scrubbing the file."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from bot.runtime.services import Services
from bot.runtime.tasks import Tasks, logging_failure
from memory.leases import RENEWAL_SECONDS
from storage import clock, conversations, usage

SCRUB_SECONDS = 15
RETENTION_SECONDS = 300
SPENDING_KEPT = 35 * clock.DAY


@asynccontextmanager
async def maintained(services: Services) -> AsyncIterator[Tasks]:
    """What any process that answers must keep doing."""
    tasks = Tasks()
    await logging_failure(expire(services))
    tasks.repeat(services.leases.renew, RENEWAL_SECONDS)
    tasks.repeat(services.database.scrub, SCRUB_SECONDS)
    tasks.repeat(services.forgetting.finish_pending, SCRUB_SECONDS)
    tasks.repeat(lambda: expire(services), RETENTION_SECONDS)
    try:
        yield tasks
    finally:
        await tasks.close()


async def expire(services: Services) -> None:
    database, now = services.database, clock.now()
    for conversation in await database.read(conversations.with_retention):
        await services.forgetting.expire(conversation)
    await database.write(usage.prune, clock.day_of(now - SPENDING_KEPT), now)
