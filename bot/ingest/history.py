"""Reads a channel's past from its platform: a backfill, or what changed while the bot was away."""

import json
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass

from adapters.platform import Platform, PlatformError
from adapters.posts import Post
from bot.ingest import changes
from bot.ingest.conversion import new_message_of, place_of
from bot.output.wording import UNEXPECTED, literal, tallied, url_of
from bot.runtime.services import Services
from bot.runtime.tasks import logging_failure
from storage import clock, conversations, leases
from storage.conversations import Address, Conversation
from storage.database import Sql, StorageError
from storage.leases import Job
from storage.messages import appending, log
from storage.messages.appending import Tally
from storage.messages.erasing import Selection
from storage.messages.message import END

BACKFILL_JOB = "backfill"
GAP_JOB = "gap"
RECHECKED_MESSAGES = 100
# Further back, a message may be missing only because Slack's free plan hides it.
RECHECKED_AGE = 30 * clock.DAY

Progress = Callable[[Tally], Awaitable[None]]


@dataclass(slots=True)
class Bookmark:
    """How far a job has got. It is kept with the job's lease, to be resumed after a crash."""

    since: int | None
    cursor: str | None = None
    admin: str | None = None
    """The ID of whoever asked for it."""
    attempts: int = 0

    def __str__(self) -> str:
        return json.dumps(asdict(self))


def bookmark_of(sql: Sql, job: Job) -> Bookmark | None:
    """None if the job has been cancelled."""
    saved = leases.progress(sql, job)
    return Bookmark(**json.loads(saved)) if saved else None


async def backfill(
    services: Services, platform: Platform, job: Job, progress: Progress | None = None
) -> str:
    """Do a backfill job that has been taken, and say how it went."""
    async with services.leases.doing(job):
        tally = await read_back(services, platform, job, progress)
    conversation = await services.database.read(conversations.get, job.conversation)
    if not conversation.listening_since:
        return f"Backfill stopped, as listening was turned off: {tallied(tally)}."
    outcome = f"Backfill finished: {tallied(tally)}."
    if tally.skipped:
        outcome += " I skip what was erased, opted out, or is past the retention period."
    return outcome


async def resume_backfill(services: Services, platform: Platform, job: Job) -> None:
    """Its command is gone, so the channel is told that it is done, or its admin that it failed."""
    read = services.database.read
    bookmark = await read(bookmark_of, job)
    try:
        await backfill(services, platform, job)
    except Exception as error:
        conversation = await read(conversations.get, job.conversation)
        reason = error if isinstance(error, PlatformError | StorageError) else UNEXPECTED
        failure = (
            f"The backfill of #{literal(conversation.name)} failed after a restart. {reason} "
            "Run `/memory backfill` there again."
        )
        await logging_failure(
            tell(platform, bookmark.admin if bookmark else None, conversation, failure)
        )
        raise
    conversation = await read(conversations.get, job.conversation)
    if conversation.listening_since:
        await platform.announce(
            place_of(conversation), "The backfill that a restart interrupted has finished."
        )


async def tell(
    platform: Platform, person_id: str | None, conversation: Conversation, text: str
) -> None:
    """By DM or, as a person can refuse those, in the channel where they asked."""
    if person_id:
        with suppress(PlatformError):
            return await platform.send_direct(person_id, text)
    return await platform.announce(place_of(conversation), text)


async def read_back(
    services: Services, platform: Platform, job: Job, progress: Progress | None = None
) -> Tally:
    """Store a channel's history from a held job's bookmark on, while the job and listening last."""
    database, tally = services.database, Tally()
    if (bookmark := await database.read(bookmark_of, job)) is None:
        return tally
    conversation = await database.read(conversations.get, job.conversation)
    since = None if bookmark.since is None else clock.to_datetime(bookmark.since)
    async for page in platform.history(place_of(conversation), since, bookmark.cursor):
        conversation = await database.read(conversations.get, job.conversation)
        if not conversation.listening_since:
            break
        tally.include(await _store(services, conversation, page.posts))
        bookmark.cursor = page.cursor
        if not await database.write(
            leases.save_progress, job, str(bookmark), services.leases.owner
        ):
            break
        if progress:
            await progress(tally)
    await services.recall.index(await database.read(conversations.get, job.conversation))
    return tally


def mark_gaps(sql: Sql, listened: Sequence[Conversation]) -> None:
    """Note where each channel's downtime began, before new messages hide the place."""
    for conversation in listened:
        latest = log.preceding(sql, conversation, END, RECHECKED_MESSAGES)
        last_heard = max([conversation.listening_since, *(message.time for message in latest[:1])])
        rechecked_from = max(latest[-1].time, clock.now() - RECHECKED_AGE) if latest else last_heard
        bookmark = Bookmark(min(last_heard, rechecked_from))
        leases.offer(sql, Job(conversation.key, GAP_JOB), str(bookmark))


def mark_gap(sql: Sql, address: Address, since: int) -> None:
    """Note that what was heard from that time on could not be stored."""
    if conversations.is_listening(sql, address):
        # A job that is under way may have read past these messages, so this is one of its own.
        job = Job(conversations.enter(sql, address).key, GAP_JOB, str(since))
        leases.offer(sql, job, str(Bookmark(since)))


async def fill_gap(services: Services, platform: Platform, job: Job) -> None:
    """Do a gap job that has been taken. After a failure that may pass, it is taken up again."""
    with services.leases.holding(job):
        try:
            await _read_gap(services, platform, job)
        except Exception as error:
            may_pass = isinstance(error, PlatformError) and error.may_pass
            if not (may_pass or isinstance(error, StorageError)):
                await services.leases.finish(job)
            raise
        await services.leases.finish(job)


async def _read_gap(services: Services, platform: Platform, job: Job) -> None:
    """Add what was missed, and follow edits and deletions."""
    database = services.database
    conversation = await database.read(conversations.get, job.conversation)
    bookmark = await database.read(bookmark_of, job)
    if not (bookmark and conversation.listening_since):
        return
    since = bookmark.since or conversation.listening_since
    stored = await database.read(log.following, conversation, (since, 0), 2 * RECHECKED_MESSAGES)
    unseen = {message.id: message for message in stored if url_of(conversation, message)}
    roots = set(unseen)
    start = clock.to_datetime(since - clock.SECOND)
    async for page in platform.history(place_of(conversation), start):
        conversation = await database.read(conversations.get, job.conversation)
        if not conversation.listening_since:
            return
        listening_since = clock.to_datetime(conversation.listening_since)
        await _store(services, conversation, [p for p in page.posts if p.time >= listening_since])
        for post in page.posts:
            if message := unseen.pop(post.id, None):
                await changes.compare(services, message, post)
    # History may leave out a thread that began before it, so its messages prove nothing.
    deleted = [
        message.id
        for message in unseen.values()
        if (message.thread is None or message.thread in roots)
        and message.time > clock.now() - RECHECKED_AGE
    ]
    if deleted:
        await services.forgetting.erase(Address(conversation.id), Selection(ids=deleted))


async def _store(services: Services, conversation: Conversation, posts: Sequence[Post]) -> Tally:
    # The bot's own messages may quote what has been erased; those worth keeping are in the log.
    new_messages = [
        new_message_of(post)._replace(addressed=False)
        for post in posts
        if post.author.kind != "bot" and post.has_content
    ]
    address = Address(conversation.id)
    return await services.database.write(appending.append_history, address, new_messages)
