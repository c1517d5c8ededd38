"""Stored messages and numbers, as the Markdown that people read."""

import re
from collections.abc import Iterable, Sequence

from adapters.links import message_url
from memory.scope import Scope
from storage import clock
from storage.conversations import Conversation
from storage.messages.appending import Tally
from storage.messages.message import Message

QUOTED_CHARACTERS = 300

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


def moment(time: int) -> str:
    return f"{clock.to_datetime(time):%Y-%m-%d %H:%M} UTC"


def url_of(conversation: Conversation, message: Message) -> str | None:
    return message_url(conversation.id, message.id, message.thread, conversation.site)


def dated_link(conversation: Conversation, message: Message) -> str:
    day, url = clock.day_of(message.time), url_of(conversation, message)
    return f"[{day}]({url})" if url else day


def quoted(scope: Scope, quotes: Iterable[tuple[Message, str]]) -> str:
    """A list with a line for each message: who, when, and the given words of it."""
    return "\n".join(
        f"- **{literal(m.label)}**, {dated_link(scope[m.conversation], m)}: {literal(text)}"
        for m, text in quotes
    )
