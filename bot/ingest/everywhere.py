"""Listening in all of a server's public channels.

Each channel has a job to start listening, and then one to read its past. The jobs are rows, which
any process takes up, also after a restart. A third job watches them, and reports to the admin.
"""

import asyncio
import json
import logging
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import asdict, dataclass, field

from adapters.platform import Platform, PlatformError
from bot.ingest import history
from bot.ingest.conversion import place_of
from bot.ingest.history import Bookmark
from bot.limits import access
from bot.output.wording import UNEXPECTED, counted, listed, literal
from bot.runtime.services import Services
from storage import clock, conversations, leases, listening, servers
from storage.conversations import Address
from storage.database import Sql
from storage.leases import Job

logger = logging.getLogger(__name__)

JOIN_JOB = "everywhere: join"
READ_JOB = "everywhere: read"
REPORT_JOB = "everywhere: report"
AT_ONCE = 3
MOST_ATTEMPTS = 3
WATCH_SECONDS = 0.5
# A platform drops progress that comes too fast, and the next change may be a minute away.
REPEAT_PROGRESS = 12 * clock.SECOND
NAMED = 10
"""The most channels that a report names for one reason, and the most reasons that it gives."""


@dataclass(slots=True)
class SetupReport:
    """What is kept with the reporting job."""

    admin: str
    home: int
    """The key of the conversation in which the admin asked."""
    channels: int
    failures: dict[str, list[str]] = field(default_factory=dict)
    """Channels' names, by the reason."""

    def __str__(self) -> str:
        return json.dumps(asdict(self))


def report_job(sql: Sql, space: str) -> Job:
    """A server's one reporting job belongs to its first conversation, which never changes."""
    return Job(conversations.first_key(sql, space), REPORT_JOB)


def turn_on(
    sql: Sql, space: str, days: int, channels: Sequence[Address], report: SetupReport
) -> None:
    conversations.lock_all(sql, space)
    servers.set_everywhere(sql, space, days)
    leases.save_progress(sql, report_job(sql, space), str(report))
    leases.cancel_in(sql, space, READ_JOB)
    for address in channels:
        conversation = conversations.describe(sql, address, is_current=True)
        if conversation and conversation.listening_since:
            _offer_read(sql, conversation.key, days)
        else:
            include(sql, address)


def turn_off(sql: Sql, space: str) -> int:
    """Returns in how many channels listening stopped."""
    stopped = listening.stop_with_server(sql, space)
    servers.set_everywhere(sql, space, None)
    for kind in (JOIN_JOB, READ_JOB):
        leases.cancel_in(sql, space, kind)
    return stopped


def include(sql: Sql, public_channel: Address) -> None:
    """Have the channel joined, if its server listens everywhere and it has not refused."""
    if servers.everywhere_days(sql, conversations.space_of(public_channel.id)) is not None:
        key = conversations.enter(sql, public_channel).key
        if listening.awaits_server(sql, key):
            leases.offer(sql, Job(key, JOIN_JOB), str(Bookmark(None)))


def _offer_read(sql: Sql, key: int, days: int) -> None:
    leases.offer(sql, Job(key, READ_JOB), str(Bookmark(clock.now() - days * clock.DAY)))


async def work(services: Services, platform: Platform, job: Job) -> None:
    """Do a channel's job that has been taken. One that meets an outage is left for later."""
    with services.leases.holding(job):
        try:
            await (_join if job.kind == JOIN_JOB else _read)(services, platform, job)
        except PlatformError as error:
            if not platform.connected:
                return
            if error.may_pass and await services.database.write(_count_attempt, job):
                return
            logger.warning("A channel could not be listened to, or its past read. %s", error)
            await services.database.write(_note_failure, job, str(error))
        except Exception:
            logger.exception("A channel could not be listened to, or its past read.")
            await services.database.write(_note_failure, job, UNEXPECTED)
        await services.leases.finish(job)


async def _join(services: Services, platform: Platform, job: Job) -> None:
    database = services.database
    if not await database.read(listening.awaits_server, job.conversation):
        return
    conversation = await database.read(conversations.get, job.conversation)
    place = place_of(conversation)
    if not access.serves_place(services.settings, place):
        return
    await platform.join(place)
    caveat = await platform.prepare_to_listen(place)
    days = await database.read(servers.everywhere_days, conversation.space)
    # Joining may have waited long for the platform's rate limit.
    if days is None or not await database.read(listening.awaits_server, job.conversation):
        return
    announcement = (
        "A server admin turned listening on in all public channels: I now store every message in "
        f"this channel, with those of the last {counted(days, 'day')}, to answer from here and in "
        "other channels. `/memory optout` keeps yours out, and an admin can stop me here with "
        f"`/memory listen off`. {caveat}"
    )
    await platform.announce(place, announcement.strip())
    await database.write(_start_listening, job.conversation, days, bool(caveat))


def _start_listening(sql: Sql, key: int, days: int, told_external: bool) -> None:
    if listening.start_with_server(sql, key, told_external):
        _offer_read(sql, key, days)


async def _read(services: Services, platform: Platform, job: Job) -> None:
    conversation = await services.database.read(conversations.get, job.conversation)
    if conversation.listening_since and access.serves_place(
        services.settings, place_of(conversation)
    ):
        await history.read_back(services, platform, job)


def _count_attempt(sql: Sql, job: Job) -> bool:
    """Returns whether another attempt may follow."""
    if (bookmark := history.bookmark_of(sql, job)) is None:
        return False
    bookmark.attempts += 1
    leases.save_progress(sql, job, str(bookmark))
    return bookmark.attempts < MOST_ATTEMPTS


def _note_failure(sql: Sql, job: Job, reason: str) -> None:
    conversation = conversations.get(sql, job.conversation)
    reporting = report_job(sql, conversation.space)
    conversations.lock(sql, reporting.conversation)
    if saved := leases.progress(sql, reporting):
        report = SetupReport(**json.loads(saved))
        what = "I am not listening in" if job.kind == JOIN_JOB else "I could not read the past of"
        names = report.failures.setdefault(f"{what}\n{reason}", [])
        # A change to the channel has it tried again.
        if conversation.name not in names:
            names.append(conversation.name)
            leases.save_progress(sql, reporting, str(report))


async def watch(
    services: Services, job: Job, progress: Callable[[str], Awaitable[None]] | None = None
) -> str:
    """Wait until a server's channels are done, and say how it went. The caller holds `job`."""
    shown, repeat_at = None, 0
    while True:
        report, joining, reading = await services.database.read(_status, job)
        if not (joining or reading):
            return await services.database.read(_outcome, job, report)
        done = max(0, report.channels - joining - reading)
        line = f"Setting up: {done:,} of {counted(report.channels, 'channel')} done…"
        if progress and (line != shown or clock.now() >= repeat_at):
            shown, repeat_at = line, clock.now() + REPEAT_PROGRESS
            await progress(line)
        await asyncio.sleep(WATCH_SECONDS)


async def resume_report(services: Services, platform: Platform, job: Job) -> None:
    """Do a reporting job that has been taken over. Its command is gone, so a DM has to do."""
    async with services.leases.doing(job):
        outcome = await watch(services, job)
        report, _, _ = await services.database.read(_status, job)
        home = await services.database.read(conversations.get, report.home)
        await history.tell(platform, report.admin, home, outcome)


def _status(sql: Sql, job: Job) -> tuple[SetupReport, int, int]:
    """The report so far, and how many channels are still to be joined and to be read."""
    space = conversations.get(sql, job.conversation).space
    report = SetupReport(**json.loads(leases.progress(sql, job)))
    return report, leases.count_in(sql, space, JOIN_JOB), leases.count_in(sql, space, READ_JOB)


def _outcome(sql: Sql, job: Job, report: SetupReport) -> str:
    space = conversations.get(sql, job.conversation).space
    if servers.everywhere_days(sql, space) is None:
        return "Setting up stopped, as `/memory everywhere` was turned off."
    heard = [
        each
        for each in conversations.in_space(sql, space)
        if each.listening_since and each.visibility == "public"
    ]
    held = counted(sum(each.size for each in heard), "message")
    lines = [
        f"Setting up has finished: I listen in {counted(len(heard), 'public channel')}, and "
        f"remember {held} from them. I will listen in new ones as they appear."
    ]
    for failure, names in list(report.failures.items())[:NAMED]:
        what, reason = failure.split("\n", 1)
        lines.append(f"- {what} {_channels(names)}. {reason}")
    if unnamed := sum(map(len, list(report.failures.values())[NAMED:])):
        lines.append(f"- {counted(unnamed, 'other channel')} failed; the bot's log says why.")
    if report.failures:
        lines.append("\nRun `/memory everywhere on` again to retry them.")
    return "\n".join(lines)


def _channels(names: Sequence[str]) -> str:
    named = [f"#{literal(name)}" for name in sorted(names)[:NAMED]]
    return listed([*named, f"{len(names) - NAMED:,} more"] if len(names) > NAMED else named)
