"""Backscroll's memory on a scratch database, without a platform."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.recall.datasets import Line, read_chats
from memory.context import Context
from memory.leases import Leases
from memory.manager import MemoryManager
from memory.model import BackgroundModel
from memory.recall import Recall
from memory.scope import Scope
from memory.types import find_type
from memory.types.base import Choice
from memory.upkeep import Upkeep
from storage import clock, conversations
from storage.conversations import Address, Conversation
from storage.database import Database
from storage.database.connect import open_database
from storage.messages import appending, log
from storage.messages.appending import NewMessage
from storage.messages.message import END

TYPES = ("summary", "summary-buffer", "entity", "graph")
ADDRESS = Address("terminal:benchmark")
ROOM = 3000


def first_conversation(path: Path) -> list[Line]:
    """`path` is `locomo*.json`, or the folder that holds it."""
    folder = path if path.is_dir() else path.parent
    return next(chat for chat in read_chats(folder) if chat.dataset == "LoCoMo").lines


class Rig:
    def __init__(self, database: Database, type_name: str, model: BackgroundModel) -> None:
        self.database = database
        self.model = model
        self.manager = MemoryManager(database, Recall(database), find_type(type_name))
        self.upkeep = Upkeep(database, Leases(database), self._choice_of, self._model_for)

    def _choice_of(self, conversation: Conversation) -> Choice:
        return self.manager.choice(conversation).within(self.model.context_tokens)

    async def _model_for(self, conversation: Conversation) -> BackgroundModel:
        return self.model

    async def conversation(self) -> Conversation:
        return await self.database.read(conversations.find, ADDRESS.id)

    async def add(self, new_messages: Sequence[NewMessage]) -> None:
        await self.database.write(appending.append_history, ADDRESS, new_messages)

    async def gather(self) -> Context:
        """For the latest message."""
        conversation = await self.conversation()
        (question,) = await self.database.read(log.preceding, conversation, END, 1)
        return await self.manager.gather(Scope(conversation), question, ROOM)

    async def keep_up(self) -> None:
        conversation = await self.conversation()
        await self.database.write(conversations.mark_asked, conversation.key, clock.now())
        self.upkeep.wake(conversation)
        await self.upkeep.drain()


@asynccontextmanager
async def rig_for(type_name: str, model: BackgroundModel) -> AsyncIterator[Rig]:
    with TemporaryDirectory() as folder:
        database = await open_database(f"{folder}/benchmark.db")
        try:
            yield Rig(database, type_name, model)
        finally:
            await database.close()
