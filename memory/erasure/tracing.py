"""Finds the sources of replies whose prompts did not quote them, or were never recorded."""

import asyncio
from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import islice
from weakref import WeakValueDictionary

from memory.erasure.repeats import ReplyWording, parts, rare_parts
from memory.summaries import reading
from storage import conversations
from storage.conversations import Conversation
from storage.database import Database, Sql
from storage.derived import segments, summaries
from storage.derived.segments import Segment
from storage.messages import log, untraced
from storage.messages.message import START, MessageKey, Position, StoredMessage
from storage.messages.spans import Span, holding
from storage.messages.untraced import Leads

# The past is read once for this many replies.
BATCH = 5_000
# These keep each read short.
REPLIES_AT_ONCE = 10
PAGE = 500
MOST_WITH_A_RARE_PART = 10
MOST_ROOTS = 200
MOST_UNDER_A_SUMMARY = 1_000

_Untraced = tuple[StoredMessage, Leads]
_Found = dict[int, dict[int, set[int]]]
"""By conversation and then by a reply's seq, the seqs of its likely sources there."""


class Tracer:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._locks: WeakValueDictionary[int, asyncio.Lock] = WeakValueDictionary()

    async def trace(self, key: int) -> None:
        """Record the sources of all of a conversation's replies. It compares outside the writer."""
        read, write = self._database.read, self._database.write
        async with self._locks.setdefault(key, asyncio.Lock()):
            conversation = await read(conversations.get, key)
            while batch := await read(untraced.oldest, conversation, BATCH):
                far = await self._far_back([r for r, at in batch if at.whole_past])
                for start in range(0, len(batch), REPLIES_AT_ONCE):
                    some = batch[start : start + REPLIES_AT_ONCE]
                    await write(untraced.settle, key, await read(_sources, conversation, some, far))

    async def _far_back(self, replies: Sequence[StoredMessage]) -> _Found:
        """The earlier messages that share a number, a key or a rare word with each reply."""
        read, found = self._database.read, {}
        for key in {key for reply in replies for key in reply.conversations}:
            conversation = await read(conversations.get, key)
            search = await asyncio.to_thread(
                _Search, [r for r in replies if key in r.conversations]
            )
            position: Position | None = START
            while position:
                position = await read(search.read_page, conversation, position)
            found[key] = search.found
        return found


class _Search:
    def __init__(self, replies: Sequence[StoredMessage]) -> None:
        self.found: dict[int, set[int]] = defaultdict(set)
        self._until = max((reply.time for reply in replies), default=0)
        self._wanted: dict[str, list[StoredMessage]] = defaultdict(list)
        self._seen: dict[str, int] = defaultdict(int)
        for reply in replies:
            for part in rare_parts(reply.text):
                self._wanted[part].append(reply)

    def read_page(self, sql: Sql, conversation: Conversation, after: Position) -> Position | None:
        """Returns where to go on from, if anywhere."""
        page = log.following(sql, conversation, after, PAGE)
        for message in page:
            for part in self._wanted.keys() & parts(message.content):
                for reply in self._wanted[part]:
                    if message.position < reply.position:
                        self.found[reply.seq].add(message.seq)
                self._seen[part] += 1
                if self._seen[part] == MOST_WITH_A_RARE_PART:
                    del self._wanted[part]
        return page[-1].position if page and page[-1].time < self._until else None


def _sources(
    sql: Sql, conversation: Conversation, replies: Sequence[_Untraced], far: _Found
) -> dict[int, set[MessageKey]]:
    found = {}
    any_from_before = any(leads.whole_past for _, leads in replies)
    erased = untraced.erased_replies(sql, conversation.key) if any_from_before else []
    for reply, leads in replies:
        asked = log.by_ids(sql, conversation, [reply.reply_to]) if reply.reply_to else []
        held = []
        # What a reply of this release took from other conversations was recorded with it.
        for key in reply.conversations if leads.whole_past else [conversation.key]:
            there = conversations.get(sql, key)
            held += [m for span in leads.spans for m in untraced.latest_in(sql, there, span)]
            held += log.by_seqs(sql, there, list(far.get(key, {}).get(reply.seq, ())))
        names = {message.label for message in (*asked, *held)}
        wording = ReplyWording(reply.text, "".join(question.text for question in asked), names)
        for span in leads.summary_spans:
            held += _under_summaries(sql, conversation, wording, span)
        held.sort(key=lambda message: message.position)
        texts = {m.key: m.content for m in held if m.key != reply.key}
        own = {message.key for message in held if message.kind == "bot"}
        found[reply.seq] = wording.sources(texts, own) | {question.key for question in asked}
        # Nobody can compare the words of an erased reply, so any that was quoted counts.
        quoted = [span for span in leads.spans if span[0] > START[0]]
        found[reply.seq] |= {
            MessageKey(conversation.key, seq) for time, seq in erased if holding(quoted, [time])
        }
    return found


def _under_summaries(
    sql: Sql, conversation: Conversation, wording: ReplyWording, span: Span
) -> list[StoredMessage]:
    """Follows the reply's words down from the summaries of `span`, to the messages under them."""
    layer, after = summaries.layer_of(conversation), (span[0], 0)
    # A summary may have been dropped since the reply read it.
    stretches = [gap for gap in segments.gaps(sql, layer, MOST_ROOTS, after) if _meets(gap, span)]
    level: Collection[Segment] = summaries.roots(sql, layer, MOST_ROOTS, after)
    while level := [segment for segment in level if _meets(segment.stretch, span)]:
        loaded = reading.load(sql, conversation, sorted(level, key=lambda each: each.stretch))
        taken = wording.sources({summary.segment: summary.text for summary in loaded}, derived=True)
        stretches += [segment.stretch for segment in taken if segment.level == 0]
        level = segments.select(sql, layer, "parent IN ?", [segment.number for segment in taken])
    return [
        message
        for stretch in stretches
        for message in islice(
            segments.messages_in(sql, conversation, stretch), MOST_UNDER_A_SUMMARY
        )
        if message.time <= span[1] and layer.is_made_from(message)
    ]


def _meets(stretch: segments.Stretch, span: Span) -> bool:
    first, last = stretch.span
    return (first < span[1] and last > span[0]) or (span[0] <= first and last <= span[1])
