"""The messages of one reply: a native stream where Slack allows one, else posts and updates."""

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from adapters.posts import Post
from adapters.slack.errors import SlackError
from adapters.slack.outgoing import NO_PREVIEWS, disarm, disarm_addition, label
from adapters.slack.workspace import Workspace, channel_of
from adapters.streaming import RateBudget

# A stream can only grow, so a fence that may be closing an unfinished block is held back.
_LAST_FENCE = re.compile(r"\n(?:`{3,}|~{3,})\Z")


@dataclass
class _Stream:
    id: str
    shown: str
    wanted: str


class SlackOutlet:
    def __init__(self, workspace: Workspace, question: Post) -> None:
        self.budgets: list[RateBudget] = []
        """What the next change counts against, which depends on how the message was posted."""
        self.finishing = False
        self.has_posted = False
        self._workspace = workspace
        self._api = workspace.api
        self._question = question
        self._channel = channel_of(question.place)
        self._thread = question.answer_thread
        self._label = label(question.id)
        self._stream: _Stream | None = None
        self._stops = self._api.tier("chat.stopStream")

    async def send(self, text: str) -> str:
        await self.end_stream()
        self.has_posted = True
        if self._may_stream():
            with suppress(SlackError):
                return await self._start_stream(text)
        self.budgets[:] = [self._workspace.update_budget]
        posted = await self._call(
            "chat.postMessage",
            thread_ts=self._thread,
            markdown_text=disarm(text),
            metadata=self._label,
            **NO_PREVIEWS,
        )
        return str(posted["ts"])

    async def edit(self, message_id: str, text: str) -> None:
        stream = self._stream
        if stream is None or stream.id != message_id:
            await self._update(message_id, text)
            return
        stream.wanted = text
        if self.finishing or not text.startswith(stream.shown):
            await self.end_stream()
        elif addition := _LAST_FENCE.sub("", text)[len(stream.shown) :]:
            await self._append(stream, addition)

    async def delete(self, message_id: str) -> None:
        await self._call("chat.delete", ts=message_id)

    async def end_stream(self) -> None:
        if (stream := self._release_stream()) is None:
            return
        grew = stream.wanted.startswith(stream.shown)
        rest = stream.wanted[len(stream.shown) :] if grew else ""
        # Slack ends a stream by itself after a few minutes, and then only an update works.
        with suppress(SlackError):
            await self._stop(stream.id, markdown_text=disarm_addition(stream.shown, rest) or None)
            if grew:
                return
        await self._update(stream.id, stream.wanted)

    async def abandon(self) -> None:
        """Leave no message looking as if more were coming."""
        if stream := self._release_stream():
            with suppress(SlackError):
                await self._stop(stream.id, patience=0)

    def _may_stream(self) -> bool:
        # Only threads take streams, and text that is already complete needs none.
        if self._thread is None or self.finishing:
            return False
        return self._api.tier("chat.startStream").has_room() and self._stops.has_room()

    async def _start_stream(self, text: str) -> str:
        shown = _LAST_FENCE.sub("", text)
        self._stops.owed += 1
        try:
            started = await self._call(
                "chat.startStream",
                patience=0,
                thread_ts=self._thread,
                markdown_text=disarm(shown),
                recipient_user_id=self._question.author.id,
                recipient_team_id=self._workspace.team,
            )
        except BaseException:
            self._stops.owed -= 1
            raise
        self._stream = _Stream(started["ts"], shown, text)
        self.budgets[:] = [self._workspace.append_budget]
        return self._stream.id

    async def _append(self, stream: _Stream, addition: str) -> None:
        markdown = disarm_addition(stream.shown, addition)
        try:
            await self._call("chat.appendStream", patience=0, ts=stream.id, markdown_text=markdown)
        except SlackError as error:
            if error.code == "ratelimited":
                return  # The text goes with the next addition, or with the ending.
            # The addition may or may not be showing, and an update is right either way.
            self._release_stream()
            await self._update(stream.id, stream.wanted)
        else:
            stream.shown += addition

    def _release_stream(self) -> _Stream | None:
        stream, self._stream = self._stream, None
        if stream:
            self._stops.owed -= 1
        return stream

    async def _update(self, message_id: str, text: str) -> None:
        self.budgets[:] = [self._workspace.update_budget]
        change = {"ts": message_id, "markdown_text": disarm(text), "metadata": self._label}
        try:
            await self._call("chat.update", **change)
        except SlackError as error:
            if error.code != "streaming_state_conflict":
                raise
            await self._stop(message_id)
            await self._call("chat.update", **change)

    async def _stop(self, message_id: str, **arguments: Any) -> None:
        await self._call("chat.stopStream", ts=message_id, metadata=self._label, **arguments)

    async def _call(self, method: str, **arguments: Any) -> Any:
        return await self._api.call(method, channel=self._channel, **arguments)
