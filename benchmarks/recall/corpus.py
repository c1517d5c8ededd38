"""Puts chats into a real database, as the importer would."""

from collections import defaultdict
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.recall.datasets import Chat, Line
from memory.recall import Recall
from memory.scope import Scope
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


async def store(
    database: Database, name: str, lines: Iterable[Line], server: str | None = None
) -> Conversation:
    address = Address(f"slack:{server}:{name}", name) if server else Address(f"terminal:{name}")
    new_messages = map(_new_message, lines)
    while batch := list(islice(new_messages, 5000)):
        await database.write(appending.append_history, address, batch)
    return await database.write(conversations.enter, address)


async def store_chats(database: Database, chats: Iterable[Chat]) -> list[StoredChat]:
    return [(await store(database, chat.name, chat.lines), chat) for chat in chats]


async def store_scope(database: Database, chat: Chat) -> Scope:
    """A chat of many channels is a server, which is asked about in a DM."""
    channels = defaultdict(list)
    for line in chat.lines:
        channels[line.channel].append(line)
    home = await store(database, chat.name, channels.pop("", ()))
    others = [await store(database, name, lines, chat.name) for name, lines in channels.items()]
    return Scope(home, {it.key: it for it in others})


def _new_message(line: Line) -> NewMessage:
    time, kind = clock.from_datetime(line.time), "bot" if line.role == "bot" else "person"
    new = NewMessage(line.id, time, line.author, line.author, kind, line.text)
    return new._replace(addressed=line.role != "overheard")
