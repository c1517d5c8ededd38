"""Background tasks with an owner: their failures are logged, and a shutdown ends them."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager

from adapters.platform import PlatformError
from storage.database import StorageError

logger = logging.getLogger(__name__)


async def logging_failure(work: Awaitable[object]) -> None:
    """Log a failure instead of raising it: one piece of work's trouble must not reach the next."""
    try:
        await work
    except (StorageError, PlatformError) as error:
        logger.error("%s", error)
    except Exception:
        logger.exception("Unexpected failure.")


async def repeated(work: Callable[[], Awaitable[object]], seconds: float) -> None:
    while True:
        await logging_failure(work())
        await asyncio.sleep(seconds)


class Tasks:
    def __init__(self) -> None:
        self._running: set[asyncio.Task[object]] = set()
        self.closed = False

    def __len__(self) -> int:
        return len(self._running)

    def start(self, work: Callable[[], Awaitable[object]]) -> None:
        if self.closed:
            return

        async def run() -> None:
            await logging_failure(work())

        task = asyncio.create_task(run())
        self._running.add(task)
        task.add_done_callback(self._running.discard)

    def repeat(self, work: Callable[[], Awaitable[object]], seconds: float) -> None:
        self.start(lambda: repeated(work, seconds))

    @contextmanager
    def joined(self) -> Iterator[None]:
        """Count the current task, which someone else started, among these for a while."""
        task = asyncio.current_task()
        assert task
        self._running.add(task)
        try:
            yield
        finally:
            self._running.discard(task)

    async def close(self) -> None:
        """End them all, and start no more, so that none outlives what it works with."""
        self.closed = True
        await self.wind_up()

    async def wind_up(self, grace_seconds: float = 0) -> None:
        """Wait for those now running, then cancel any that is left."""
        if self._running:
            _, late = await asyncio.wait(self._running, timeout=grace_seconds)
            for task in late:
                task.cancel()
            await asyncio.gather(*late, return_exceptions=True)
