"""The one way that prompts, commands and the command line get stored messages."""

from collections.abc import AsyncGenerator

from memory.recall import Hit, Query, Recall
from memory.scope import Scope
from storage.database import Database
from storage.messages import log
from storage.messages.message import END, START, Position, StoredMessage

PAGE = 2_000


class MessageReader:
    def __init__(self, database: Database, recall: Recall) -> None:
        self._read = database.read
        self._recall = recall

    async def search(self, scope: Scope, query: Query, limit: int) -> list[Hit]:
        return await self._recall.search(scope, query, limit)

    async def by_ids(self, scope: Scope, ids: list[str]) -> list[StoredMessage]:
        return await self._read(log.by_ids, scope.home, ids)

    async def latest(self, scope: Scope, limit: int, before: Position = END) -> list[StoredMessage]:
        """Those of the home conversation, newest first."""
        return await self._read(log.preceding, scope.home, before, limit)

    async def since(self, scope: Scope, time: int, limit: int) -> list[StoredMessage]:
        """The latest of the home conversation, oldest first."""
        return await self._read(log.latest_since, scope.home, time, limit)

    async def last_spoke(self, scope: Scope, author_id: str) -> int | None:
        return await self._read(log.last_spoke, scope.home, author_id)

    async def pages(self, scope: Scope) -> AsyncGenerator[list[StoredMessage]]:
        """All of the home conversation, oldest first."""
        position = START
        while page := await self._read(log.following, scope.home, position, PAGE):
            position = page[-1].position
            yield page
