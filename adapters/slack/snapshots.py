"""Reading Slack's present state for many questions at once, inside its rate limits."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Iterable
from contextlib import asynccontextmanager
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
        self, api: SlackApi, method: str, field: str, parse: Callable[[Any], T], **arguments: Any
    ) -> None:
        self._api = api
        self._method, self._field, self._arguments = method, field, arguments
        self._parse = parse
        self._pages = 1
        self._waiting: list[asyncio.Future[list[T]]] = []
        self._reader: asyncio.Task[None] | None = None

    @property
    def is_cheap(self) -> bool:
        """Whether it is likely to take one request and no wait."""
        return self._pages == 1 and not self._api.tier(self._method).spacing()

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
            spacing = self._api.tier(self._method).spacing(self._pages)
            await asyncio.sleep(min(spacing, _LONGEST_SPACING))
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

    async def _read_pages(self, served: Collection[asyncio.Future[list[T]]]) -> list[T]:
        items: list[T] = []
        count = 0
        async for page in self._api.pages(
            self._method, self._field, patience=PATIENCE, limit=PAGE_SIZE, **self._arguments
        ):
            items += map(self._parse, page)
            count += 1
            self._pages = max(self._pages, count)
            if not _unsettled(served):
                return []  # All of its callers have given up.
        self._pages = count
        return items


@asynccontextmanager
async def in_time() -> AsyncIterator[None]:
    """A question is better answered from its own channel than kept waiting."""
    try:
        async with asyncio.timeout(TIMEOUT):
            yield
    except TimeoutError:
        raise SlackError("a check of permissions", "request_timeout") from None


async def look_up_each(
    api: SlackApi,
    keys: Collection[str],
    method: str,
    fetch: Callable[[str], Awaitable[T]],
    listing: Listing[T],
) -> list[T]:
    """At least those of `keys` that Slack knows, by `method` or by the list, whichever is less."""
    few = 1 if listing.is_cheap else _MOST_ONE_BY_ONE
    tier = api.tier(method)
    # Some room is left for other work, such as looking up names.
    if len(keys) > few or not tier.has_room(len(keys) + _MOST_ONE_BY_ONE):
        return await listing.read()
    tier.owed += len(keys)
    try:
        found = await together(unless_refused(fetch(key)) for key in keys)
    finally:
        tier.owed -= len(keys)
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
