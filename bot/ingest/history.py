"""Reads a channel's past from its platform: a backfill, or what changed while the bot was away."""

import json
import logging
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import asdict, dataclass

from adapters.platform import Platform
from adapters.posts import Post
from bot.ingest.conversion import new_message_of, place_of
from bot.output.wording import tallied, url_of
from bot.runtime.services import Services
from storage import clock, conversations, leases
from storage.conversations import Address, Conversation
from storage.leases import Job
from storage.messages import appending, attached, log
from storage.messages.appending import Tally
from storage.messages.erasing import Selection
from storage.messages.message import END, Message

logger = logging.getLogger(__name__)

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

    def __str__(self) -> str:
        return json.dumps(asdict(self))


async def read_bookmark(services: Services, job: Job) -> Bookmark:
    return Bookmark(**json.loads(await services.database.read(leases.progress, job)))


async def backfill(
    services: Services, platform: Platform, job: Job, progress: Progress | None = None
) -> str:
    """Do a backfill job that has been taken, and say how it went.

    Without `progress` it is being resumed, and its command is gone, so the channel is told.
    """
    tally = await _read_back(services, platform, job, progress)
    conversation = await services.database.read(conversations.get, job.conversation)
    await services.recall.index(conversation)
    if not conversation.listening_since:
        return f"Backfill stopped, as listening was turned off: {tallied(tally)}."
    outcome = f"Backfill finished: {tallied(tally)}."
    if tally.skipped:
        outcome += " I skip what was erased, opted out, or is past the retention period."
    if progress is None:
        await platform.announce(
            place_of(conversation), "The backfill that a restart interrupted has finished."
        )
    return outcome


async def _read_back(
    services: Services, platform: Platform, job: Job, progress: Progress | None
) -> Tally:
    database, tally = services.database, Tally()
    async with services.leases.doing(job):
        bookmark = await read_bookmark(services, job)
        conversation = await database.read(conversations.get, job.conversation)
        since = None if bookmark.since is None else clock.to_datetime(bookmark.since)
        async for page in platform.history(place_of(conversation), since, bookmark.cursor):
            conversation = await database.read(conversations.get, job.conversation)
            if not conversation.listening_since:
                break
            tally.include(await _store(services, conversation, page.posts))
            bookmark.cursor = page.cursor
            await database.write(leases.save_progress, job, str(bookmark))
            if progress:
                await progress(tally)
    return tally


async def mark_gap(services: Services, conversation: Conversation) -> None:
    """Note where a gap may begin, before new messages hide the place."""
    database = services.database
    latest = await database.read(log.preceding, conversation, END, RECHECKED_MESSAGES)
    last_heard = max([conversation.listening_since, *(message.time for message in latest[:1])])
    rechecked_from = max(latest[-1].time, clock.now() - RECHECKED_AGE) if latest else last_heard
    bookmark = Bookmark(min(last_heard, rechecked_from))
    await database.write(leases.offer, Job(conversation.key, GAP_JOB), str(bookmark))


async def fill_gap(services: Services, platform: Platform, job: Job) -> None:
    """Do a gap job that has been taken: add what was missed, and follow edits and deletions."""
    database = services.database
    async with services.leases.doing(job):
        conversation = await database.read(conversations.get, job.conversation)
        if not conversation.listening_since:
            return
        since = (await read_bookmark(services, job)).since or conversation.listening_since
        stored = await database.read(
            log.following, conversation, (since, 0), 2 * RECHECKED_MESSAGES
        )
        unseen = {message.id: message for message in stored if url_of(conversation, message)}
        roots = set(unseen)
        start = clock.to_datetime(since - clock.SECOND)
        async for page in platform.history(place_of(conversation), start):
            conversation = await database.read(conversations.get, job.conversation)
            if not conversation.listening_since:
                return
            listening_since = clock.to_datetime(conversation.listening_since)
            await _store(
                services, conversation, [p for p in page.posts if p.time >= listening_since]
            )
            for post in page.posts:
                if (message := unseen.pop(post.id, None)) and _was_edited(message, post):
                    await apply_edit(services, post)
        # History may leave out a thread that began before it, so its messages prove nothing.
        deleted = [
            message.id
            for message in unseen.values()
            if (message.thread is None or message.thread in roots)
            and message.time > clock.now() - RECHECKED_AGE
        ]
        if deleted:
            await services.forgetting.erase(Address(conversation.id), Selection(ids=deleted))


async def apply_edit(services: Services, post: Post) -> None:
    database = services.database
    conversation = await database.read(conversations.find, post.place.conversation)
    if conversation is None:
        return
    new = new_message_of(post)
    for old in await database.read(log.by_ids, conversation, [post.id]):
        new = new._replace(attached=attached.after_edit(old.attached, new.attached))
    await services.forgetting.edit(conversation, new)


def _was_edited(message: Message, post: Post) -> bool:
    """Text alone cannot tell: it also differs when someone mentioned in it has been renamed."""
    if message.kind == "bot" or post.edited is None:
        return False
    return clock.from_datetime(post.edited) != message.edited


async def _store(services: Services, conversation: Conversation, posts: Sequence[Post]) -> Tally:
    # The bot's own messages may quote what has been erased; those worth keeping are in the log.
    new_messages = [
        new_message_of(post)._replace(addressed=False)
        for post in posts
        if post.author.kind != "bot" and (post.text or post.attachments or post.parts)
    ]
    address = Address(conversation.id)
    return await services.database.write(appending.append_history, address, new_messages)
