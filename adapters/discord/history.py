"""Reading back what was said: a whole conversation, or just what surrounds a question."""

import asyncio
from collections.abc import AsyncIterator
from dataclasses import replace
from datetime import datetime

import discord

from adapters.discord.errors import NO_MESSAGE_CONTENT, UNKNOWN_CHANNEL, UNKNOWN_MESSAGE, explained
from adapters.discord.permissions import can_read
from adapters.discord.places import Places, parse_conversation, place_of
from adapters.discord.reading import PostReader
from adapters.platform import Gone, HistoryPage, PlatformError
from adapters.posts import Place, Post

_PAGE_SIZE = 100
_THREAD_MESSAGES = 30


class History:
    def __init__(self, places: Places, reader: PostReader) -> None:
        self._places = places
        self._reader = reader

    def require_readable(self, place: Place) -> None:
        """Discord would answer with blanks or an empty list, never with an error."""
        if place.direct:
            return
        if not self._reader.sees_content:
            raise PlatformError(NO_MESSAGE_CONTENT)
        channel = self._places.guild_channel(place)
        if channel is None or not can_read(channel, channel.guild.me):
            needed = "View Channel and Read Message History"
            if isinstance(channel, discord.VoiceChannel | discord.StageChannel):
                needed = "Connect, " + needed
            raise PlatformError(f"The bot cannot read this channel. Give its role {needed} there.")

    async def pages(
        self, place: Place, since: datetime | None, cursor: str | None
    ) -> AsyncIterator[HistoryPage]:
        """The channel, then its threads in order of ID, each oldest first.

        A cursor is `THREAD:MESSAGE`, the last one read, with 0 for the channel itself.
        """
        place = await self._places.whole_conversation(place.conversation)
        self.require_readable(place)
        start = max(0, discord.utils.time_snowflake(since) - 1) if since else 0
        reached, last_read = map(int, cursor.split(":")) if cursor else (0, start)
        channel = None if place.parent else self._places.guild_channel(place)
        with explained("read the history"):
            if reached == 0 and not isinstance(channel, discord.ForumChannel):
                async for page in self._pages_after(place, last_read):
                    yield page
            for thread in await _public_threads(channel, since):
                self._places.remember(thread)
                after = last_read if thread.id == reached else start
                if thread.id >= reached and (thread.last_message_id or thread.id) > after:
                    async for page in self._pages_after(place_of(thread), after):
                        yield page

    async def surroundings(self, question: Post) -> list[Post]:
        place = question.place
        reads = []
        if place.thread or place.parent:
            reads.append(self._before(place, int(question.id), _THREAD_MESSAGES))
        if place.thread and place.thread != question.id:
            reads.append(self._root(place))
        if question.reply_to and question.reply_to != place.thread:
            reads.append(self._one(place, question.reply_to))
        with explained("read the thread"):
            found = {post.id: post for posts in await asyncio.gather(*reads) for post in posts}
        return sorted(found.values(), key=lambda post: int(post.id))

    async def page_until(self, place: Place, message_id: str) -> list[Post]:
        """Oldest first. A place from storage says little, so it is looked up."""
        guild_id, channel_id = parse_conversation(place.conversation)
        place = await self._places.locate(guild_id, int(place.thread or channel_id))
        self.require_readable(place)
        if not place.thread and isinstance(self._places.guild_channel(place), discord.ForumChannel):
            return []
        with explained("read the history"):
            return (await self._before(place, int(message_id) + 1, _PAGE_SIZE))[::-1]

    async def root(self, thread: discord.Thread) -> list[Post]:
        """The message that a public thread starts with, if it still exists."""
        with explained("read the thread"):
            return await self._root(place_of(thread))

    async def look_up(self, place: Place, message_id: str) -> Post | Gone:
        with explained("look up a message"):
            try:
                message = await self._fetch(place, message_id)
            except discord.NotFound as refusal:
                if refusal.code not in (UNKNOWN_CHANNEL, UNKNOWN_MESSAGE):
                    raise
                return "place" if refusal.code == UNKNOWN_CHANNEL else "message"
        if not self._reader.is_hidden(message):
            return self._reader.post(message, place)
        if message.edited_at:
            return "message"  # The new text cannot be read, and the old has been taken back.
        raise PlatformError(NO_MESSAGE_CONTENT)

    async def _pages_after(self, place: Place, after: int) -> AsyncIterator[HistoryPage]:
        source = self._places.messages(place.conversation, place.thread)
        while True:
            fetched = source.history(limit=_PAGE_SIZE, after=discord.Object(after))
            try:
                messages = [message async for message in fetched]
            except discord.NotFound:
                if place.thread:
                    return  # Deleted since it was listed.
                raise
            if messages:
                after = messages[-1].id
                posts = self._reader.conversation(messages, place)
                yield HistoryPage(posts, f"{place.thread or 0}:{after}")
            if len(messages) < _PAGE_SIZE:
                return

    async def _before(self, place: Place, message_id: int, limit: int) -> list[Post]:
        source = self._places.messages(place.conversation, place.thread)
        fetched = source.history(limit=limit, before=discord.Object(message_id))
        return self._reader.conversation([message async for message in fetched], place)

    async def _root(self, place: Place) -> list[Post]:
        """A forum post holds its own root; any other thread's root is in the channel."""
        assert place.thread
        in_forum = isinstance(self._places.guild_channel(place), discord.ForumChannel)
        return await self._one(place if in_forum else replace(place, thread=None), place.thread)

    async def _one(self, place: Place, message_id: str) -> list[Post]:
        try:
            return self._reader.conversation([await self._fetch(place, message_id)], place)
        except discord.NotFound:
            return []

    async def _fetch(self, place: Place, message_id: str) -> discord.Message:
        source = self._places.messages(place.conversation, place.thread)
        message = await source.fetch_message(int(message_id))
        if message_id == place.thread:
            # The first message of a forum post comes without the title, which is the thread's.
            await self._places.locate(source.guild_id, source.id)
        return message


async def _public_threads(
    channel: discord.abc.GuildChannel | None, since: datetime | None
) -> list[discord.Thread]:
    if not isinstance(channel, discord.TextChannel | discord.ForumChannel):
        return []
    threads = {
        thread.id: thread
        for thread in await channel.guild.active_threads()
        if thread.parent_id == channel.id and not thread.is_private()
    }
    async for thread in channel.archived_threads(limit=None):
        if since and thread.archive_timestamp < since:
            break  # They come most recently archived first.
        threads[thread.id] = thread
    return [threads[thread_id] for thread_id in sorted(threads)]
