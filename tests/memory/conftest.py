from datetime import UTC, datetime
from itertools import count

import pytest

from memory.context import Quote
from memory.manager import MemoryManager
from memory.prompts.prompt import build_prompt
from memory.recall import Recall
from memory.scope import Scope
from memory.search.reader import MessageReader
from memory.types import auto
from storage import clock, conversations
from storage.conversations import Address
from storage.messages import appending
from storage.messages.appending import NewMessage


class Server:
    """Channels that share a clock, which starts on Monday 4 March 2024 at 09:00 UTC."""

    def __init__(self, database):
        self.database, self.recall = database, Recall(database)
        self.reader = MessageReader(database, self.recall)
        self.memory = MemoryManager(database, self.recall, auto.TYPE)
        self.now = clock.from_datetime(datetime(2024, 3, 4, 9, tzinfo=UTC))
        self._ids, self._unsaid = count(1), {}

    def say(self, author, text, where="general", *, kind="person", after=clock.MINUTE, **details):
        self.now += after
        new = NewMessage(str(next(self._ids)), self.now, author.lower(), author, kind, text)
        self._unsaid.setdefault(where, []).append(new._replace(**details))
        return new.id

    async def channel(self, name, *, listening=True):
        address = Address(f"discord:1:{name}", name)
        await self.database.write(appending.append_history, address, self._unsaid.pop(name, []))
        key = (await self.database.write(conversations.enter, address)).key
        return await self.database.write(
            conversations.configure, key, "listening_since", int(listening)
        )

    async def scope(self, *others, listening=True, **details):
        """Of #general and the others named. Everything that was said is stored first."""
        for name in list(self._unsaid):
            await self.channel(name)
        found = [await self.channel(name) for name in others]
        home = await self.channel("general", listening=listening)
        return Scope(home, {it.key: it for it in found}, **details)

    async def ask(self, text, scope=None, *, room=30_000, thread=None, reply_to=None, **details):
        """The context and the text of the prompt."""
        scope = scope or await self.scope()
        new = NewMessage("asked", self.now + clock.MINUTE, "ada", "Ada", "person", text)
        new = new._replace(thread=thread, reply_to=reply_to)
        (question,) = await self.database.read(appending.unstored, scope.home, [new])
        context = await self.memory.gather(scope, question, room, **details)
        return context, build_prompt(context, Quote(question, text), None).as_text()


@pytest.fixture
async def server(database):
    server = Server(database)
    yield server
    await server.recall.close()
