from itertools import count

import pytest

from memory.context import Context, Quote
from memory.erasure.forgetting import Forgetting
from memory.erasure.recording import sources_of
from storage import clock, conversations
from storage.conversations import Address
from storage.messages import appending, log, replies, reports
from storage.messages.appending import NewMessage
from storage.messages.erasing import Selection
from storage.messages.message import START
from storage.messages.replies import NewReply
from storage.messages.reports import Report

REPORT = Report("auto", "chat", "A prompt", [], [], 1, 2, 0.5)


class Channel:
    """Messages and replies go straight into the database, with no platform or model."""

    def __init__(self, database, name, numbers):
        self.database, self.forgetting = database, Forgetting(database)
        self.address, self._numbers = Address(f"discord:1:{name}"), numbers
        self._start = clock.now() - clock.MINUTE

    def new(self, text, by="ada", days_ago=0, kind="person", **details):
        number = next(self._numbers)
        time = self._start - days_ago * clock.DAY + 10 * number
        return NewMessage(str(number), time, by, by.title(), kind, text, **details)

    async def conversation(self):
        return await self.database.write(conversations.enter, self.address)

    async def add(self, new_messages):
        await self.database.write(appending.append_history, self.address, new_messages)

    async def say(self, text, **details):
        await self.add([new := self.new(text, **details)])
        return await self.message(new.id)

    async def message(self, message_id):
        (found,) = await self.database.read(log.by_ids, await self.conversation(), [message_id])
        return found

    async def new_reply(self, text, shown=(), question="and?", context=None, **details):
        asked = await self.say(question, **{"by": "bo", "addressed": True, **details})
        quotes = [Quote(message, message.content) for message in shown]
        context = context or Context()
        taken, leads = sources_of(text, asked, quotes, context)
        reply = self.new(text, by="bot", kind="bot", reply_to=asked.id, addressed=True)
        keys = {message.conversation for message in (asked, *shown)}
        epochs = {key: (await self.database.read(conversations.get, key)).epoch for key in keys}
        derived = [span for item in context.summary for span in item.spans]
        reply, sources = reply._replace(time=asked.time + 1), {asked.key, *taken}
        return NewReply(reply, REPORT, [asked, *shown], epochs, sources, (), derived, leads)

    async def store(self, new_reply):
        return await self.database.write(replies.store, (await self.conversation()).key, new_reply)

    async def answer(self, *arguments, **details):
        new_reply = await self.new_reply(*arguments, **details)
        assert await self.store(new_reply)
        return await self.message(new_reply.reply.id)

    async def delete(self, *messages):
        return await self.forgetting.erase(self.address, Selection(ids=[m.id for m in messages]))

    async def stored(self, kind=None):
        found = await self.database.read(log.following, await self.conversation(), START, 10**6)
        return [message.content for message in found if kind in (None, message.kind)]

    async def report(self):
        return await self.database.read(reports.last, await self.conversation())

    async def rows(self, table):
        return await self.database.read(lambda sql: sql.rows(f"SELECT * FROM {table}"))


@pytest.fixture
def numbers():
    return count(1)


@pytest.fixture
def here(database, numbers):
    return Channel(database, "here", numbers)


@pytest.fixture
def there(database, numbers):
    return Channel(database, "there", numbers)
