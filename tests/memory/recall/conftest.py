from datetime import UTC, datetime
from itertools import count, cycle

import pytest

from memory.erasure import policy
from memory.recall import Query, Recall
from memory.scope import Scope
from storage import clock, conversations
from storage.conversations import Address
from storage.database.connect import open_database
from storage.messages import appending, erasing
from storage.messages.appending import NewMessage

START = clock.from_datetime(datetime(2024, 3, 1, 9, tzinfo=UTC))
CHATTER = [
    "the build is green again after the retry",
    "anyone up for a walk around the park later",
    "pushed a small refactor of the settings page",
    "it has been raining here all morning",
    "I finally watched that documentary about volcanoes",
    "the printer on the second floor is jammed",
    "my keyboard makes a weird clicking noise",
]


class Room:
    """A conversation with a clock of its own, that a test talks in."""

    def __init__(self, database, recall, name="room"):
        self.database, self.recall = database, recall
        self.address = Address(f"terminal:{name}")
        self.now = START
        self._ids, self._chatter = count(1), cycle(CHATTER)
        self._unsaid = []

    def say(self, author, text, *, after=clock.MINUTE, kind="person", **details):
        self.now += after
        new = NewMessage(f"m{next(self._ids)}", self.now, author.lower(), author, kind, text)
        self._unsaid.append(new._replace(**details))
        return new.id

    def chatter(self, lines=30, **details):
        for number in range(lines):
            author = ("Cy", "Dee", "Eve")[number % 3]
            self.say(author, f"{next(self._chatter)} ({len(self._unsaid)})", **details)

    def next_day(self):
        self.now += clock.DAY

    async def stored(self):
        new_messages, self._unsaid = self._unsaid, []
        await self.database.write(appending.append_history, self.address, new_messages)
        return await self.database.read(conversations.find, self.address.id)

    async def erase(self, *ids):
        key = (await self.stored()).key
        await self.database.write(policy.erase, key, erasing.Selection(ids=ids))

    async def search(self, text, limit=10, recall=None, **details):
        query = Query(text, now=self.now, **details)
        return await (recall or self.recall).search(Scope(await self.stored()), query, limit)

    async def found(self, text, limit=10, **details):
        return [hit.message.id for hit in await self.search(text, limit, **details)]

    async def filled(self, text, tokens, **details):
        query = Query(text, now=self.now, **details)
        quotes = await self.recall.fill(Scope(await self.stored()), query, tokens)
        return [quote.message.id for quote in quotes]


@pytest.fixture
async def room(tmp_path):
    """On SQLite alone, for tests of ranking, which never sees the engine."""
    database = await open_database(str(tmp_path / "room.db"))
    yield Room(database, Recall(database))
    await database.close()


@pytest.fixture
def stored_room(database):
    return Room(database, Recall(database))
