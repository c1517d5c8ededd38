"""A conversation as JSON Lines, which `backscroll import` reads back."""

import asyncio
from collections.abc import AsyncGenerator, Sequence

from adapters.exports.backscroll import to_line
from adapters.exports.records import Record
from bot.drafts import post_of
from storage import log
from storage.conversations import Conversation
from storage.database import Database
from storage.log import Message

PAGE = 2_000


async def export_pages(
    database: Database, conversation: Conversation, author_id: str | None = None
) -> AsyncGenerator[bytes]:
    """Oldest first. With `author_id`, that person's messages alone."""
    position = log.START
    while page := await database.read(log.following, conversation, position, PAGE):
        position = page[-1].position
        wanted = [message for message in page if author_id in (None, message.author_id)]
        yield await asyncio.to_thread(_lines, conversation, wanted)


def _lines(conversation: Conversation, messages: Sequence[Message]) -> bytes:
    records = (Record(post_of(conversation, m), m.attached, m.kind == "note") for m in messages)
    return "".join(f"{to_line(record)}\n" for record in records).encode()
