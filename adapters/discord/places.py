"""Which conversation a Discord channel or thread belongs to, and the way back."""

from dataclasses import replace

import discord
from cachetools import LRUCache

from adapters.discord.errors import SERVER_OFFLINE, explained
from adapters.discord.permissions import can_read, is_hidden
from adapters.outages import retried
from adapters.platform import PlatformError
from adapters.posts import Place, Visibility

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
        if is_hidden(channel):
            return Place(own, visibility="private")
        topic = getattr(channel, "topic", None) or ""
        return Place(own, channel.name, topic=topic, visibility=_visibility(channel))
    parent = conversation_id(channel.guild.id, channel.parent_id)
    if channel.is_private():
        return Place(own, channel.name, parent=parent, topic="", visibility="direct")
    whole = place_of(channel.parent) if channel.parent else Place(parent)
    return replace(whole, thread=str(channel.id))


def _visibility(channel: discord.abc.GuildChannel) -> Visibility:
    """Public in Discord's own sense: it takes no role to read the channel."""
    return "public" if can_read(channel, channel.guild.default_role) else "private"


def holds_messages(channel: discord.abc.GuildChannel) -> bool:
    return not isinstance(channel, discord.CategoryChannel)


class Places:
    def __init__(self, client: discord.Client) -> None:
        self._client = client
        self._fetched: LRUCache[int, discord.abc.GuildChannel | discord.Thread] = LRUCache(
            _FETCHED_PLACES_KEPT
        )

    async def locate(self, guild_id: int | None, channel_id: int) -> Place:
        """Asks Discord about what it has not told the bot of, such as an archived thread."""
        if guild_id is None:
            return Place(
                conversation_id(None, channel_id), direct=True, topic="", visibility="direct"
            )
        channel = self.known(guild_id, channel_id)
        if channel is None:
            channel = self._fetched[channel_id] = await retried(lambda: self._fetch(channel_id))
        return place_of(channel)

    def known(
        self, guild_id: int, channel_id: int
    ) -> discord.abc.GuildChannel | discord.Thread | None:
        guild = self._client.get_guild(guild_id)
        if channel := guild and guild.get_channel_or_thread(channel_id):
            return channel
        fetched = self._fetched.get(channel_id)
        # A new session replaces the server's object, and the old one is no longer kept current.
        return fetched if fetched and fetched.guild is guild else None

    def remember(self, thread: discord.Thread) -> None:
        """discord.py forgets a thread once it is archived."""
        self._fetched[thread.id] = thread

    def forget(self, thread_id: int) -> None:
        self._fetched.pop(thread_id, None)

    def public_channels(self, guild_id: int) -> list[Place]:
        guild = self._client.get_guild(guild_id)
        if guild is None or guild.unavailable:
            raise PlatformError(SERVER_OFFLINE, may_pass=True)
        heard = [
            each for each in guild.channels if holds_messages(each) and can_read(each, guild.me)
        ]
        places = map(place_of, sorted(heard, key=lambda channel: (channel.position, channel.id)))
        return [place for place in places if place.visibility == "public"]

    async def possible_conversations(self, guild_id: int | None, channel_id: int) -> list[str]:
        """The channel's conversation or, if Discord will not say, all that it could belong to."""
        try:
            return [(await self.locate(guild_id, channel_id)).conversation]
        except PlatformError:
            guild = self._client.get_guild(guild_id or 0)
            parents = (
                [parent.id for parent in (*guild.text_channels, *guild.forums)] if guild else []
            )
            return [conversation_id(guild_id, each) for each in (channel_id, *parents)]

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

    async def _fetch(self, channel_id: int) -> discord.abc.GuildChannel | discord.Thread:
        with explained("look up a thread"):
            channel = await self._client.fetch_channel(channel_id)
        assert not isinstance(channel, discord.abc.PrivateChannel)
        return channel
