"""Upkeep's steps. Each is read in one snapshot, and committed only if its messages remain."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

from memory.facts import evidence, extraction, stored
from memory.facts.entities import Roster
from memory.facts.evidence import EvidenceLine
from memory.facts.stored import StoredFact
from memory.model import BackgroundModel
from memory.summaries import reading, writing
from memory.summaries.reading import Summary
from memory.summaries.writing import Length
from storage.conversations import Conversation
from storage.database import Sql
from storage.derived import facts, segments, summaries
from storage.derived.segments import Content, Layer, Segment, Stretch
from storage.messages import log
from storage.messages.message import StoredMessage


@dataclass(frozen=True, slots=True)
class Result:
    content: Content = field(default_factory=Content)
    facts: Sequence[StoredFact] = ()


class Step(Protocol):
    async def perform(self, model: BackgroundModel) -> Result: ...

    def give_up(self) -> Result:
        """What is stored when the model has failed at it too often."""

    def commit(self, sql: Sql, conversation: Conversation, result: Result) -> None: ...


class Reconciling:
    """Only reopens the leaves that messages have since arrived in, as every commit does first."""

    async def perform(self, model: BackgroundModel) -> Result:
        return Result()

    def give_up(self) -> Result:
        return Result()

    def commit(self, sql: Sql, conversation: Conversation, result: Result) -> None:
        pass


@dataclass(frozen=True, slots=True)
class Batch:
    layer: Layer
    stretch: Stretch
    messages: Sequence[StoredMessage]
    """The layer's sources in the stretch, oldest first."""

    def is_unchanged(self, sql: Sql, conversation: Conversation) -> bool:
        """False after an erasure, an edit or an arrival."""
        present = segments.messages_in(sql, conversation, self.stretch)
        seqs = [message.seq for message in present if self.layer.is_made_from(message)]
        return seqs[::-1] == [message.seq for message in self.messages]

    def set_aside(self) -> Result:
        return Result(Content(set_aside=len(self.messages)))


@dataclass(frozen=True, slots=True)
class Summarizing:
    batch: Batch
    length: Length

    async def perform(self, model: BackgroundModel) -> Result:
        if not (messages := self.batch.messages):
            return Result()
        text = await writing.summarize(model, messages, self.length)
        labels = {m.author_id: m.label for m in messages if m.kind == "person"}
        return Result(reading.to_content(text, labels))

    def give_up(self) -> Result:
        return self.batch.set_aside()

    def commit(self, sql: Sql, conversation: Conversation, result: Result) -> None:
        if self.batch.is_unchanged(sql, conversation):
            summaries.add_leaf(sql, self.batch.layer, self.batch.stretch, result.content)


@dataclass(frozen=True, slots=True)
class Merging:
    level: int
    parts: Sequence[Segment]
    texts: Sequence[Summary]
    length: Length

    async def perform(self, model: BackgroundModel) -> Result:
        if len(self.texts) < 2 and self.level != summaries.OVERVIEW:
            return self._result("".join(part.text for part in self.texts))
        dated = [part.dated() for part in self.texts]
        return self._result(await writing.merge(model, dated, self.length))

    def give_up(self) -> Result:
        return self._result(writing.stitch([part.text for part in self.texts], self.length))

    def commit(self, sql: Sql, conversation: Conversation, result: Result) -> None:
        layer = summaries.layer_of(conversation)
        summaries.add_over(sql, layer, self.level, self.parts, result.content)

    def _result(self, text: str) -> Result:
        labels = {key: label for part in self.texts for key, label in part.labels.items()}
        return Result(reading.to_content(text, labels))


@dataclass(frozen=True, slots=True)
class Extracting:
    batch: Batch
    background: Sequence[EvidenceLine]
    """Known facts, then the lines just before the batch."""
    roster: Roster
    window: int

    async def perform(self, model: BackgroundModel) -> Result:
        kept: list[StoredFact] = []
        proposed = 0
        for new in extraction.calls_for(self.batch.messages, self.window):
            lines = dict(enumerate([*self.background, *new], 1))
            proposals = await extraction.propose(model, lines, self.window)
            proposed += len(proposals)
            kept += await asyncio.to_thread(evidence.checked, proposals, lines, self.roster)
        if proposed and not kept:
            # The messages may well state something, so they stay in the prompt as they are.
            return self.give_up()
        return Result(stored.to_content(kept), kept)

    def give_up(self) -> Result:
        return self.batch.set_aside()

    def commit(self, sql: Sql, conversation: Conversation, result: Result) -> None:
        layer, stretch = self.batch.layer, self.batch.stretch
        sources = {position for fact in result.facts for position in fact.sources}
        outside = [seq for time, seq in sources if not stretch.holds((time, seq))]
        sources_remain = len(log.by_seqs(sql, conversation, outside)) == len(outside)
        if sources_remain and self.batch.is_unchanged(sql, conversation):
            terms = {term for fact in result.facts for term in fact.terms}
            facts.add_batch(sql, layer, stretch, result.content, terms, outside)
