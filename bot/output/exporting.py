"""A conversation as JSON Lines, which `backscroll import` reads back."""

import asyncio
from collections.abc import AsyncGenerator, Sequence

from adapters.exports.backscroll import to_line
from adapters.exports.records import ExportedMessage
from bot.ingest.conversion import post_of
from memory.scope import Scope
from memory.search.reader import MessageReader
from storage.conversations import Conversation
from storage.messages.message import Message


async def export_pages(
    reader: MessageReader, scope: Scope, author_id: str | None = None
) -> AsyncGenerator[bytes]:
    """Oldest first. With `author_id`, that person's messages alone."""
    async for page in reader.pages(scope):
        wanted = [message for message in page if author_id in (None, message.author_id)]
        yield await asyncio.to_thread(_lines, scope.home, wanted)


def _lines(conversation: Conversation, messages: Sequence[Message]) -> bytes:
    records = (
        ExportedMessage(post_of(conversation, m), m.attached, m.kind == "note") for m in messages
    )
    return "".join(f"{to_line(record)}\n" for record in records).encode()
