"""Shortens a long catch-up with the summaries that upkeep has already written."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from memory.catchup.lines import Line
from memory.catchup.markers import without_markers
from memory.scope import Scope
from memory.summaries import reading
from memory.summaries.reading import Summary
from memory.tokens import clip, count_tokens
from storage.conversations import Conversation
from storage.database import Sql
from storage.derived import segments, summaries
from storage.messages.message import Message, MessageKey

# With fewer, a channel's stored summaries would save less than it takes to look for them.
LEAST_TO_ABRIDGE = 20


def stored_summaries(
    sql: Sql, scope: Scope, messages: Sequence[Message]
) -> dict[MessageKey | None, Summary]:
    by_conversation: defaultdict[int, list[Message]] = defaultdict(list)
    for message in messages:
        by_conversation[message.conversation].append(message)
    covered: dict[MessageKey | None, Summary] = {}
    for key, some in by_conversation.items():
        if len(some) >= LEAST_TO_ABRIDGE:
            covered |= _stored_in(sql, scope[key], some)
    return covered


def _stored_in(
    sql: Sql, conversation: Conversation, messages: Sequence[Message]
) -> dict[MessageKey | None, Summary]:
    """By the key of each message that one covers. Those that cover other messages are left out."""
    layer = summaries.layer_of(conversation)
    checked = segments.checked(sql, layer) or 0
    positions = [m.position for m in messages if m.key and m.key.seq <= checked]
    keys = {message.key for message in messages}
    covered: dict[MessageKey | None, Summary] = {}
    for summary in reading.load(sql, conversation, segments.leaves_holding(sql, layer, positions)):
        inside = segments.messages_in(sql, conversation, summary.segment.stretch)
        sources = {m.key for m in inside if m.seq <= checked and layer.is_made_from(m)}
        if sources <= keys:
            covered |= dict.fromkeys(sources, summary)
    return covered


def abridged_lines(
    lines: Sequence[Line],
    messages: Sequence[Message],
    stored: Mapping[MessageKey | None, Summary],
    longest: int,
) -> list[Line]:
    """Stored summaries replace the lines that they cover, apart from the important ones."""
    abridged = []
    used = set()
    for line in lines:
        summary = stored.get(messages[line.number - 1].key)
        if summary and (line.conversation, summary.segment) not in used:
            used.add((line.conversation, summary.segment))
            text = clip(f"(summary of what follows) {without_markers(summary.text)}", longest)
            abridged.append(line._replace(text=text, cost=count_tokens(text) + 1, weight=1))
        if not summary or line.weight >= 1:
            abridged.append(line)
    return abridged
