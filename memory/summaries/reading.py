"""Stored summaries, as a prompt shows them."""

import json
import re
from collections.abc import Mapping, Sequence
from datetime import UTC, tzinfo
from typing import NamedTuple

from memory.asking import shared_out
from memory.context import Derived
from memory.tokens import clip, count_tokens
from storage import clock, people
from storage.conversations import Conversation
from storage.database import Sql
from storage.derived import segments, summaries
from storage.derived.segments import Content, Segment
from storage.messages.message import START

MOST_PARTS = 48
# Cut any shorter, a part would be little more than its dates.
SHORTEST_PART = 24


class Summary(NamedTuple):
    segment: Segment
    text: str
    labels: Mapping[str, str]
    """The people that it names, by ID."""

    def dated(self, zone: tzinfo = UTC) -> str:
        days = dict.fromkeys(clock.day_of(time, zone) for time in self.segment.stretch.span)
        return f"({' to '.join(days)}) {self.text}"


def to_content(text: str, labels: Mapping[str, str]) -> Content:
    if not text:
        return Content()
    named = {person_id: label for person_id, label in labels.items() if label in text}
    return Content(json.dumps([text, named], ensure_ascii=False).encode(), items=1)


def load(sql: Sql, conversation: Conversation, found: Sequence[Segment]) -> list[Summary]:
    """Those that have text, with people under their current names."""
    bodies = segments.bodies(sql, summaries.layer_of(conversation), found)
    stored = [Summary(segment, *json.loads(body)) for segment, body in bodies]
    ids = list({person_id for summary in stored for person_id in summary.labels})
    known = people.find(sql, conversation.space, ids) if ids else {}
    current = {person.id: person.label for person in known.values() if person.label}
    return [_renamed(summary, current) for summary in stored]


def _renamed(summary: Summary, current: Mapping[str, str]) -> Summary:
    labels = {key: current.get(key, label) for key, label in summary.labels.items()}
    if labels == summary.labels:
        return summary
    new = {label: labels[key] for key, label in summary.labels.items()}
    any_old = "|".join(map(re.escape, sorted(new, key=len, reverse=True)))
    text = re.sub(rf"(?<!\w)(?:{any_old})(?!\w)", lambda old: new[old[0]], summary.text)
    return Summary(summary.segment, text, labels)


def fewest_parts(sql: Sql, conversation: Conversation) -> list[Summary]:
    """The overview, if there is one, then the roots that it does not cover."""
    layer = summaries.layer_of(conversation)
    overview = summaries.overview(sql, layer)
    after = overview[0].stretch.until if overview else START
    return load(sql, conversation, [*overview, *summaries.roots(sql, layer, MOST_PARTS, after)])


def whole_summary(
    sql: Sql, conversation: Conversation, tokens: int, zone: tzinfo = UTC
) -> list[Derived]:
    """While upkeep lags the parts may be too many, and each is then cut short."""
    parts = fewest_parts(sql, conversation)[-max(tokens // SHORTEST_PART, 1) :]
    texts = shared_out([part.dated(zone) for part in parts], tokens - len(parts))
    return [
        Derived(text, [part.segment.stretch.span])
        for part, text in zip(parts, texts, strict=True)
        if text
    ]


def latest_summary(
    sql: Sql, conversation: Conversation, tokens: int, zone: tzinfo = UTC
) -> list[Derived]:
    """The newest parts that fit, or the start of the very newest."""
    roots = summaries.roots(sql, summaries.layer_of(conversation), tokens // SHORTEST_PART)
    parts = load(sql, conversation, roots)
    derived = [Derived(part.dated(zone), [part.segment.stretch.span]) for part in parts]
    while len(derived) > 1 and summary_cost(derived) > tokens:
        del derived[0]
    return [part._replace(text=clip(part.text, tokens - 1)) for part in derived]


def summary_cost(parts: Sequence[Derived]) -> int:
    return sum(count_tokens(part.text) + 1 for part in parts)
