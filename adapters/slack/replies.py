"""Answering one question: the typing indicator, then the streamed reply."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace

from adapters.outages import retried
from adapters.platform import Reply
from adapters.posts import Post
from adapters.slack.channels import is_direct
from adapters.slack.history import answer_so_far
from adapters.slack.outgoing import split
from adapters.slack.sender import SlackSender
from adapters.slack.typing_indicator import TypingIndicator
from adapters.slack.workspace import Workspace, channel_of
from adapters.streaming import StreamedReply


class _SlackReply(StreamedReply):
    def __init__(
        self, sender: SlackSender, indicator: TypingIndicator, existing: Sequence[str]
    ) -> None:
        super().__init__(sender, split, sender.budgets, existing=existing)
        self._slack = sender
        self._indicator = indicator

    def status(self, text: str) -> None:
        # A thread's own status notifies nobody, and leaves the native stream for the answer.
        if self.message_ids or not self._indicator.say(text):
            super().status(text)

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
    indicator = TypingIndicator(workspace.api, question, sender)
    try:
        existing = await answer_so_far(workspace, question, after=question.id) if resume else ()
        async with _SlackReply(sender, indicator, existing) as reply:
            yield reply
    finally:
        await sender.abandon()
        await indicator.stop()
