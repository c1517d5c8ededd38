"""Messages out: cut to Discord's size, paced to its rates, with no link previews."""

import asyncio
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any
from weakref import WeakValueDictionary

import discord

from adapters.discord.errors import ARCHIVED_THREAD, REPLY_NEEDS_HISTORY, explained
from adapters.discord.tables import without_tables
from adapters.platform import PlatformError
from adapters.splitting import split_markdown
from adapters.streaming import RateBudget, StreamedReply

_MESSAGE_LIMIT = 2000
_TYPING_RENEWAL_SECONDS = 8
_MESSAGES_SEARCHED_ON_RESUME = 500


def split(text: str) -> list[str]:
    encodable = without_tables(text).encode(errors="replace").decode()
    # Discord's docs do not say what a character is; UTF-16 units are the strictest reading.
    return split_markdown(
        encodable, _MESSAGE_LIMIT, lambda part: len(part.encode("utf-16-le")) // 2
    )


async def start_post(forum: discord.ForumChannel, title: str, text: str) -> str:
    """Start a forum post, and return its thread's ID."""
    tags = [tag for tag in forum.available_tags if forum.flags.require_tag and not tag.moderated]
    with explained("start a forum post"):
        thread, _ = await forum.create_thread(
            name=title, content=text, applied_tags=tags[:1], suppress_embeds=True
        )
    return str(thread.id)


class ChannelSender:
    """Every message replies to the question, so that a restarted bot can find them all."""

    def __init__(
        self, client: discord.Client, channel: discord.PartialMessageable, question: str | None
    ) -> None:
        self._client = client
        self._channel = channel
        self._question = int(question) if question else None
        self._nonce = secrets.token_hex(12)
        self.used = asyncio.Event()

    async def send(self, text: str, **extras: Any) -> str:
        self.used.set()
        # Discord posts a nonce once, so a send that failed can be repeated.
        extras |= {"nonce": self._nonce, "suppress_embeds": True}
        if self._question:
            extras["reference"] = discord.MessageReference(
                message_id=self._question, channel_id=self._channel.id, fail_if_not_exists=False
            )
        with explained("send a message"):
            try:
                message = await self._channel.send(text, **extras)
            except discord.HTTPException as error:
                if error.code != REPLY_NEEDS_HISTORY:
                    raise
                self._question = extras["reference"] = None
                message = await self._channel.send(text, **extras)
        self._nonce = secrets.token_hex(12)
        return str(message.id)

    async def edit(self, message_id: str, text: str) -> None:
        self.used.set()
        message = self._channel.get_partial_message(int(message_id))
        with explained("edit a message"):
            try:
                await message.edit(content=text)
            except discord.HTTPException as error:
                if error.code != ARCHIVED_THREAD:
                    raise
                # Sending reopens an archived thread by itself; editing does not.
                await self._client.http.edit_channel(self._channel.id, archived=False)
                await message.edit(content=text)

    async def delete(self, message_id: str) -> None:
        with explained("delete a message"), suppress(discord.NotFound):
            await self._channel.get_partial_message(int(message_id)).delete()


class Replies:
    def __init__(self, client: discord.Client, share_of_shards: float) -> None:
        self._client = client
        # Discord allows a bot 50 requests a second in all, and a channel about one message.
        self._overall = RateBudget(per_second=30 * share_of_shards, burst=30 * share_of_shards + 1)
        self._by_channel: WeakValueDictionary[int, RateBudget] = WeakValueDictionary()
        self._typing: set[asyncio.Task[None]] = set()

    @asynccontextmanager
    async def start(
        self, channel: discord.PartialMessageable, question: str, *, resume: bool
    ) -> AsyncIterator[StreamedReply]:
        sender = ChannelSender(self._client, channel, question)
        budget = self._by_channel.setdefault(channel.id, RateBudget(per_second=0.7, burst=3))
        typing = asyncio.create_task(self._show_typing(channel, until=sender.used))
        self._typing.add(typing)
        typing.add_done_callback(self._typing.discard)
        try:
            existing = await self._earlier_answer(channel, int(question)) if resume else []
            budgets = [budget, self._overall]
            async with StreamedReply(sender, split, budgets, existing=existing) as reply:
                yield reply
        finally:
            sender.used.set()

    async def wait_for_lull(self) -> None:
        """Lets a background request use only the rate that replies leave over."""
        await self._overall.wait_for_spare()
        self._overall.spend()

    def stop(self) -> None:
        for typing in self._typing:
            typing.cancel()

    async def _show_typing(self, channel: discord.PartialMessageable, until: asyncio.Event) -> None:
        """Told to stop rather than cancelled: cancelling a request costs its connection."""
        with suppress(PlatformError), explained("show typing"):
            while not until.is_set():
                self._overall.spend()
                await channel.typing()
                with suppress(TimeoutError):
                    async with asyncio.timeout(_TYPING_RENEWAL_SECONDS):
                        await until.wait()

    async def _earlier_answer(
        self, channel: discord.PartialMessageable, question: int
    ) -> list[str]:
        later = channel.history(limit=_MESSAGES_SEARCHED_ON_RESUME, after=discord.Object(question))
        with explained("look for an unfinished answer"):
            return [
                str(message.id)
                async for message in later
                if message.author == self._client.user
                and message.reference
                and message.reference.message_id == question
            ]
