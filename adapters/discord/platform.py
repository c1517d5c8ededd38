"""Discord as a `Platform`."""

import asyncio
import math
from collections.abc import AsyncIterator, Sequence
from contextlib import AbstractAsyncContextManager
from datetime import datetime
from functools import partial

import discord

from adapters.commands import CommandSpec
from adapters.discord import adjustments
from adapters.discord.checks import check_setup
from adapters.discord.client import Client
from adapters.discord.downloads import download
from adapters.discord.errors import explained
from adapters.discord.sending import ChannelSender, split, start_post
from adapters.outages import retried
from adapters.platform import Audience, Finding, Gone, HistoryPage, Listener, PlatformError, Reply
from adapters.posts import Attachment, Author, Place, Post


class DiscordPlatform:
    """`shard_ids`, out of `shard_count`, are this process's. By default it takes them all."""

    name = "discord"

    def __init__(
        self,
        token: str,
        commands: Sequence[CommandSpec],
        *,
        api_url: str | None = None,
        gateway_url: str | None = None,
        shard_ids: Sequence[int] | None = None,
        shard_count: int | None = None,
    ) -> None:
        self._token = token
        self._commands = commands
        self._api_url = api_url
        self._shard_ids = shard_ids
        self._shard_count = shard_count
        self._running: Client | None = None
        adjustments.configure(api_url, gateway_url)

    @property
    def me(self) -> Author:
        user = self._client.user
        assert user
        return Author(str(user.id), user.display_name, "bot")

    @property
    def connected(self) -> bool:
        return self._running is not None and self._running.connected

    async def run(self, listener: Listener) -> None:
        # discord.py reconnects by itself, but only once it has logged in.
        await retried(lambda: self._connect(listener), attempts=math.inf)

    async def _connect(self, listener: Listener) -> None:
        client = Client(self, listener, self._commands, self._shard_ids, self._shard_count)
        with explained("connect to Discord"):
            async with client:
                await client.login(self._token)
                self._running = client
                connection = asyncio.create_task(client.connect())
                try:
                    # While it reconnects, discord.py swallows a cancellation unless closed first.
                    await asyncio.shield(connection)
                finally:
                    self._running = None
                    client.replies.stop()
                    await client.close()
                    connection.cancel()
                    await asyncio.gather(connection, return_exceptions=True)
                    adjustments.stop_heartbeats(client)

    def serves(self, conversation: str) -> bool:
        ours = conversation.startswith(f"{self.name}:")
        return ours and self._running is not None and self._running.serves(conversation)

    async def was_removed_from(self, space: str) -> bool:
        return await self._client.was_removed_from(self._guild_id(space))

    def reply(self, question: Post, *, resume: bool = False) -> AbstractAsyncContextManager[Reply]:
        channel = self._client.places.messages(question.place.conversation, question.place.thread)
        return self._client.replies.start(channel, question.id, resume=resume)

    async def announce(self, place: Place, text: str) -> None:
        channel, parts, thread = self._client.places.guild_channel(place), split(text), None
        if isinstance(channel, discord.ForumChannel) and parts:
            # A forum has no messages of its own, so there a post has to do.
            thread = place.thread or await start_post(channel, self.me.name, parts.pop(0))
        await self._send(self._client.places.messages(place.conversation, thread), parts)

    async def send_direct(self, person_id: str, text: str) -> None:
        with explained("open a direct message"):
            channel = await self._client.create_dm(discord.Object(person_id))
        await self._send(self._client.get_partial_messageable(channel.id), split(text))

    async def _send(self, channel: discord.PartialMessageable, parts: Sequence[str]) -> None:
        sender = ChannelSender(self._client, channel, question=None)
        for part in parts:
            await retried(partial(sender.send, part))

    async def surroundings(self, question: Post) -> Sequence[Post]:
        return await self._client.history.surroundings(question)

    async def look_up(self, place: Place, message_id: str) -> Post | Gone:
        return await self._client.history.look_up(place, message_id)

    async def look_up_place(self, place: Place) -> Place:
        return await self._client.look_up_place(place.conversation)

    async def look_up_person(self, place: Place, person_id: str) -> Author | None:
        return await self._client.look_up_person(place.conversation, int(person_id))

    async def page_until(self, place: Place, message_id: str) -> Sequence[Post]:
        await self._client.replies.wait_for_lull()
        return await self._client.history.page_until(place, message_id)

    def history(
        self, place: Place, since: datetime | None, cursor: str | None = None
    ) -> AsyncIterator[HistoryPage]:
        return self._client.history.pages(place, since, cursor)

    async def download(self, attachment: Attachment, max_bytes: int) -> bytes:
        return await download(attachment, max_bytes, self._api_url)

    async def prepare_to_listen(self, place: Place) -> str:
        self._client.history.require_readable(place)
        return ""

    async def may_read_history(self, place: Place, person: Author) -> bool:
        return await self._client.access.may_read_history(place, person)

    async def readable(self, audience: Audience, conversations: Sequence[str]) -> set[str]:
        return await self._client.access.readable(audience, conversations)

    async def public_channels(self, space: str) -> Sequence[Place]:
        return self._client.places.public_channels(self._guild_id(space))

    async def join(self, place: Place) -> None:
        """A Discord bot hears every channel that it can see."""

    async def time_zone(self, person_id: str) -> str | None:
        """Discord's profiles have none."""
        return None

    async def check(self) -> Sequence[Finding]:
        return await check_setup(self._token)

    def _guild_id(self, space: str) -> int:
        return int(space.removeprefix(f"{self.name}:"))

    @property
    def _client(self) -> Client:
        if self._running is None:
            raise PlatformError("The bot is not connected to Discord. Try again once it is.")
        return self._running
