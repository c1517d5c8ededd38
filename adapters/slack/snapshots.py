"""Reading Slack's present state for many questions at once, inside its rate limits."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Iterable
from contextlib import asynccontextmanager
from time import monotonic
from typing import Any, Generic, TypeVar

from adapters.slack.api import SlackApi
from adapters.slack.errors import SlackError

T = TypeVar("T")

PAGE_SIZE = 999
TIMEOUT = 8.0
PATIENCE = 2.0
"""How many seconds a question waits out a rate limit."""
_LONGEST_SPACING = 4.0
_MOST_ONE_BY_ONE = 20


class Listing(Generic[T]):
    """All pages of one list, never older than the call that asks for them.

    Callers share a reading only if they came before it began. Under load the readings are spaced
    out, so that each serves more callers and the method stays inside its rate limit.
    """

    def __init__(
        self,
        api: SlackApi,
        method: str,
        field: str,
        parse: Callable[[Any], T],
        *,
        spare: int = 0,
        **arguments: Any,
    ) -> None:
        """Each reading leaves room for `spare` other calls of the method."""
        self._spare = spare
        self._api = api
        self._method, self._field, self._arguments = method, field, arguments
        self._parse = parse
        self.pages = 1
        """How many requests the last reading took."""
        self._waiting: list[asyncio.Future[list[T]]] = []
        self._reader: asyncio.Task[None] | None = None

    @property
    def wait(self) -> float:
        """Seconds that the next reading is held back, to stay inside the rate limit."""
        return self._api.tier(self._method).spacing(self.pages + self._spare, _LONGEST_SPACING)

    async def read(self) -> list[T]:
        result: asyncio.Future[list[T]] = asyncio.get_running_loop().create_future()
        self._waiting.append(result)
        if self._reader is None or self._reader.done():
            self._reader = asyncio.create_task(self._serve())
        return await result

    def close(self) -> None:
        if self._reader:
            self._reader.cancel()

    async def _serve(self) -> None:
        while not all(result.done() for result in self._waiting):
            await self._wait_for_turn()
            served, self._waiting = self._waiting, []
            try:
                async with in_time():
                    items = await self._read_pages(served)
            except Exception as error:  # Each caller gets it.
                for result in _unsettled(served):
                    result.set_exception(error)
            else:
                for result in _unsettled(served):
                    result.set_result(items)
        self._waiting.clear()

    async def _wait_for_turn(self) -> None:
        """Another list of the same method may take the room that this one was waiting for."""
        deadline = monotonic() + _LONGEST_SPACING
        while (wait := min(self.wait, deadline - monotonic())) > 0:  # noqa: ASYNC110
            await asyncio.sleep(wait)

    async def _read_pages(self, served: Collection[asyncio.Future[list[T]]]) -> list[T]:
        items: list[T] = []
        count = 0
        async for page in self._api.pages(
            self._method, self._field, patience=PATIENCE, limit=PAGE_SIZE, **self._arguments
        ):
            items += map(self._parse, page)
            count += 1
            self.pages = max(self.pages, count)
            if not _unsettled(served):
                return []  # All of its callers have given up.
        self.pages = count
        return items


@asynccontextmanager
async def in_time() -> AsyncIterator[None]:
    """A question is better answered from its own channel than kept waiting."""
    try:
        async with asyncio.timeout(TIMEOUT):
            yield
    except TimeoutError:
        raise SlackError("a check of permissions", "request_timeout") from None


def can_ask_each(api: SlackApi, method: str, keys: Collection[str]) -> bool:
    """Whether these are few enough for a request each, with room left for looking up names."""
    room = api.tier(method).has_room(len(keys) + _MOST_ONE_BY_ONE)
    return room and len(keys) <= _MOST_ONE_BY_ONE


async def look_up_each(
    api: SlackApi, method: str, keys: Collection[str], fetch: Callable[[str], Awaitable[T]]
) -> list[T]:
    """Those of `keys` that Slack knows."""
    with api.tier(method).owing(len(keys)):
        found = await together(unless_refused(fetch(key)) for key in keys)
    return [each for each in found if each is not None]


async def unless_refused(request: Awaitable[T]) -> T | None:
    """None if Slack does not know, or will not say. An outage is still an error."""
    try:
        return await request
    except SlackError as error:
        if not error.is_hidden:
            raise
        return None


async def together(requests: Iterable[Awaitable[T]]) -> list[T]:
    """Like `asyncio.gather`, but one failure stops the rest."""
    tasks = [asyncio.ensure_future(request) for request in requests]
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()


def _unsettled(results: Iterable[asyncio.Future[T]]) -> list[asyncio.Future[T]]:
    return [result for result in results if not result.done()]
