"""Turns missed messages into lines for a model, and chooses among them when not all fit."""

import re
from collections.abc import Iterable, Sequence
from datetime import UTC, tzinfo
from itertools import groupby
from typing import NamedTuple

from memory import transcript
from memory.catchup.markers import without_markers
from memory.recall.english import SMALL_TALK
from memory.recall.words import fold, split_words
from memory.scope import Scope
from memory.summaries.writing import summary_line
from memory.tokens import clip, count_tokens
from memory.transcript import contained, fitted
from storage.messages.message import Message

LONGEST_LINE = 400
LONGEST_NAME = 20

_DECIDING = re.compile(r"\b(?:decid|decision|agreed|approved|deadline|cancel|postpon|go with)")


class Recipient(NamedTuple):
    """Whom a catch-up is for."""

    labels: Sequence[str]
    """The names that they go by, the usual one first."""
    zone: tzinfo = UTC
    names_channels: bool = False


class Line(NamedTuple):
    """One message as the model reads it. Lines sort by channel, and then by time."""

    conversation: int
    number: int
    heading: str
    text: str
    cost: int
    weight: float
    """Its importance: 1 or more if it names the recipient or looks like a decision."""


def lines_of(
    messages: Sequence[Message], scope: Scope, recipient: Recipient, room: int
) -> list[Line]:
    """Without small talk, and with only the last of what someone said again and again."""
    names = [re.escape(fold(label).partition(" ")[0]) for label in recipient.labels]
    names_recipient = re.compile(rf"(?<![a-z0-9])(?:{'|'.join(names) or '(?!)'})(?![a-z0-9])")
    lines: dict[tuple[int, str, str], Line] = {}
    asked: dict[int, bool] = {}
    for number, message in enumerate(messages, 1):
        where, quote = message.conversation, fitted(message, min(LONGEST_LINE, room // 3))
        folded = fold(quote.text)
        words = set(split_words(folded)) - SMALL_TALK
        asks = "?" in folded or "？" in folded
        weight = 2 * bool(names_recipient.search(folded)) + bool(_DECIDING.search(folded))
        # After a question, a bare "yes" is an answer.
        if words or weight or asks or asked.get(where):
            detail = 0.3 * asks + min(len(words), 20) / 50 + 0.2 * number / len(messages)
            text = f"[m{number}] {without_markers(summary_line(quote))}"
            said = (where, message.author_id, folded if words else str(number))
            shown = _heading(message, scope, recipient), text, count_tokens(text) + 1
            lines[said] = Line(where, number, *shown, weight + detail)
        asked[where] = asks
    return sorted(lines.values())


def _heading(message: Message, scope: Scope, recipient: Recipient) -> str:
    day = transcript.heading(message.time, recipient.zone)
    if not recipient.names_channels:
        return day
    name = " ".join(without_markers(scope[message.conversation].name).split())
    return f"{day} in #{contained(clip(name, LONGEST_NAME))}"


def split_into_parts(lines: Iterable[Line], room: int) -> list[list[str]]:
    """Each part takes at most `room` tokens, and repeats the heading that it starts under."""
    parts: list[list[str]] = []
    left = 0
    for heading, group in groupby(lines, key=lambda line: line.heading):
        due = [heading]
        for line in group:
            left -= line.cost + sum(map(heading_cost, due))
            if left < 0:
                parts.append([])
                left, due = room - line.cost - heading_cost(heading), [heading]
            parts[-1] += [*due, line.text]
            due = []
    return parts


def heading_cost(heading: str) -> int:
    return count_tokens(heading) + 1


def most_important(lines: Sequence[Line], tokens: int) -> list[Line]:
    kept = []
    headed = set()
    for line in sorted(lines, key=lambda line: line.weight, reverse=True):
        cost = line.cost + (0 if line.heading in headed else heading_cost(line.heading))
        if cost <= tokens:
            tokens -= cost
            headed.add(line.heading)
            kept.append(line)
    return sorted(kept)
