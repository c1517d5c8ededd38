"""Between the platforms' posts and the log's messages."""

import re

from adapters.posts import Author, Part, Place, Post
from bot.ingest.attachments import names_only
from storage import clock
from storage.conversations import Address, Conversation
from storage.messages.appending import NewMessage
from storage.messages.attached import Piece, joined
from storage.messages.message import Message

LONGEST_MESSAGE = 50_000
"""In characters. Slack itself stops at 40,000."""
TOO_LONG = f"That is over {LONGEST_MESSAGE:,} characters. Send it in smaller parts."

# Neither engine can store a lone surrogate, nor PostgreSQL a NUL.
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def storable(text: str) -> str:
    return _UNSTORABLE.sub("\ufffd", text)


def address_of(place: Place) -> Address:
    name, topic = storable(place.name), place.topic and storable(place.topic)
    return Address(place.conversation, name, place.site, place.parent, topic, place.visibility)


def place_of(conversation: Conversation, thread: str | None = None, direct: bool = False) -> Place:
    return Place(
        conversation.id,
        conversation.name,
        thread,
        conversation.parent,
        direct,
        conversation.site,
        conversation.topic,
        conversation.visibility,
    )


def attached_of(post: Post) -> str:
    """All that came with a post: its parts whole, and its files by name."""
    if not (post.parts or post.attachments):
        return ""
    parts = joined(Piece.of(_label(part), part.text[:LONGEST_MESSAGE]) for part in post.parts)
    return storable(f"{parts}\n{names_only(post.attachments)}".strip("\n"))


def _label(part: Part) -> str:
    origin = part.origin.strip()
    match part.kind:
        case "forward":
            return f"forwarded from {origin}" if origin else "forwarded"
        case "preview":
            return f"link preview: {origin}" if origin else "link preview"
        case "title":
            return "thread title"


def new_message_of(post: Post) -> NewMessage:
    """Files are there by name, until they have been read."""
    return NewMessage(
        id=post.id,
        time=clock.from_datetime(post.time),
        author_id=storable(post.author.id),
        author=storable(post.author.name),
        kind=post.author.kind,
        text=storable(post.text[:LONGEST_MESSAGE]),
        attached=attached_of(post),
        thread=post.place.thread,
        reply_to=post.reply_to,
        addressed=post.addressed,
        edited=clock.from_datetime(post.edited) if post.edited else None,
    )


def post_of(conversation: Conversation, message: Message, direct: bool = False) -> Post:
    kind = "person" if message.kind == "note" else message.kind
    return Post(
        place_of(conversation, message.thread, direct),
        message.id,
        clock.to_datetime(message.time),
        Author(message.author_id, message.author, kind),
        message.text,
        message.reply_to,
        bool(message.addressed),
        edited=clock.to_datetime(message.edited) if message.edited else None,
    )
