"""A Slack message, from an event, the Web API or an export, as a `Post`."""

import re
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from adapters.posts import Attachment, Author, Place, Post
from adapters.slack.markup import Names, Payload, message_text

__all__ = ["Identity", "Names", "is_direct", "is_speech", "name_of", "read_message"]

# Every other subtype is a notice: joins, topic changes, pins, tombstones and so on.
_SPEECH = frozenset(
    {None, "bot_message", "file_share", "me_message", "reply_broadcast", "thread_broadcast"}
)


@dataclass(frozen=True, slots=True)
class Identity:
    """The bot's own IDs."""

    user_id: str
    bot_id: str

    def wrote(self, message: Payload) -> bool:
        return message.get("user") == self.user_id or message.get("bot_id") == self.bot_id


def is_direct(channel_id: str) -> bool:
    """Group DMs have IDs like channels'."""
    return channel_id.startswith("D")


def is_speech(message: Payload) -> bool:
    return message.get("subtype") in _SPEECH


def name_of(user: Payload) -> str:
    profile = user.get("profile") or {}
    name = profile.get("display_name") or profile.get("real_name") or user.get("real_name")
    return str(name or user.get("name") or user["id"])


def read_message(
    message: Payload, channel: Place, names: Names, me: Identity | None = None
) -> Post | None:
    """None for a system notice. Without `me`, nothing is addressed to the bot or is its own."""
    if not is_speech(message):
        return None
    author = _author(message, names, me)
    addressed = False
    if me and author.kind == "person":
        text, mentions = _without_mention(message.get("text") or "", me.user_id)
        addressed = channel.direct or mentions
        if mentions:
            # The blocks of a person's message would only bring the mention back.
            message = {**message, "text": text, "blocks": ()}
    timestamp, thread = message["ts"], message.get("thread_ts")
    edited = message.get("edited")
    return Post(
        place=replace(channel, thread=thread) if thread and thread != timestamp else channel,
        id=timestamp,
        time=_time(timestamp),
        author=author,
        text=message_text(message, names),
        addressed=addressed,
        attachments=_files(message) if "files" in message and author.kind != "bot" else (),
        edited=_time(edited["ts"]) if edited else None,
    )


def _without_mention(text: str, user_id: str) -> tuple[str, bool]:
    if user_id not in text:
        return text, False
    rest, count = re.subn(rf"^<@{user_id}(?:\|[^<>]*)?>[:,]?| ?<@{user_id}(?:\|[^<>]*)?>", "", text)
    return rest, count > 0


def _author(message: Payload, names: Names, me: Identity | None) -> Author:
    user_id = message.get("user") or ""
    if user_id and user_id != "USLACKBOT" and not message.get("bot_id"):
        profile = message.get("user_profile") or {}
        name = names.users.get(user_id) or profile.get("display_name") or profile.get("real_name")
        return Author(user_id, name or user_id)
    app_id = user_id or message.get("bot_id") or "unknown"
    app_name = (
        message.get("username")
        or (message.get("bot_profile") or {}).get("name")
        or names.users.get(app_id)
        or app_id
    )
    return Author(app_id, app_name, "bot" if me and me.wrote(message) else "app")


def _files(message: Payload) -> tuple[Attachment, ...]:
    # A deleted file, or one past a free plan's limit, has no URL.
    return tuple(
        Attachment(
            name=file.get("name") or file.get("title") or "file",
            media_type=file.get("mimetype") or "application/octet-stream",
            size=file.get("size") or 0,
            url=file["url_private"],
        )
        for file in message["files"] or ()
        if file.get("url_private")
    )


def _time(timestamp: str) -> datetime:
    return datetime.fromtimestamp(float(timestamp), UTC)
