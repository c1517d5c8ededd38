"""Reading back what was said in a channel or a thread."""

from collections.abc import AsyncIterator, Iterable
from datetime import datetime
from time import time
from typing import Any

from adapters.platform import Gone, HistoryPage, PlatformError
from adapters.posts import Place, Post
from adapters.slack.api import SlackApi
from adapters.slack.errors import SlackError
from adapters.slack.markup import Payload
from adapters.slack.outgoing import reply_metadata
from adapters.slack.workspace import NAME_TIMEOUT, Workspace, channel_of

_PAGE_SIZE = 500
_LATEST_REPLIES = 50
# Slack lists replies only under their root, so the roots before a period are searched too.
_EARLIER_ROOTS = 200
# A message that goes sooner is taken to have been deleted by someone.
_SHORTEST_RETENTION_SECONDS = 30 * 86_400
_ANSWER_SECONDS = 60


def pages(api: SlackApi, method: str, **arguments: Any) -> AsyncIterator[list[Payload]]:
    return api.pages(method, "messages", limit=_PAGE_SIZE, **arguments)


async def thread_before(workspace: Workspace, question: Post) -> list[Post]:
    """The root of the question's thread, and the latest replies before it."""
    channel, thread = channel_of(question.place), question.place.thread
    # An answer without the thread is better than one that is a minute late.
    listing = pages(workspace.api, "conversations.replies", channel=channel, ts=thread, patience=5)
    # By time, since any page may repeat the root.
    by_time = {float(message["ts"]): message async for page in listing for message in page}
    earlier = [by_time[ts] for ts in sorted(by_time) if ts < float(question.id)]
    root, replies = earlier[:1], earlier[1:][-_LATEST_REPLIES:]
    return await _read_all(workspace, channel, root + replies, NAME_TIMEOUT)


async def answer_so_far(workspace: Workspace, question: Post, after: str) -> list[str]:
    """The messages that Slack holds in answer to a question, from a time on, oldest first."""
    thread = question.answer_thread
    listing = pages(
        workspace.api,
        "conversations.replies" if thread else "conversations.history",
        channel=channel_of(question.place),
        ts=thread,
        oldest=after,
        include_all_metadata=True,
    )
    metadata = {
        message["ts"]: message.get("metadata")
        async for page in listing
        for message in page
        if workspace.me.wrote(message) and float(message["ts"]) > float(after)
    }
    ids = sorted(metadata, key=float)
    answer = [ts for ts in ids if metadata[ts] == reply_metadata(question.id)]
    if not thread:
        return answer
    # A stream gets its metadata only as it ends, so any without an owner was cut short. It need
    # not be last: after a restart, a new question can take its turn ahead of an old one.
    unlabelled = [ts for ts in ids if not metadata[ts]]
    return answer + await workspace.streams.adopt(question, unlabelled)


async def look_up(workspace: Workspace, place: Place, ts: str) -> Post | Gone:
    channel, root = channel_of(place), place.thread or ts
    thread = pages(
        workspace.api, "conversations.replies", background=True, channel=channel, ts=root
    )
    try:
        by_id = {message["ts"]: message async for page in thread for message in page}
    except SlackError as error:
        # A root that is deleted stays for as long as it has replies, so they are gone too.
        if error.code == "thread_not_found":
            await _require_deleted(workspace, channel, root)
            return "message"
        raise
    if root not in by_id:
        raise SlackError("conversations.replies", "thread_not_found")
    # A deleted root that has replies stays as a tombstone, which reads as nothing.
    if ts in by_id and (post := await workspace.read(channel, by_id[ts], None)):
        return post
    await _require_deleted(workspace, channel, ts)
    return "message"


async def _require_deleted(workspace: Workspace, channel: str, ts: str) -> None:
    """A message that has expired, or that the free plan hides, looks just like a deleted one.

    Both take the oldest first. So an old message was deleted only if Slack still has an older one,
    even a notice that someone joined, or one that the bot wrote in the next minute, as its answer.
    """
    said = float(ts)
    if time() - said < _SHORTEST_RETENTION_SECONDS:
        return
    latest = f"{said + _ANSWER_SECONDS:.6f}"
    async for page in pages(
        workspace.api, "conversations.history", background=True, channel=channel, latest=latest
    ):
        standing = (message for message in page if message.get("subtype") != "tombstone")
        if any(float(it["ts"]) <= said or workspace.me.wrote(it) for it in standing):
            return
    raise PlatformError("Slack has nothing older, so its retention or free plan may be the cause.")


async def page_until(workspace: Workspace, place: Place, ts: str) -> list[Post]:
    channel = channel_of(place)
    # Slack lists a thread from its start, so only the whole of one is sure to reach `ts`.
    listing = pages(
        workspace.api,
        "conversations.replies" if place.thread else "conversations.history",
        background=True,
        channel=channel,
        ts=place.thread,
        latest=ts,
        inclusive=True,
    )
    by_id: dict[str, Payload] = {}
    async for page in listing:
        by_id |= {message["ts"]: message for message in page}
        if by_id and not place.thread:
            break
    return await _read_all(workspace, channel, by_id.values(), None)


async def channel_history(
    workspace: Workspace, channel: str, since: datetime | None, cursor: str | None
) -> AsyncIterator[HistoryPage]:
    """Newest pages first. The cursor is a root's timestamp, since Slack's own cursors expire."""
    start = since.timestamp() if since else 0.0
    earlier_roots = 0
    broadcasts: set[str] = set()
    async for page in pages(
        workspace.api, "conversations.history", background=True, channel=channel, latest=cursor
    ):
        batch: list[Payload] = []
        for message in page:
            if float(message["ts"]) < start:
                earlier_roots += 1
            else:
                batch.append(message)
            if message.get("subtype") == "thread_broadcast":
                broadcasts.add(message["ts"])
            latest_reply = float(message.get("latest_reply", "inf"))
            has_replies = message.get("reply_count") and latest_reply >= start
            if has_replies:
                replies = await _replies(workspace.api, channel, message["ts"], start)
                batch += (reply for reply in replies if reply["ts"] not in broadcasts)
            # Each thread costs a request, so each one read is worth a cursor.
            if batch and (has_replies or message is page[-1]):
                yield HistoryPage(await _read_all(workspace, channel, batch, None), message["ts"])
                batch = []
        if earlier_roots >= _EARLIER_ROOTS:
            return


async def _replies(api: SlackApi, channel: str, root: str, start: float) -> list[Payload]:
    thread = pages(api, "conversations.replies", background=True, channel=channel, ts=root)
    try:
        return [
            message
            async for page in thread
            for message in page
            if message["ts"] != root and float(message["ts"]) >= start
        ]
    except SlackError as error:
        if error.code == "thread_not_found":  # Deleted since its root was listed.
            return []
        raise


async def _read_all(
    workspace: Workspace, channel: str, messages: Iterable[Payload], name_timeout: float | None
) -> list[Post]:
    posts = []
    for message in sorted(messages, key=lambda message: float(message["ts"])):
        if name_timeout is None:
            await workspace.api.tier("users.info").wait_for_lull()
        post = await workspace.read(channel, message, name_timeout)
        # A command is not conversation, and `/memory forget WORDS` holds the words.
        if post and not workspace.is_command(post):
            posts.append(post)
    return posts
