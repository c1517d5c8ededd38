"""The two ways a command arrives, as an interaction or as a message, and how each is answered."""

import asyncio
import io
import time
from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import discord
from discord.http import handle_message_parameters
from discord.webhook.async_ import async_context

from adapters.commands import Answer, File
from adapters.discord.confirmations import Confirmations
from adapters.discord.errors import explained
from adapters.discord.sending import ChannelSender, split
from adapters.platform import PlatformError
from adapters.posts import Author, Place

_PROGRESS_INTERVAL_SECONDS = 2
_TOKEN_EXPIRED = {10015, 50027}


@dataclass(kw_only=True)
class _Invocation(ABC):
    place: Place
    author: Author
    line: str
    message_id: str | None = None
    permissions: discord.Permissions
    confirmations: Confirmations
    _next_progress: float = field(default=0, init=False)

    async def is_admin(self) -> bool:
        return self.place.direct or self.permissions.manage_channels

    @property
    def is_private(self) -> bool:
        return self.place.direct or self.message_id is None

    async def is_server_admin(self) -> bool:
        return not self.place.direct and self.permissions.manage_guild

    async def progress(self, text: str) -> None:
        parts = split(text)
        if parts and time.monotonic() >= self._next_progress:
            self._next_progress = time.monotonic() + _PROGRESS_INTERVAL_SECONDS
            with suppress(PlatformError), explained("show progress"):
                await self._show_progress(parts[0])

    async def answer(self, answer: Answer) -> None:
        parts = split(answer.text) or [answer.file.name if answer.file else "Done."]
        with explained("answer a command"):
            for number, part in enumerate(parts, 1):
                extras = {}
                if answer.confirm and number == len(parts):
                    extras["view"] = self.confirmations.offer(self.author.id, answer.confirm)
                await self._send(part, answer.file if number == 1 else None, extras)
        with suppress(PlatformError), explained("clear progress"):
            await self._clear_progress()

    @abstractmethod
    async def _send(self, text: str, file: File | None, extras: dict[str, Any]) -> None: ...

    @abstractmethod
    async def _show_progress(self, text: str) -> None: ...

    @abstractmethod
    async def _clear_progress(self) -> None: ...


@dataclass(kw_only=True)
class SlashInvocation(_Invocation):
    """A deferred interaction, whose answers only the asker sees."""

    interaction: discord.Interaction
    _answered: bool = field(default=False, init=False)
    _editing: asyncio.Lock = field(default_factory=asyncio.Lock, init=False)

    async def _send(self, text: str, file: File | None, extras: dict[str, Any]) -> None:
        first, self._answered = not self._answered, True
        try:
            if first:
                files = [*_upload(file).values()]
                await self._edit_original(text, attachments=files, **extras)
            else:
                await self.interaction.followup.send(
                    text, ephemeral=True, suppress_embeds=True, **_upload(file), **extras
                )
        except discord.HTTPException as error:
            if error.code not in _TOKEN_EXPIRED:
                self._answered = not first
                raise
            # An interaction lasts 15 minutes, and a backfill can take longer. A button stays
            # behind, since in a DM it would act on the DM.
            await self.interaction.user.send(text, suppress_embeds=True, **_upload(file))

    async def _show_progress(self, text: str) -> None:
        if not self._answered:
            await self._edit_original(text)

    async def _clear_progress(self) -> None:
        """The answer has taken its place."""

    async def _edit_original(self, text: str, **fields: Any) -> None:
        """As `Interaction.edit_original_response`, which cannot turn link previews off."""
        async with self._editing:
            with handle_message_parameters(
                text,
                flags=discord.MessageFlags(suppress_embeds=True),
                allowed_mentions=discord.AllowedMentions.none(),
                **fields,
            ) as request:
                await async_context.get().edit_original_interaction_response(
                    self.interaction.application_id,
                    self.interaction.token,
                    session=self.interaction._session,
                    payload=request.payload,
                    multipart=request.multipart,
                    files=request.files,
                )


@dataclass(kw_only=True)
class MessageInvocation(_Invocation):
    """Answered with a reply for all to see, except that a file goes to the asker alone."""

    user: discord.User | discord.Member
    sender: ChannelSender
    _progress_id: str | None = field(default=None, init=False)

    async def _send(self, text: str, file: File | None, extras: dict[str, Any]) -> None:
        if self.place.direct or file is None:
            await self.sender.send(text, **_upload(file), **extras)
            return
        try:
            await self.user.send(**_upload(file))
            note = "I sent you the file in a direct message."
        except discord.Forbidden:
            note = "I cannot message you the file. Use the slash command to get it here."
        *earlier, last = split(f"{text}\n\n{note}")
        for part in earlier:
            await self.sender.send(part)
        await self.sender.send(last, **extras)

    async def _show_progress(self, text: str) -> None:
        if self._progress_id:
            await self.sender.edit(self._progress_id, text)
        else:
            self._progress_id = await self.sender.send(text)

    async def _clear_progress(self) -> None:
        shown, self._progress_id = self._progress_id, None
        if shown:
            await self.sender.delete(shown)


def _upload(file: File | None) -> dict[str, Any]:
    """Made anew for each attempt, since sending uses a `discord.File` up."""
    return {"file": discord.File(io.BytesIO(file.content), file.name)} if file else {}
