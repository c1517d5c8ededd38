"""Stores what is not addressed to the bot, in the conversations where it is listening."""

import asyncio

from adapters.platform import Platform
from adapters.posts import Post
from bot.ingest import history
from bot.ingest.conversion import address_of, new_message_of
from bot.ingest.message_files import read_files
from bot.runtime.queues import Queues
from bot.runtime.services import Services
from storage.conversations import Address
from storage.database import StorageError
from storage.messages import appending
from storage.messages.appending import NewMessage


class Listening:
    """A write costs far more than a row, so messages that arrive together share one."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self._waiting: dict[Address, list[NewMessage]] = {}
        self._writes = Queues()
        self._missed_since: dict[Address, int] = {}

    async def hear(self, platform: Platform, post: Post) -> None:
        address, new = address_of(post.place), new_message_of(post)
        if new.addressed:
            new = new._replace(addressed=False)
        if post.attachments:
            # Alone, so that files are downloaded only for a message that was stored.
            if await self._store(address, [new]):
                await read_files(self._services, platform, post, images=False)
        elif new.text or new.attached:
            await self._store_with_others(address, new)

    async def wait_for_writes(self, conversation: str) -> None:
        """Wait for what has been heard so far, which a later event may be about."""
        if self._writes.length(conversation):
            with self._writes.joined(conversation) as turn:
                async with turn:
                    pass

    async def mark_missed(self) -> None:
        """Have what could not be stored read from the platform. To be called every few seconds.

        Only a time is kept meanwhile, so an outage of any length takes no memory, and what was
        edited or deleted during it is read as it now stands.
        """
        for address in list(self._missed_since):
            since = self._missed_since.pop(address)
            try:
                await self._services.database.write(history.mark_gap, address, since)
            except StorageError:
                self._note_missed(address, since)
                raise

    def _note_missed(self, address: Address, time: int) -> None:
        self._missed_since[address] = min(time, self._missed_since.get(address, time))

    async def _store_with_others(self, address: Address, new: NewMessage) -> None:
        if address in self._waiting:
            self._waiting[address].append(new)
            return
        new_messages = self._waiting[address] = [new]
        with self._writes.joined(address.id) as turn:
            async with turn:
                await asyncio.sleep(0)
                del self._waiting[address]
                await self._store(address, new_messages)

    async def _store(self, address: Address, new_messages: list[NewMessage]) -> int:
        try:
            added = await self._services.database.write(appending.overhear, address, new_messages)
        except StorageError:
            self._note_missed(address, min(new.time for new in new_messages))
            raise
        self._services.counts["overheard"] += added
        return added
