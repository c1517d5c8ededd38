"""Answering one question: the sign that work has begun, then the streamed reply."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial

from adapters.platform import Reply
from adapters.posts import Post
from adapters.slack.history import pages
from adapters.slack.outgoing import PART_LENGTH, label
from adapters.slack.outlet import SlackOutlet
from adapters.slack.reading import is_direct
from adapters.slack.sign import show_sign
from adapters.slack.workspace import Workspace, channel_of
from adapters.splitting import split_markdown
from adapters.streaming import StreamedReply

_split = partial(split_markdown, limit=PART_LENGTH)


class _SlackReply(StreamedReply):
    def __init__(self, outlet: SlackOutlet, existing: Sequence[str]) -> None:
        super().__init__(outlet, _split, outlet.budgets, existing=existing)
        self._slack = outlet

    async def finish(self) -> None:
        self._slack.finishing = True
        await super().finish()
        await self._slack.end_stream()


@asynccontextmanager
async def reply_to(workspace: Workspace, question: Post, *, resume: bool) -> AsyncIterator[Reply]:
    if resume:  # A question that was rebuilt from storage does not say whether it is direct.
        direct = is_direct(channel_of(question.place))
        question = replace(question, place=replace(question.place, direct=direct))
    outlet = SlackOutlet(workspace, question)
    over = asyncio.Event()
    sign = asyncio.create_task(show_sign(workspace.api, question, outlet, over))
    try:
        existing = await _earlier_answer(workspace, question) if resume else ()
        async with _SlackReply(outlet, existing) as reply:
            yield reply
    finally:
        over.set()
        await outlet.abandon()
        await sign


async def _earlier_answer(workspace: Workspace, question: Post) -> list[str]:
    """The messages that an earlier process posted in answer, oldest first."""
    thread = question.answer_thread
    listing = pages(
        workspace.api,
        "conversations.replies" if thread else "conversations.history",
        channel=channel_of(question.place),
        ts=thread,
        oldest=question.id,
        include_all_metadata=True,
    )
    metadata = {
        message["ts"]: message.get("metadata")
        async for page in listing
        for message in page
        if workspace.me.wrote(message) and float(message["ts"]) > float(question.id)
    }
    ids = sorted(metadata, key=float)
    # A stream is labelled only as it ends, and a thread's replies are written one at a time.
    cut_stream = ids[-1:] if thread and ids and not metadata[ids[-1]] else []
    return [ts for ts in ids if metadata[ts] == label(question.id)] + cut_stream
