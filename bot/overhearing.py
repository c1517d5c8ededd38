"""Stores what is not addressed to the bot, in the conversations where it is listening."""

import asyncio

from adapters.platform import Platform
from adapters.posts import Post
from bot.answering.reading import read_documents
from bot.drafts import address_of, draft_of
from bot.queues import Queues
from bot.services import Services
from storage import appending
from storage.appending import Draft
from storage.conversations import Address


class Overhearing:
    """A write costs far more than a row, so messages that arrive together share one."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self._waiting: dict[Address, list[Draft]] = {}
        self._writes = Queues()

    async def hear(self, platform: Platform, post: Post) -> None:
        address, draft = address_of(post.place), draft_of(post)
        if draft.addressed:
            draft = draft._replace(addressed=False)
        if post.attachments:
            # Alone, so that files are downloaded only for a message that was stored.
            if await self._store(address, [draft]):
                attached = await read_documents(platform, post)
                await self._services.forgetting.attach(address.id, post.id, attached)
        elif draft.text:
            await self._store_with_others(address, draft)

    async def caught_up(self, conversation: str) -> None:
        """Wait for what has been heard so far, which a later event may be about."""
        if self._writes.length(conversation):
            with self._writes.joined(conversation) as turn:
                async with turn:
                    pass

    async def _store_with_others(self, address: Address, draft: Draft) -> None:
        if address in self._waiting:
            self._waiting[address].append(draft)
            return
        drafts = self._waiting[address] = [draft]
        with self._writes.joined(address.id) as turn:
            async with turn:
                await asyncio.sleep(0)
                del self._waiting[address]
                await self._store(address, drafts)

    async def _store(self, address: Address, drafts: list[Draft]) -> int:
        added = await self._services.database.write(appending.overhear, address, drafts)
        self._services.counts["overheard"] += added
        return added
