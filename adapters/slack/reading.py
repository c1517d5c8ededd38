"""A Slack message, from an event, the Web API or an export, as a `Post`."""

import re
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from adapters.posts import Author, Place, Post
from adapters.slack import attachments
from adapters.slack.markup import Names, Payload, lines, mentioned_ids, readable, with_blocks
from adapters.slack.people import SLACKBOT, SYSTEM_USER

# Every other subtype is a notice: joins, topic changes, pins, tombstones and so on.
_SPEECH = frozenset(
    {
        None,
        "bot_message",
        "file_comment",
        "file_mention",
        "file_share",
        "me_message",
        "reply_broadcast",
        "thread_broadcast",
    }
)


@dataclass(frozen=True, slots=True)
class Identity:
    """The bot's own IDs."""

    user_id: str
    bot_id: str

    def wrote(self, message: Payload) -> bool:
        return message.get("user") == self.user_id or message.get("bot_id") == self.bot_id


def is_speech(message: Payload) -> bool:
    return message.get("subtype") in _SPEECH and message.get("user") != SYSTEM_USER


def named_ids(message: Payload) -> tuple[set[str], set[str]]:
    """The users and the channels that `read_message` needs to know."""
    message = _in_todays_form(message)
    users, channels = mentioned_ids(lines([_own_mrkdwn(message), attachments.quoted(message)]))
    if user_id := message.get("user"):
        users.add(user_id)
    return users, channels


def read_message(
    message: Payload, channel: Place, names: Names, me: Identity | None = None
) -> Post | None:
    """None for a system notice. Without `me`, nothing is addressed to the bot or is its own."""
    if not is_speech(message):
        return None
    message = _in_todays_form(message)
    author = _author(message, names, me)
    mrkdwn, addressed = _own_mrkdwn(message), False
    if me and author.kind == "person":
        mrkdwn, mentions = _without_mention(mrkdwn, me.user_id)
        addressed = channel.direct or mentions
    timestamp, thread = message["ts"], message.get("thread_ts")
    edited = message.get("edited")
    files = attachments.file_objects(message) if author.kind != "bot" else ()
    return Post(
        place=replace(channel, thread=thread) if thread and thread != timestamp else channel,
        id=timestamp,
        time=_time(timestamp),
        author=author,
        text=readable(mrkdwn, names).strip(),
        addressed=addressed,
        attachments=tuple(
            attachments.attachment_of(file) for file in files if not attachments.is_deleted(file)
        ),
        edited=_time(edited["ts"]) if edited else None,
        parts=attachments.parts(message, names),
    )


def _in_todays_form(message: Payload) -> Payload:
    """Until 2018, Slack wrote the `text` of a message about a file, and kept the comment apart."""
    if comment := message.get("comment"):
        author = comment.get("user") or message.get("user")
        return {**message, "user": author, "text": comment.get("comment")}
    if message.get("subtype") == "file_share" and (file := message.get("file")):
        # A file that is shared again still carries the comment of whoever uploaded it.
        comment = file.get("initial_comment") or {}
        text = comment.get("comment") if comment.get("user") == message.get("user") else ""
        return {**message, "text": text, "files": [file]}
    return message


def _own_mrkdwn(message: Payload) -> str:
    body = with_blocks(message.get("text") or "", message.get("blocks") or ())
    if "attachments" not in message:
        return body
    return lines([body, *(card for card in attachments.cards(message) if card != body)])


def _without_mention(text: str, user_id: str) -> tuple[str, bool]:
    if user_id not in text:
        return text, False
    rest, count = re.subn(rf"^<@{user_id}(?:\|[^<>]*)?>[:,]?| ?<@{user_id}(?:\|[^<>]*)?>", "", text)
    return rest, count > 0


def _author(message: Payload, names: Names, me: Identity | None) -> Author:
    user_id = message.get("user") or ""
    if _is_by_a_person(message, names):
        profile = message.get("user_profile") or {}
        name = names.user(user_id) or profile.get("display_name") or profile.get("real_name")
        return Author(user_id, name or user_id)
    app_id = user_id or message.get("bot_id") or "unknown"
    app_name = (message.get("bot_profile") or {}).get("name") or names.user(app_id) or app_id
    if me and me.wrote(message):
        return Author(app_id, app_name, "bot")
    # A bridge posts for many speakers under one ID.
    if speaker := message.get("username"):
        return Author(f"{app_id}:{speaker}", speaker, "app")
    return Author(app_id, app_name, "app")


def _is_by_a_person(message: Payload, names: Names) -> bool:
    user_id = message.get("user")
    if not user_id or user_id == SLACKBOT or message.get("subtype") == "bot_message":
        return False
    # What a person posts through an app has a `bot_id` too, so only their profile can tell.
    profile = names.users.get(user_id)
    return not profile.is_app if profile else not message.get("bot_id")


def _time(timestamp: str) -> datetime:
    return datetime.fromtimestamp(float(timestamp), UTC)
