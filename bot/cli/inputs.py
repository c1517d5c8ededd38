"""What the commands share in reading their arguments and standard input."""

import sys
from collections.abc import AsyncIterator, Sequence

from adapters.posts import CONVERSATION_ID
from adapters.terminal.piped import lines_of
from bot.commands.command import Refusal
from bot.ingest.conversion import storable
from storage import conversations
from storage.conversations import Conversation
from storage.database import Database


def checked_id(channel: str) -> str:
    if not CONVERSATION_ID.fullmatch(channel):
        raise Refusal(
            "--channel should be discord:GUILD:CHANNEL, slack:TEAM:CHANNEL or terminal:NAME. "
            "`backscroll channels` lists the stored ones."
        )
    return storable(channel)


async def stored_conversation(database: Database, channel: str) -> Conversation:
    conversation = await database.read(conversations.find, checked_id(channel))
    if conversation is None:
        raise Refusal(f"Nothing is stored for {channel}. `backscroll channels` lists what is.")
    return conversation


async def texts(words: Sequence[str] | None) -> AsyncIterator[str]:
    """The words as one text, or else each line of standard input as it comes."""
    if words:
        yield storable(" ".join(words))
        return
    async for line in lines_of(sys.stdin):
        if text := line.strip():
            yield storable(text)
