"""Puts chats into a real database, as the importer would."""

from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.recall.datasets import Chat, Line
from memory.recall import Recall
from storage import clock, conversations
from storage.conversations import Address, Conversation
from storage.database import Database
from storage.database.connect import open_database
from storage.messages import appending
from storage.messages.appending import NewMessage

StoredChat = tuple[Conversation, Chat]


@asynccontextmanager
async def opened(location: str | None = None) -> AsyncIterator[tuple[Database, Recall]]:
    """The database at `location`, or else a temporary SQLite file."""
    with TemporaryDirectory() as folder:
        database = await open_database(location or str(Path(folder, "recall.db")))
        recall = Recall(database)
        try:
            yield database, recall
        finally:
            await recall.close()
            await database.close()


async def store(database: Database, name: str, lines: Iterable[Line]) -> Conversation:
    address = Address(f"terminal:{name}")
    new_messages = (
        NewMessage(it.id, clock.from_datetime(it.time), it.author, it.author, "person", it.text)
        for it in lines
    )
    while batch := list(islice(new_messages, 5000)):
        await database.write(appending.append_history, address, batch)
    return await database.write(conversations.enter, address)


async def store_chats(database: Database, chats: Iterable[Chat]) -> list[StoredChat]:
    return [(await store(database, chat.name, chat.lines), chat) for chat in chats]
