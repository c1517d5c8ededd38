"""Answering one question: the typing indicator, then the streamed reply."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace

from adapters.outages import retried
from adapters.platform import Reply
from adapters.posts import Post
from adapters.slack.history import answer_so_far
from adapters.slack.outgoing import split
from adapters.slack.reading import is_direct
from adapters.slack.sender import SlackSender
from adapters.slack.typing_indicator import show_typing_indicator
from adapters.slack.workspace import Workspace, channel_of
from adapters.streaming import StreamedReply


class _SlackReply(StreamedReply):
    def __init__(self, sender: SlackSender, existing: Sequence[str]) -> None:
        super().__init__(sender, split, sender.budgets, existing=existing)
        self._slack = sender

    async def finish(self) -> None:
        self._slack.finishing = True
        await super().finish()
        await retried(self._slack.end_stream)


@asynccontextmanager
async def reply_to(workspace: Workspace, question: Post, *, resume: bool) -> AsyncIterator[Reply]:
    if resume:  # A question that was rebuilt from storage does not say whether it is direct.
        direct = is_direct(channel_of(question.place))
        question = replace(question, place=replace(question.place, direct=direct))
    sender = SlackSender(workspace, question)
    over = asyncio.Event()
    indicator = asyncio.create_task(show_typing_indicator(workspace.api, question, sender, over))
    try:
        existing = await answer_so_far(workspace, question, after=question.id) if resume else ()
        async with _SlackReply(sender, existing) as reply:
            yield reply
    finally:
        over.set()
        await sender.abandon()
        await indicator
