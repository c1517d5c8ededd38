"""DiscordChatExporter's JSON: one channel or thread a file."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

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
_SPEECH = frozenset({"Default", "Reply", "ChatInputCommand", "20", "ContextMenuCommand", "23"})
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
        self._place()
        for _ in values_at(self.file, "messages.item"):
            pass

    def read(self, advance: Advance) -> Iterator[ExportedMessage | Skipped]:
        place = self._place()
        for message in values_at(self.file, "messages.item", advance):
            try:
                yield _record(message, place)
            except WRONG_SHAPE:
                yield MALFORMED

    def _place(self) -> Place:
        guild: Payload = next(values_at(self.file, "guild"), {})
        channel: Payload = next(values_at(self.file, "channel"), {})
        try:
            return _place(guild, channel)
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
    return Place(
        f"{space}:{channel_id}",
        channel.get("name") or "",
        parent=f"{space}:{_id(channel['categoryId'])}" if kind == "GuildPrivateThread" else None,
        direct=kind == "DirectTextChat",
    )


def _record(message: Payload, place: Place) -> ExportedMessage | Skipped:
    kind = message.get("type", "Default")
    if kind not in _SPEECH:
        return NOTICE
    forwarded = message.get("forwardedMessage") or {}
    author, edited = message["author"], message.get("timestampEdited")
    # A person's embeds are link previews, which the live adapter leaves out too.
    text = _text(message, embeds=bool(author.get("isBot")))
    if forwarded:
        quoted = f"Forwarded:\n{_text(forwarded, embeds=True)}".replace("\n", "\n> ")
        text = f"{text}\n{quoted}".strip()
    if "<" in text:
        text = _with_names(text, message)
    files = (*(message.get("attachments") or ()), *(forwarded.get("attachments") or ()))
    if not text and not files:
        return EMPTY
    replied_to = (message.get("reference") or {}).get("messageId") if kind == "Reply" else None
    post = Post(
        place=place,
        id=_id(message["id"]),
        time=_time(message["timestamp"]),
        author=Author(_id(author["id"]), _name(author), "app" if author.get("isBot") else "person"),
        text=text,
        reply_to=_id(replied_to) if replied_to else None,
        attachments=tuple(map(_attachment, files)),
        edited=_time(edited) if edited else None,
    )
    return ExportedMessage(post)


def _text(message: Payload, *, embeds: bool) -> str:
    parts = [message.get("content")]
    for embed in (embeds and message.get("embeds")) or ():
        parts += [(embed.get("author") or {}).get("name"), embed.get("title")]
        parts += [embed.get("url"), embed.get("description")]
        parts += [f"{field['name']}: {field['value']}" for field in embed.get("fields") or ()]
        parts.append((embed.get("footer") or {}).get("text"))
    parts += [f"(sticker: {sticker['name']})" for sticker in message.get("stickers") or ()]
    return "\n".join(filter(None, parts)).strip()


def _with_names(text: str, message: Payload) -> str:
    """The exporter has done this already, unless it was run with `--markdown false`."""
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
