"""Stored messages and numbers, as the Markdown that people read."""

import re
from collections.abc import Iterable, Sequence
from datetime import UTC, tzinfo

from adapters.links import message_url
from memory.scope import Scope
from storage import clock
from storage.conversations import Conversation
from storage.messages.appending import Tally
from storage.messages.message import Message

QUOTED_CHARACTERS = 300
UNEXPECTED = "Something went wrong on my side. Try again; the bot's log has the details."

# An underscore inside a word is no emphasis, and identifiers should stay searchable.
_MARKUP = re.compile(r"[\\`*\[\]]|(?<![^\W_])_|_(?![^\W_])|~(?=~)|\|(?=\|)")


def literal(text: str, longest: int = QUOTED_CHARACTERS) -> str:
    """Someone's text on one line, unable to format anything or to pose as a link."""
    flat = " ".join(text[: longest * 2].split())
    cut = len(flat) > longest or len(text) > longest * 2
    return _MARKUP.sub(r"\\\g<0>", flat[:longest]) + ("…" if cut else "")


def counted(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listed(parts: Sequence[str]) -> str:
    *others, last = parts
    return f"{', '.join(others)} and {last}" if others else last


def tallied(tally: Tally) -> str:
    added = counted(tally.added, "message")
    return f"{added} added, {tally.known:,} already known, {tally.skipped:,} skipped"


def moment(time: int, zone: tzinfo = UTC) -> str:
    return f"{clock.to_datetime(time).astimezone(zone):%Y-%m-%d %H:%M %Z}"


def url_of(conversation: Conversation, message: Message) -> str | None:
    return message_url(conversation.id, message.id, message.thread, conversation.site)


def quoted(scope: Scope, quotes: Iterable[tuple[Message, str]], zone: tzinfo = UTC) -> str:
    """A list with a line for each message: who, where, when, and the given words of it."""
    return "\n".join(
        f"- {_credit(scope, message, zone)}: {literal(text)}" for message, text in quotes
    )


def _credit(scope: Scope, message: Message, zone: tzinfo) -> str:
    day, url = clock.day_of(message.time, zone), url_of(scope[message.conversation], message)
    when = f"[{day}]({url})" if url else day
    return f"**{literal(message.label)}**{in_channel(scope, message)}, {when}"


def in_channel(scope: Scope, message: Message) -> str:
    """Nothing where there is only one channel."""
    name = scope[message.conversation].name
    return f" in #{literal(name)}" if scope.others and name else ""
