"""One connection to Discord, turning its events into calls on the listener."""

import asyncio
import logging
import sys
from collections.abc import Sequence
from typing import Any, cast

import discord

from adapters.commands import CommandSpec
from adapters.discord.access import Access
from adapters.discord.adjustments import bound_rate_limits
from adapters.discord.checks import has_message_content, invite_url
from adapters.discord.command_tree import command_tree, typed_line
from adapters.discord.confirmations import Confirmations
from adapters.discord.errors import NOT_A_MEMBER, SERVER_OFFLINE, explained, unless_absent
from adapters.discord.history import History
from adapters.discord.invocations import MessageInvocation, SlashInvocation
from adapters.discord.permissions import can_read
from adapters.discord.places import (
    Places,
    conversation_id,
    holds_messages,
    parse_conversation,
    place_of,
)
from adapters.discord.reading import PostReader
from adapters.discord.sending import ChannelSender, Replies
from adapters.platform import Listener, Platform, PlatformError
from adapters.posts import Author, Place, Post

logger = logging.getLogger(__name__)

_GUILD_RETURN_PAUSE_SECONDS = 1


class Client(discord.AutoShardedClient):
    """discord.py calls each `on_` method in a task of its own."""

    reader: PostReader
    history: History

    def __init__(
        self,
        platform: Platform,
        listener: Listener,
        commands: Sequence[CommandSpec],
        shard_ids: Sequence[int] | None,
        shard_count: int | None,
    ) -> None:
        self._wanted = discord.Intents(guilds=True, messages=True)
        super().__init__(
            intents=self._wanted,
            allowed_mentions=discord.AllowedMentions.none(),
            max_messages=None,
            guild_ready_timeout=0.05,
            max_ratelimit_timeout=60,
            shard_count=shard_count,
        )
        bound_rate_limits(self.http)
        self.shard_ids = list(shard_ids) if shard_ids else None
        self._platform = platform
        self._listener = listener
        self._commands = commands
        self._confirmations = Confirmations()
        self._ready_shards: set[int] = set()
        self._interrupted_shards: set[int] = set()
        self._guilds_returning = False
        self._guilds_before_break: dict[int, dict[int, discord.Guild]] = {}
        self.places = Places(self)
        self.access = Access(self, self.places, self._is_current)
        self.replies = Replies(
            self, len(shard_ids) / shard_count if shard_ids and shard_count else 1
        )

    async def setup_hook(self) -> None:
        """Runs after logging in, and before connecting to the gateway."""
        assert self.application and self.user
        # Asking for an intent that the application lacks gets the connection closed.
        sees_content = self._wanted.message_content = has_message_content(self.application)
        self.reader = PostReader(
            self.user.id, self._commands, self.places, sees_content=sees_content
        )
        self.history = History(self.places, self.reader)
        if self.shard_count is None:
            # Left to discord.py, this request would also replace a configured gateway URL.
            self.shard_count, _, _ = await self.http.get_bot_gateway()
        logger.info("Add the bot to a Discord server: %s", invite_url(self.application))
        if not self.shard_ids or 0 in self.shard_ids:
            self.dispatch("login", self.application.id)

    @property
    def connected(self) -> bool:
        shards = self.shards.values()
        return self._all_ready and not any(shard.is_closed() for shard in shards)

    @property
    def _all_ready(self) -> bool:
        return len(self._ready_shards) == len(self.shard_ids or range(self.shard_count))

    def serves(self, conversation: str) -> bool:
        guild_id, _ = parse_conversation(conversation)
        if guild_id is None:
            return 0 in self._ready_shards
        guild = self.get_guild(guild_id)
        return guild is not None and not guild.unavailable

    async def look_up_place(self, conversation: str) -> Place:
        guild_id, channel_id = parse_conversation(conversation)
        guild = self.get_guild(guild_id or 0)
        if guild_id and not (guild and self._is_current(guild)):
            raise PlatformError(SERVER_OFFLINE, may_pass=True)
        return await self.places.locate(guild_id, channel_id)

    async def look_up_person(self, conversation: str, user_id: int) -> Author | None:
        guild_id, _ = parse_conversation(conversation)
        guild = self.get_guild(guild_id or 0)
        with explained("look up a member"), unless_absent():
            if guild_id is None:
                return self.reader.author(await self.fetch_user(user_id), channel_id=0)
            if not (guild and self._is_current(guild)):
                guild = await self.fetch_guild(guild_id, with_counts=False)
            return self.reader.author(await guild.fetch_member(user_id), channel_id=0)
        return None

    def _is_current(self, guild: discord.Guild) -> bool:
        shard_id = guild.shard_id
        hearing = shard_id in self._ready_shards and shard_id not in self._interrupted_shards
        return hearing and not guild.unavailable and not self._is_left_over(guild)

    def _is_left_over(self, guild: discord.Guild) -> bool:
        """A new session lists even servers that are down. discord.py replaces each that it lists,
        but keeps the others from the last session."""
        return self._guilds_before_break.get(guild.shard_id, {}).get(guild.id) is guild

    async def was_removed_from(self, guild_id: int) -> bool:
        """The gateway must have left the server out, and the API must agree."""
        shard_id = (guild_id >> 22) % (self.shard_count or 1)
        guild = self.get_guild(guild_id)
        if shard_id not in self._ready_shards or not (guild is None or self._is_left_over(guild)):
            return False
        with explained("look up a server"):
            try:
                await self.http.get_guild(guild_id, with_counts=False)
            except (discord.NotFound, discord.Forbidden) as refusal:
                return refusal.code in NOT_A_MEMBER
        return False

    async def on_error(self, event: str, /, *args: Any, **kwargs: Any) -> None:
        if isinstance(error := sys.exception(), PlatformError):
            logger.warning("%s", error)
        else:
            logger.exception("Failed to handle Discord's %s", event)

    async def on_login(self, application_id: int) -> None:
        with explained("update the slash commands, so the earlier ones stay"):
            await self.http.bulk_upsert_global_commands(
                application_id, command_tree(self._commands)
            )

    async def on_shard_disconnect(self, shard_id: int) -> None:
        self._interrupted_shards.add(shard_id)
        guilds = {guild.id: guild for guild in self.guilds if guild.shard_id == shard_id}
        self._guilds_before_break[shard_id] = guilds

    async def on_shard_resumed(self, shard_id: int) -> None:
        self._interrupted_shards.discard(shard_id)
        self._guilds_before_break.pop(shard_id, None)

    async def on_shard_connect(self, shard_id: int) -> None:
        self._ready_shards.discard(shard_id)

    async def on_shard_ready(self, shard_id: int) -> None:
        """A new session. A resumed one replays what was missed, and needs no catching up."""
        self._ready_shards.add(shard_id)
        self._interrupted_shards.discard(shard_id)
        if self._all_ready:
            await self._listener.on_connected(self._platform)

    async def on_guild_available(self, guild: discord.Guild) -> None:
        """Servers that come late, or back from an outage, tend to come many at once."""
        if guild.shard_id in self._ready_shards and not self._guilds_returning:
            self._guilds_returning = True
            await asyncio.sleep(_GUILD_RETURN_PAUSE_SECONDS)
            self._guilds_returning = False
            if not self.is_closed():
                await self._listener.on_connected(self._platform)

    async def on_message(self, message: discord.Message) -> None:
        if not self.reader.is_incoming(message):
            return
        post = self.reader.post(message, await self._place(message.channel))
        if self.reader.is_command(post):
            await self._listener.on_command(self._platform, self._invocation(message, post))
        elif post.addressed or post.has_content:
            await self._listener.on_post(self._platform, post)

    async def on_raw_message_edit(self, event: discord.RawMessageUpdateEvent) -> None:
        message = event.message
        if not self.reader.is_incoming(message):
            return
        place = await self._place(message.channel)
        if not self.reader.is_hidden(message):
            await self._listener.on_edit(self.reader.post(message, place))
        elif message.edited_at:
            # The new text cannot be read, and the old text is no longer what its author says.
            await self._listener.on_delete(place.conversation, [str(message.id)])

    async def on_raw_message_delete(self, event: discord.RawMessageDeleteEvent) -> None:
        await self._deleted(event.guild_id, event.channel_id, [event.message_id])

    async def on_raw_bulk_message_delete(self, event: discord.RawBulkMessageDeleteEvent) -> None:
        await self._deleted(event.guild_id, event.channel_id, sorted(event.message_ids))

    async def on_thread_create(self, thread: discord.Thread) -> None:
        # A forum post's first message is still to come, and will carry the title.
        if not (thread.is_private() or isinstance(thread.parent, discord.ForumChannel)):
            await self._retitled(thread)

    async def on_thread_update(self, before: discord.Thread, after: discord.Thread) -> None:
        self.places.remember(after)
        if before.name == after.name:
            return
        if after.is_private():
            await self._listener.on_channel_change(self._platform, place_of(after))
        else:
            await self._retitled(after)

    async def on_raw_thread_delete(self, event: discord.RawThreadDeleteEvent) -> None:
        self.places.forget(event.thread_id)
        if event.thread_type is discord.ChannelType.private_thread:
            await self._listener.on_channel_delete(conversation_id(event.guild_id, event.thread_id))
        else:
            parent = conversation_id(event.guild_id, event.parent_id)
            await self._listener.on_thread_delete(parent, str(event.thread_id))

    async def on_guild_channel_create(self, channel: discord.abc.GuildChannel) -> None:
        await self._changed([channel])

    async def on_guild_channel_update(
        self, before: discord.abc.GuildChannel, after: discord.abc.GuildChannel
    ) -> None:
        bot = after.guild.me
        if place_of(before) != place_of(after) or can_read(before, bot) != can_read(after, bot):
            await self._changed([after])

    async def on_guild_role_update(self, before: discord.Role, after: discord.Role) -> None:
        """The bot's roles include @everyone, which decides whether a channel is public."""
        if before.permissions != after.permissions and after in after.guild.me.roles:
            await self._changed(after.guild.channels)

    async def on_member_update(self, before: discord.Member, after: discord.Member) -> None:
        if after == self.user and before.roles != after.roles:
            await self._changed(after.guild.channels)

    async def on_guild_channel_delete(self, channel: discord.abc.GuildChannel) -> None:
        await self._listener.on_channel_delete(conversation_id(channel.guild.id, channel.id))

    async def on_guild_remove(self, guild: discord.Guild) -> None:
        await self._listener.on_removed(f"discord:{guild.id}")

    async def on_interaction(self, interaction: discord.Interaction) -> None:
        data = cast("dict[str, Any]", interaction.data)
        author = self.reader.author(interaction.user, interaction.channel_id or 0)
        with explained("acknowledge a command"):
            if interaction.type is discord.InteractionType.component:
                try:
                    line = self._confirmations.accept(data["custom_id"], author.id)
                except PlatformError as refusal:
                    await interaction.response.send_message(str(refusal), ephemeral=True)
                    return
            else:
                line = typed_line(data, self._commands)
            await interaction.response.defer(ephemeral=True, thinking=True)
        assert interaction.channel
        invocation = SlashInvocation(
            place=await self._place(interaction.channel),
            author=author,
            line=line,
            permissions=interaction.permissions,
            confirmations=self._confirmations,
            interaction=interaction,
        )
        await self._listener.on_command(self._platform, invocation)

    async def _retitled(self, thread: discord.Thread) -> None:
        for root in await self.history.root(thread):
            if root.author.kind != "bot":
                await self._listener.on_edit(root)

    async def _changed(self, channels: Sequence[discord.abc.GuildChannel]) -> None:
        for channel in filter(holds_messages, list(channels)):
            await self._listener.on_channel_change(self._platform, place_of(channel))

    async def _deleted(self, guild_id: int | None, channel_id: int, ids: Sequence[int]) -> None:
        """Discord says this only once. Its IDs are unique, so a wrong guess erases nothing."""
        for conversation in await self.places.possible_conversations(guild_id, channel_id):
            await self._listener.on_delete(conversation, [*map(str, ids)])

    async def _place(self, channel: discord.abc.Snowflake) -> Place:
        if isinstance(channel, discord.abc.GuildChannel | discord.Thread):
            return place_of(channel)
        guild_id = channel.guild_id if isinstance(channel, discord.PartialMessageable) else None
        return await self.places.locate(guild_id, channel.id)

    def _invocation(self, message: discord.Message, post: Post) -> MessageInvocation:
        channel = self.places.guild_channel(post.place)
        permissions = discord.Permissions.none()
        if channel and isinstance(message.author, discord.Member):
            permissions = channel.permissions_for(message.author)
        messages = self.places.messages(post.place.conversation, post.place.thread)
        return MessageInvocation(
            place=post.place,
            author=post.author,
            line=post.text,
            message_id=post.id,
            permissions=permissions,
            confirmations=self._confirmations,
            user=message.author,
            sender=ChannelSender(self, messages, post.id),
        )
