"""A conversation as JSON Lines, which `backscroll import` reads back."""

import asyncio
from collections.abc import AsyncGenerator, Sequence

from adapters.exports.backscroll import to_line
from adapters.exports.records import ExportedMessage
from bot.ingest.conversion import post_of
from memory.scope import Scope
from memory.search.reader import MessageReader
from storage.messages.message import Message


async def export_pages(
    reader: MessageReader, scope: Scope, author_id: str | None = None
) -> AsyncGenerator[bytes]:
    """Oldest first. With `author_id`, that person's messages alone."""
    # One message is held back, as its line has to say whether another follows.
    last: list[Message] = []
    async for page in reader.pages(scope):
        wanted = [*last, *(message for message in page if author_id in (None, message.author_id))]
        last = wanted[-1:]
        yield await asyncio.to_thread(_lines, scope, wanted[:-1], more=True)
    yield _lines(scope, last, more=False)


def _lines(scope: Scope, messages: Sequence[Message], *, more: bool) -> bytes:
    return "".join(f"{to_line(_exported(scope, it), more=more)}\n" for it in messages).encode()


def _exported(scope: Scope, message: Message) -> ExportedMessage:
    # Keys mean nothing in another database, so the conversations are named by their IDs.
    drew_on = sorted(scope[key].id for key in message.conversations - {message.conversation})
    post = post_of(scope[message.conversation], message)
    return ExportedMessage(post, message.attached, message.kind == "note", tuple(drew_on))
