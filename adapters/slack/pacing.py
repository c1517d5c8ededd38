"""Slack's rate limits, which count per method across the whole workspace."""

import asyncio
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic

# A second longer than Slack's minute, since it counts a request when it arrives.
_WINDOW = 61.0

CALLS_A_MINUTE = {
    "assistant.threads.setStatus": 600,
    "chat.appendStream": 100,
    "chat.delete": 50,
    "chat.postEphemeral": 100,
    "chat.postMessage": 60,
    "chat.startStream": 20,
    "chat.stopStream": 20,
    "chat.update": 50,
    "conversations.history": 50,
    "conversations.info": 50,
    "conversations.join": 50,
    "conversations.list": 20,
    "conversations.members": 100,
    "conversations.open": 50,
    "conversations.replies": 50,
    "files.completeUploadExternal": 100,
    "files.getUploadURLExternal": 100,
    "files.info": 100,
    "reactions.add": 50,
    "reactions.remove": 20,
    "users.conversations": 50,
    "users.info": 100,
    "users.list": 20,
}


class Tier:
    """One method's allowance.

    Slack's figures are minimums, with bursts allowed. So calls that can be dropped or put off
    stay inside them, while a call that a person is waiting for goes ahead until Slack objects.
    """

    def __init__(self, calls_a_minute: int) -> None:
        self.owed = 0
        """Calls that replies under way will need in order to finish."""
        self._limit = calls_a_minute
        self._calls: deque[float] = deque(maxlen=calls_a_minute)
        self._paused_until = 0.0
        self._strict_until = 0.0

    def has_room(self, calls: int = 1) -> bool:
        return self._room() >= self.owed + calls and monotonic() >= self._paused_until

    @contextmanager
    def owing(self, calls: int) -> Iterator[None]:
        """Hold room for calls that are about to go, so that a burst sees that it is taken."""
        self.owed += calls
        try:
            yield
        finally:
            self.owed -= calls

    def spacing(self, calls: int, longest: float) -> float:
        """Seconds until `calls` can go and leave room for as many again at a steady interval.

        That interval is what half of the allowance would sustain. It is cut to `longest` if the
        whole allowance can sustain that.
        """
        shortest = calls * _WINDOW / self._limit
        interval = min(2 * shortest, longest) if shortest <= longest else 2 * shortest
        room, now = self._room(), monotonic()
        # Once the room is used up, each further call needs the place of an earlier one.
        waits = (
            made + _WINDOW - now - (room + index) // calls * interval
            for index, made in enumerate(self._calls)
        )
        return max(0.0, max(waits, default=0.0))

    async def wait_for_lull(self) -> None:
        """Hold background work back while less than a fifth of the allowance is left."""
        while self._room() <= self._limit // 5:  # noqa: ASYNC110
            await asyncio.sleep(self._calls[0] + _WINDOW - monotonic())

    def delay(self) -> float:
        """Seconds until a call that someone is waiting for may go."""
        now = monotonic()
        if now < self._strict_until and not self._room():
            return max(self._paused_until, self._calls[0] + _WINDOW) - now
        return self._paused_until - now

    def count(self) -> None:
        self._calls.append(monotonic())

    def pause(self, seconds: float) -> None:
        self._paused_until = monotonic() + seconds
        self._strict_until = self._paused_until + 5 * _WINDOW

    def _room(self) -> int:
        expired = monotonic() - _WINDOW
        while self._calls and self._calls[0] <= expired:
            self._calls.popleft()
        return self._limit - len(self._calls)
