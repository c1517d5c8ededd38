"""DiscordChatExporter's JSON: one channel or thread a file."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from typing import Any

from adapters.discord.parts import Body, attachments_of, parts_of, webhook_speaker
from adapters.exports.files import ExportFile
from adapters.exports.parsing import Advance, values_at
from adapters.exports.records import (
    EMPTY,
    MALFORMED,
    NOTICE,
    WRONG_SHAPE,
    ExportedMessage,
    ExportError,
    Skipped,
)
from adapters.posts import Attachment, Author, Place, Post

Payload = Mapping[str, Any]

# The exporter writes Discord's number for a type that it has no name for.
_REPLIES = frozenset({"Reply", "19"})
_SPEECH = _REPLIES | {"Default", "0", "ChatInputCommand", "20", "ContextMenuCommand", "23"}
_PUBLIC_THREADS = ("GuildPublicThread", "GuildNewsThread")
_DIRECT_MESSAGES_GUILD = "0"
_REFERENCE = re.compile(r"<(?:@!?(?P<user>\d+)|a?(?P<emoji>:\w+:)\d+)>")


@dataclass(frozen=True, slots=True)
class DiscordExport:
    file: ExportFile

    @property
    def size(self) -> int:
        return self.file.size

    def check(self) -> None:
        self._header()
        for _ in values_at(self.file, "messages.item"):
            pass

    def read(self, advance: Advance) -> Iterator[ExportedMessage | Skipped]:
        place, title = self._header()
        for message in values_at(self.file, "messages.item", advance):
            try:
                exported = _exported(message, place, title)
            except WRONG_SHAPE:
                exported = MALFORMED
            if isinstance(exported, ExportedMessage):
                title = ""
            yield exported

    def _header(self) -> tuple[Place, str]:
        """The place and, for a public thread, the title that goes with its first message."""
        guild: Payload = next(values_at(self.file, "guild"), {})
        channel: Payload = next(values_at(self.file, "channel"), {})
        try:
            place = _place(guild, channel)
            return place, str(channel.get("name") or "") if place.thread else ""
        except WRONG_SHAPE as error:
            raise ExportError(
                f"{self.file.path} does not say which server and channel it is from. "
                "Export it again with a current DiscordChatExporter."
            ) from error


def _place(guild: Payload, channel: Payload) -> Place:
    guild_id, channel_id, kind = _id(guild["id"]), _id(channel["id"]), channel.get("type")
    space = f"discord:{'@me' if guild_id == _DIRECT_MESSAGES_GUILD else guild_id}"
    # For a thread, what the exporter calls the category is the parent channel.
    if kind in _PUBLIC_THREADS:
        parent = f"{space}:{_id(channel['categoryId'])}"
        return Place(parent, channel.get("category") or "", thread=channel_id)
    private_thread, topic = kind == "GuildPrivateThread", channel.get("topic")
    return Place(
        f"{space}:{channel_id}",
        channel.get("name") or "",
        parent=f"{space}:{_id(channel['categoryId'])}" if private_thread else None,
        direct=kind == "DirectTextChat",
        topic=str(topic) if topic else None,
        # An export does not say who could read a server's channel.
        visibility="direct" if private_thread or guild_id == _DIRECT_MESSAGES_GUILD else None,
    )


def _exported(message: Payload, place: Place, title: str) -> ExportedMessage | Skipped:
    if str(message.get("type", "Default")) not in _SPEECH:
        return NOTICE
    author, edited = _author(message["author"]), message.get("timestampEdited")
    own = _body(message, writes_embeds=author.kind == "app")
    forwarded = message.get("forwardedMessage")
    forwards = [_body(forwarded, writes_embeds=True)] if forwarded else []
    readable = partial(_with_names, message=message)
    text, files = readable(own.text).strip(), attachments_of(own, forwards)
    parts = parts_of(own, forwards, title, readable)
    if not (text or files or parts):
        return EMPTY
    post = Post(
        place=place,
        id=_id(message["id"]),
        time=_time(message["timestamp"]),
        author=author,
        text=text,
        reply_to=_replied_id(message, place),
        attachments=files,
        edited=_time(edited) if edited else None,
        parts=parts,
    )
    return ExportedMessage(post)


def _author(user: Payload) -> Author:
    if not user.get("isBot"):
        return Author(_id(user["id"]), _name(user))
    # A webhook's discriminator is zero. The exporter keeps one nickname for all of its speakers.
    if user.get("discriminator") in ("0000", "0") and not user.get("roles"):
        return webhook_speaker(_id(user["id"]), str(user["name"]))
    return Author(_id(user["id"]), _name(user), "app")


def _body(message: Payload, *, writes_embeds: bool) -> Body:
    return Body(
        message.get("content") or "",
        message.get("embeds") or (),
        [f"(sticker: {sticker['name']})" for sticker in message.get("stickers") or ()],
        [*map(_attachment, message.get("attachments") or ())],
        writes_embeds,
    )


def _replied_id(message: Payload, place: Place) -> str | None:
    """Old replies are typed Default. So are forwards, and posts from a followed channel."""
    reference = message.get("reference") or {}
    if message.get("forwardedMessage") or reference.get("type") in ("Forward", 1):
        return None
    here = place.thread or place.conversation.rpartition(":")[2]
    is_reply = (
        str(message.get("type")) in _REPLIES or str(reference.get("channelId") or here) == here
    )
    return _id(reference["messageId"]) if is_reply and reference.get("messageId") else None


def _with_names(text: str, message: Payload) -> str:
    """The exporter has done this already, unless it was run with `--markdown false`."""
    if "<" not in text:
        return text
    names = {user["id"]: _name(user) for user in message.get("mentions") or ()}
    return _REFERENCE.sub(
        lambda match: match["emoji"] or f"@{names.get(match['user'], match['user'])}", text
    )


def _attachment(file: Payload) -> Attachment:
    return Attachment(str(file["fileName"]), "", file.get("fileSizeBytes", 0), file.get("url", ""))


def _name(user: Payload) -> str:
    return str(user.get("nickname") or user["name"])


def _id(snowflake: str | int) -> str:
    return str(int(snowflake))


def _time(timestamp: str) -> datetime:
    return datetime.fromisoformat(timestamp).astimezone(UTC)
