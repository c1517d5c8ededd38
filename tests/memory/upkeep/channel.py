"""A conversation on a real database, with upkeep and a scripted model."""

import inspect
import json
import re
from contextlib import asynccontextmanager
from itertools import count

import pytest

from memory.context import Quote
from memory.erasure.forgetting import Forgetting
from memory.facts import known_facts
from memory.leases import Leases
from memory.manager import MemoryManager
from memory.prompts.prompt import build_prompt
from memory.recall import Recall
from memory.scope import Scope
from memory.tokens import count_tokens
from memory.types import find_type
from memory.upkeep import Upkeep
from storage import clock, conversations
from storage.conversations import Address
from storage.messages import appending, log
from storage.messages.appending import NewMessage
from storage.messages.erasing import Selection
from storage.messages.message import START, Message

FIRST_TIME = clock.now() - 400 * clock.DAY
RELATIONS = "leads|runs on|live in|moved to|love|work at|work on|do not love|code is"
ATTRIBUTES = {"live in": "home", "moved to": "home", "work at": "employer"}
_names = count()

# For what does not depend on the database.
one_engine = pytest.mark.parametrize("location", ["sqlite"], indirect=True)


def codes(text):
    """Words such as k17, which the scripted summaries keep."""
    return list(dict.fromkeys(re.findall(r"\bk\d+\b", text)))


def faithful(prompt, schema):
    """Summarizes to the codes, and extracts the sentences of one simple shape."""
    if schema is None:
        return " ".join(["Talk of", *codes(prompt)])
    new_lines = prompt.partition("\nNew lines:")[2]
    facts = [
        {
            "subject": subject,
            "relation": relation,
            "object": target,
            "attribute": ATTRIBUTES.get(relation, ""),
            "quote": f"{relation} {target}",
            "lines": [int(number)],
        }
        for number, said in re.findall(r"^(\d+)\. [^:]+: (.*)$", new_lines, re.MULTILINE)
        for subject, relation, target in re.findall(rf"(\w+) ({RELATIONS}) (\w+)\b(?!\?)", said)
    ]
    return json.dumps({"facts": facts})


class ScriptedModel:
    """Also checks that every prompt fits its window."""

    def __init__(self, script=faithful, context_tokens=4096):
        self.script = script
        self.context_tokens = context_tokens
        self.prompts = []
        self.overflows = 0

    async def complete(self, turns, max_tokens, schema=None):
        size = sum(count_tokens(turn.text) + 4 for turn in turns)
        self.overflows += size + max_tokens > self.context_tokens
        self.prompts.append("\n".join(turn.text for turn in turns))
        answer = self.script(turns[-1].text, schema)
        return await answer if inspect.isawaitable(answer) else answer


class Channel:
    def __init__(self, database, model):
        self.database = database
        self.model = model
        self.address = Address(f"slack:T{next(_names)}:C")
        self.recall = Recall(database)
        self.manager = MemoryManager(database, self.recall, find_type("auto"))
        self.upkeep = self.new_process()
        self.time = FIRST_TIME
        self._ids = count()

    def new_process(self):
        async def model_for(conversation):
            return self.model

        def choice_of(conversation):
            return self.manager.choice(conversation).within(self.model.context_tokens)

        return Upkeep(self.database, Leases(self.database), choice_of, model_for)

    async def conversation(self):
        return await self.database.read(conversations.find, self.address.id)

    async def choose(self, name, size=None):
        entered = await self.database.write(conversations.enter, self.address)
        await self.database.write(conversations.choose_type, entered.key, name, size)

    def new(self, text, by="Ada", time=None, **fields):
        self.time += clock.MINUTE
        fields = {"kind": "person", "author_id": by.lower(), "author": by, **fields}
        return NewMessage(id=str(next(self._ids)), time=time or self.time, text=text, **fields)

    async def add(self, *new_messages):
        await self.database.write(appending.append_history, self.address, new_messages)
        return new_messages

    async def overhear(self, texts):
        return await self.add(*map(self.new, texts))

    async def say(self, text, by="Ada", reply="Noted.", settle=True, **fields):
        """One exchange with the bot."""
        question = self.new(text, by, addressed=True, **fields)
        answer = self.new(
            reply, "Bot", question.time + 1, kind="bot", addressed=True, reply_to=question.id
        )
        await self.add(question, answer)
        key = (await self.conversation()).key
        await self.database.write(conversations.mark_asked, key, question.time)
        if settle:
            await self.settle()
        return question

    async def settle(self):
        self.upkeep.wake(await self.conversation())
        await self.upkeep.drain()
        assert not self.model.overflows

    async def skip_the_wait(self):
        await self.database.write(lambda sql: sql.run("UPDATE leases SET expires = 0"))
        await self.upkeep.drain()

    async def erase(self, *new_messages):
        selection = Selection(ids=[new.id for new in new_messages])
        return await Forgetting(self.database).erase(self.address, selection)

    async def edit(self, new, text):
        await Forgetting(self.database).edit(await self.conversation(), new._replace(text=text))

    def question(self, text, by):
        time = self.time + clock.SECOND
        return Message(
            1, "q", time, by.lower(), by, by, "person", text, "", None, None, True, None, None
        )

    async def gather(self, text="well?", by="Ada", room=3000):
        return await self.manager.gather(
            Scope(await self.conversation()), self.question(text, by), room
        )

    async def prompt(self, text="well?", by="Ada"):
        question = Quote(self.question(text, by), text)
        return build_prompt(await self.gather(text, by), question, None).as_text()

    async def summary(self):
        return "\n".join(part.text for part in (await self.gather()).summary)

    async def facts(self):
        return [str(fact) for fact in await known_facts(self.database, await self.conversation())]

    async def owed(self):
        conversation = await self.conversation()
        return await self.upkeep.owed(conversation, self.manager.choice(conversation))

    async def messages(self):
        conversation = await self.conversation()
        return await self.database.read(log.following, conversation, START, 100_000)


@asynccontextmanager
async def opened(database, name="auto", size=None, model=None):
    channel = Channel(database, model or ScriptedModel())
    await channel.choose(name, size)
    try:
        yield channel
    finally:
        await channel.upkeep.close()
        await channel.recall.close()


def filler(count, words=12):
    return [f"line {number} " + "about the weather " * (words // 3) for number in range(count)]
