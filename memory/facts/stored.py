"""What someone said of something. Stored facts never change; reading decides which still hold."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from memory.facts.entities import Entity
from memory.recall.words import content_words
from storage.derived.segments import Content
from storage.messages.message import Position


class StoredFact(NamedTuple):
    subject: Entity
    relation: str
    object: Entity
    relation_key: str
    attribute: str
    """What it gives, if the subject has only one of that at a time: "home", "employer"."""
    speaker: Entity
    position: Position
    source_id: str
    topics: tuple[str, ...]
    """IDs that it shares with the facts that it corrects, or that correct it."""
    sources: tuple[Position, ...] = ()
    """The other messages that it was made from."""

    def __str__(self) -> str:
        return f"{self.subject.name} {self.relation} {self.object.name}"

    @property
    def slots(self) -> list[str]:
        """Of the facts that share a slot, only the latest holds."""
        attribute = [f"{self.subject.key}|={self.attribute}"] if self.attribute else []
        return [*self.topics, *attribute, f"{self.relation_slot}|{self.object.key}"]

    @property
    def relation_slot(self) -> str:
        """Taken only by a fact with an attribute: "lives in" has one object, "likes" has many."""
        return f"{self.subject.key}|{self.relation_key}"

    @property
    def terms(self) -> set[str]:
        """What it is found by."""
        entities = (*self.subject.terms, *self.object.terms)
        return {*content_words(str(self)), *entities, *self.slots, self.relation_slot}


def to_content(facts: Sequence[StoredFact]) -> Content:
    return Content(json.dumps(facts, ensure_ascii=False).encode(), items=len(facts))


def from_body(body: bytes) -> Iterator[StoredFact]:
    for index, row in enumerate(json.loads(body)):
        subject, relation, to, key, attribute, by, (time, seq), source_id, *links = row
        # Format 1 has no links.
        topics, sources = links or ([f"{seq}.{index}"], [])
        said = Entity(*subject), relation, Entity(*to), key, attribute, Entity(*by)
        yield StoredFact(*said, (time, seq), source_id, (*topics,), (*map(tuple, sources),))


def standing(facts: Iterable[StoredFact]) -> list[StoredFact]:
    """Newest first, without those that a later message repeats or corrects."""
    kept = []
    taken_at: dict[str, Position] = {}
    for fact in sorted(facts, key=lambda fact: fact.position, reverse=True):
        at, slots = fact.position, fact.slots
        if all(taken_at.get(slot, at) == at for slot in (*slots, fact.relation_slot)):
            kept.append(fact)
        # A bare "is" says too little to have one object.
        has_one_object = fact.attribute and content_words(fact.relation)
        for slot in (*slots, fact.relation_slot) if has_one_object else slots:
            taken_at.setdefault(slot, at)
    return kept
