"""The messages of one reply: a native stream where Slack allows one, else posts and updates."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from adapters.posts import Post
from adapters.slack.errors import SlackError
from adapters.slack.history import answer_so_far
from adapters.slack.outgoing import NO_PREVIEWS, reply_metadata, settled
from adapters.slack.workspace import Workspace, channel_of
from adapters.streaming import RateBudget


@dataclass
class _Stream:
    id: str
    shown: str
    wanted: str


class SlackSender:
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
        self._metadata = reply_metadata(question.id)
        self._stream: _Stream | None = None
        self._latest = question.id
        """The last message that is known to be there."""
        self._in_doubt = False
        """Whether a send that failed may have posted after it."""
        self._stops = self._api.tier("chat.stopStream")

    async def send(self, text: str) -> str:
        await self.end_stream()
        self.has_posted = True
        if self._may_stream():
            try:
                return await self._start_stream(text)
            except SlackError as error:
                self._in_doubt = error.in_doubt
        message_id = await self._take_over(text) or await self._post(text)
        self._in_doubt, self._latest = False, message_id
        return message_id

    async def edit(self, message_id: str, text: str) -> None:
        stream = self._stream
        if stream is None or stream.id != message_id:
            await self._update(message_id, text)
            return
        stream.wanted = text
        if self.finishing or not text.startswith(stream.shown):
            await self.end_stream()
        elif addition := settled(text)[len(stream.shown) :]:
            await self._append(stream, addition)

    async def delete(self, message_id: str) -> None:
        if self._stream and self._stream.id == message_id:
            await self.abandon()
        try:
            await self._call("chat.delete", ts=message_id)
        except SlackError as error:
            if error.code != "message_not_found":
                raise

    async def end_stream(self) -> None:
        if stream := self._stream:
            if not await self._stop_with_the_rest(stream):
                await self._update(stream.id, stream.wanted)
            self._release_stream()

    async def abandon(self) -> None:
        """Leave no message looking as if more were coming."""
        if stream := self._release_stream():
            with suppress(SlackError):
                await self._stop(stream.id, patience=0)

    async def _take_over(self, text: str) -> str | None:
        """The message that a failed send posted after all, if any. Slack has no nonce."""
        if not self._in_doubt:
            return None
        found = await answer_so_far(self._workspace, self._question, after=self._latest)
        if not found:
            return None
        await self._update(found[0], text)
        return found[0]

    async def _post(self, text: str) -> str:
        self.budgets[:] = [self._workspace.update_budget]
        self._in_doubt = True
        posted = await self._call(
            "chat.postMessage",
            thread_ts=self._thread,
            markdown_text=text,
            metadata=self._metadata,
            **NO_PREVIEWS,
        )
        return str(posted["ts"])

    def _may_stream(self) -> bool:
        # Only threads take streams, and text that is already complete needs none.
        if self._thread is None or self.finishing or self._in_doubt:
            return False
        return self._api.tier("chat.startStream").has_room() and self._stops.has_room()

    async def _start_stream(self, text: str) -> str:
        shown = settled(text)
        asker = self._question.author.id
        profile = self._workspace.directory.users.get(asker)
        streams = self._workspace.streams
        self._stops.owed += 1
        try:
            async with streams.starting(self._question):
                started = await self._call(
                    "chat.startStream",
                    patience=0,
                    thread_ts=self._thread,
                    markdown_text=shown or None,
                    recipient_user_id=asker,
                    recipient_team_id=(profile and profile.team) or self._workspace.team,
                )
                streams.claim(self._question, started["ts"])
        except BaseException:
            self._stops.owed -= 1
            raise
        self._stream = _Stream(started["ts"], shown, text)
        self.budgets[:] = [self._workspace.append_budget]
        self._latest = self._stream.id
        return self._stream.id

    async def _append(self, stream: _Stream, addition: str) -> None:
        try:
            await self._call("chat.appendStream", patience=0, ts=stream.id, markdown_text=addition)
        except SlackError as error:
            if error.code == "ratelimited":
                return  # The text goes with the next addition, or with the ending.
            # The addition may or may not be showing, and an update is right either way.
            self._release_stream()
            await self._update(stream.id, stream.wanted)
        else:
            stream.shown += addition

    async def _stop_with_the_rest(self, stream: _Stream) -> bool:
        """Whether all of the wanted text now shows."""
        grew = stream.wanted.startswith(stream.shown)
        rest = stream.wanted[len(stream.shown) :] if grew else ""
        try:
            await self._stop(stream.id, markdown_text=rest or None)
        except SlackError:
            return False  # Slack ends a stream by itself after a few minutes.
        return grew

    def _release_stream(self) -> _Stream | None:
        stream, self._stream = self._stream, None
        if stream:
            self._stops.owed -= 1
        return stream

    async def _update(self, message_id: str, text: str) -> None:
        self._latest = max(self._latest, message_id, key=float)
        self.budgets[:] = [self._workspace.update_budget]
        change = {"ts": message_id, "markdown_text": text, "metadata": self._metadata}
        try:
            await self._call("chat.update", **change)
        except SlackError as error:
            if error.code != "streaming_state_conflict":
                raise
            await self._stop(message_id)
            await self._call("chat.update", **change)

    async def _stop(self, message_id: str, **arguments: Any) -> None:
        await self._call("chat.stopStream", ts=message_id, metadata=self._metadata, **arguments)

    async def _call(self, method: str, **arguments: Any) -> Any:
        return await self._api.call(method, channel=self._channel, **arguments)
