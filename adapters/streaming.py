"""A growing answer, kept in step with the messages that show it, on any platform."""

import asyncio
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Protocol, Self

from adapters.outages import retried
from adapters.platform import PlatformError


class RateBudget:
    """A rate limit that replies share, so that mid-stream edits use only what is left over.

    First and final requests `spend` without waiting: should they alone exceed the limit, the
    platform's own 429 paces them. Edits `wait_for_spare`, which leaves half the burst untouched.
    """

    def __init__(self, per_second: float, burst: float) -> None:
        self._per_second = per_second
        self._burst = burst
        self._tokens = burst
        self._counted_at = time.monotonic()
        self._queue = asyncio.Lock()

    def spend(self) -> None:
        self._tokens = max(self._available() - 1, -self._burst)

    async def wait_for_spare(self) -> None:
        """First come, first served. Takes nothing: `spend` as the request is made."""
        async with self._queue:
            needed = min(self._burst, self._burst / 2 + 1)
            while (missing := needed - self._available()) > 0:  # noqa: ASYNC110
                await asyncio.sleep(missing / self._per_second)

    def _available(self) -> float:
        now = time.monotonic()
        earned = (now - self._counted_at) * self._per_second
        self._tokens, self._counted_at = min(self._burst, self._tokens + earned), now
        return self._tokens


class Sender(Protocol):
    """Where one reply's messages go."""

    async def send(self, text: str) -> str:
        """Post a message and return its ID. Repeated after a failure, it must not post twice."""

    async def edit(self, message_id: str, text: str) -> None: ...

    async def delete(self, message_id: str) -> None: ...


class StreamedReply:
    """A `Reply`. Leaving it as a context manager stops whatever `finish` has not.

    `split` turns the text so far into messages. `interval` is the least pause, in seconds, before
    a mid-stream update, which also waits on `budgets`, narrowest first. `existing` messages are
    overwritten before any is sent, and those left over are deleted.
    """

    def __init__(
        self,
        sender: Sender,
        split: Callable[[str], Sequence[str]],
        budgets: Sequence[RateBudget],
        *,
        interval: float = 1.0,
        existing: Sequence[str] = (),
    ) -> None:
        self._sender = sender
        self._split = split
        self._budgets = budgets
        self._interval = interval
        self._chunks: list[str] = []
        self._status = ""
        self._status_showing = False
        self._ids = list(existing)
        self._showing: dict[str, str] = {}
        self._written = asyncio.Event()
        self._finishing = False
        self._pump: asyncio.Task[None] | None = None
        self._pause: asyncio.Timeout | None = None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        if self._pump and not self._pump.done():
            self._pump.cancel()
            await asyncio.wait([self._pump])
        if self._pump and not self._pump.cancelled():
            self._pump.exception()  # Only `finish` reports a failure; asyncio need not log it.
        if self._status_showing:
            with suppress(PlatformError):
                await self._delete_beyond(0)

    @property
    def message_ids(self) -> Sequence[str]:
        return tuple(self._ids)

    def write(self, text: str) -> None:
        self._chunks.append(text)
        self._written.set()
        if text.strip():
            self._status = ""
            self._start()

    def retract(self) -> None:
        self._chunks.clear()

    def status(self, text: str) -> None:
        self._status = text.strip()
        self._written.set()
        if self._status:
            self._start()

    async def finish(self) -> None:
        self._finishing = True
        self._status = ""
        if self._pause and not self._pause.expired():
            self._pause.reschedule(0)
        if self._pump:
            await self._pump
        await self._delete_beyond(await self._show())

    def _start(self) -> None:
        if self._pump is None:
            self._pump = asyncio.create_task(self._stream())

    async def _stream(self) -> None:
        while not self._finishing:
            parts = await self._show()
            # Retracted text goes at once. Messages from before a restart may yet be overwritten.
            if parts and (self._status_showing or self._ids[-1] in self._showing):
                await self._delete_beyond(parts)
            if not self._finishing:
                await self._wait_for_turn()

    async def _wait_for_turn(self) -> None:
        """Ends early when `finish` is called, which a request in flight must never do."""
        try:
            async with asyncio.timeout(None) as self._pause:
                await asyncio.sleep(self._interval)
                await self._written.wait()
                for budget in self._budgets:
                    await budget.wait_for_spare()
        except TimeoutError:
            pass
        finally:
            self._pause = None

    async def _show(self) -> int:
        """Bring the messages up to date with the text so far, and return how many that takes."""
        self._written.clear()
        status = self._status
        parts = self._split(status)[:1] if status else self._split("".join(self._chunks))
        for index, part in enumerate(parts):
            posted = index < len(self._ids)
            if posted and self._showing.get(self._ids[index]) == part:
                continue
            for budget in self._budgets:
                budget.spend()
            if posted:
                await retried(partial(self._sender.edit, self._ids[index], part))
            else:
                self._ids.append(await retried(partial(self._sender.send, part)))
            self._showing[self._ids[index]] = part
        if parts:
            self._status_showing = bool(status)
        return len(parts)

    async def _delete_beyond(self, count: int) -> None:
        while len(self._ids) > count:
            await retried(partial(self._sender.delete, self._ids[-1]))
            self._showing.pop(self._ids.pop(), None)
