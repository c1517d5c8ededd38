"""Which conversation a Discord channel or thread belongs to, and the way back."""

from collections import OrderedDict

import discord

from adapters.discord.errors import explained
from adapters.posts import Place

_FETCHED_PLACES_KEPT = 10_000


def conversation_id(guild_id: int | None, channel_id: int) -> str:
    return f"discord:{guild_id or '@me'}:{channel_id}"


def parse_conversation(conversation: str) -> tuple[int | None, int]:
    """The guild's ID, None for a DM, and the channel's."""
    _, guild, channel = conversation.split(":")
    return None if guild == "@me" else int(guild), int(channel)


def place_of(channel: discord.abc.GuildChannel | discord.Thread) -> Place:
    own = conversation_id(channel.guild.id, channel.id)
    if not isinstance(channel, discord.Thread):
        return Place(own, channel.name)
    parent = conversation_id(channel.guild.id, channel.parent_id)
    if channel.is_private():
        return Place(own, channel.name, parent=parent)
    return Place(parent, channel.parent.name if channel.parent else "", thread=str(channel.id))


class Places:
    def __init__(self, client: discord.Client) -> None:
        self._client = client
        self._fetched: OrderedDict[int, Place] = OrderedDict()

    async def locate(self, guild_id: int | None, channel_id: int) -> Place:
        """Asks Discord about what it has not told the bot of, such as an archived thread."""
        if guild_id is None:
            return Place(conversation_id(None, channel_id), direct=True)
        guild = self._client.get_guild(guild_id)
        if channel := guild and guild.get_channel_or_thread(channel_id):
            return place_of(channel)
        if place := self._fetched.get(channel_id):
            return place
        with explained("look up a thread"):
            fetched = await self._client.fetch_channel(channel_id)
        assert not isinstance(fetched, discord.abc.PrivateChannel)
        place = self._fetched[channel_id] = place_of(fetched)
        if len(self._fetched) > _FETCHED_PLACES_KEPT:
            self._fetched.popitem(last=False)
        return place

    async def whole_conversation(self, conversation: str) -> Place:
        return await self.locate(*parse_conversation(conversation))

    def messages(self, conversation: str, thread: str | None = None) -> discord.PartialMessageable:
        """Where to read and send, without a request or the cache."""
        guild_id, channel_id = parse_conversation(conversation)
        return self._client.get_partial_messageable(int(thread or channel_id), guild_id=guild_id)

    def guild_channel(self, place: Place) -> discord.abc.GuildChannel | None:
        """The channel whose permissions apply here: a thread's is its parent."""
        guild_id, channel_id = parse_conversation(place.parent or place.conversation)
        guild = self._client.get_guild(guild_id) if guild_id else None
        return guild.get_channel(channel_id) if guild else None
