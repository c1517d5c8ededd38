"""What the commands share in reading their arguments and standard input."""

import sys
from collections.abc import AsyncIterator, Sequence
from functools import cache
from typing import NamedTuple

from adapters.posts import CONVERSATION_ID
from adapters.terminal.piped import lines_of
from bot.cli.running import tell
from bot.commands.command import Refusal
from bot.ingest.conversion import storable
from bot.output.wording import listed
from bot.runtime.services import Services
from memory.scope import Scope
from storage import conversations
from storage.conversations import Address, Conversation
from storage.database import Sql

# The home of a scope that is a whole server. Nothing is ever stored in it.
_NO_CHANNEL = Address("terminal:", visibility="direct")
_SEE_CHANNELS = "`backscroll channels` lists the stored ones."


def conversation_id(sql: Sql, channel: str) -> str:
    """From an ID, or from a name that only one stored channel has."""
    channel = storable(channel.strip())
    if CONVERSATION_ID.fullmatch(channel):
        return channel
    name = channel.removeprefix("#").casefold()
    named = [it.id for it in conversations.in_use(sql) if name and it.name.casefold() == name]
    if len(named) > 1:
        raise Refusal(f"Several channels are called {channel}: {listed(named)}. Give the ID.")
    if not named:
        raise Refusal(
            "--channel should be a channel's name, or discord:GUILD:CHANNEL, slack:TEAM:CHANNEL "
            f"or terminal:NAME. {_SEE_CHANNELS}"
        )
    return named[0]


def stored_conversation(sql: Sql, channel: str) -> Conversation:
    conversation = conversations.find(sql, conversation_id(sql, channel))
    if conversation is None:
        raise Refusal(f"Nothing is stored for {channel}. {_SEE_CHANNELS}")
    return conversation


class ScopeOptions(NamedTuple):
    """The values of `--channel` and `--server`."""

    channels: Sequence[str]
    servers: Sequence[str]

    async def scope(self, services: Services) -> Scope:
        """Call it for each question, as a running bot may add, erase and hide meanwhile."""
        if not (self.channels or self.servers):
            raise Refusal(f"Say where to look, with --channel or --server. {_SEE_CHANNELS}")
        found = await services.database.read(self._conversations)
        # No bot may be running to apply retention, or to finish an erasure.
        if due := [it for it in found if it.retention_days or it.erasing]:
            for conversation in due:
                await services.forgetting.expire(conversation)
            found = await services.database.read(self._conversations)
        if not self.channels:
            home = await services.database.read(conversations.find, _NO_CHANNEL.id)
            found.insert(0, home or await services.database.write(conversations.enter, _NO_CHANNEL))
        home, *others = found
        return Scope(home, {other.key: other for other in others if other.key != home.key})

    def _conversations(self, sql: Sql) -> list[Conversation]:
        found = [stored_conversation(sql, channel) for channel in self.channels]
        for server in self.servers:
            found += _channels_of(sql, storable(server.strip()))
        return found


def _channels_of(sql: Sql, server: str) -> list[Conversation]:
    chosen = [it for it in conversations.sources_in(sql, [server]) if it.visibility != "private"]
    if unknown := [it.id for it in chosen if it.visibility is None]:
        _tell_once(
            f"--server includes {listed(unknown)}, which may be private: nothing stored says. "
            "To choose, use --channel."
        )
    if not chosen:
        raise Refusal(
            f"No public channel is stored for {server}. Write --server as "
            f"discord:GUILD or slack:TEAM, the start of its channels' IDs. {_SEE_CHANNELS}"
        )
    return chosen


@cache
def _tell_once(text: str) -> None:
    """The scope is made again for each question."""
    tell(text)


async def texts(words: Sequence[str] | None) -> AsyncIterator[str]:
    """The words as one text, or else each line of standard input as it comes."""
    if words:
        yield storable(" ".join(words))
        return
    async for line in lines_of(sys.stdin):
        if text := line.strip():
            yield storable(text)
