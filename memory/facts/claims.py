"""What someone said of something. Claims never change; reading decides which still hold."""

import json
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from memory.facts import english
from memory.facts.entities import Entity
from memory.recall.words import content_words, fold, stem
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

    @property
    def triple(self) -> tuple[str, str, str]:
        return self.subject.key, self.relation_key, self.object.key

    @property
    def slots(self) -> list[str]:
        """What a claim that retires this one has in common with it."""
        names = [self.relation_key, *([f"={self.attribute}"] if self.attribute else [])]
        return [f"{self.subject.key}|{name}" for name in names]

    @property
    def terms(self) -> set[str]:
        """What it is found by."""
        words = content_words(f"{self.subject.name} {self.relation} {self.object.name}")
        return {*words, *self.subject.terms, *self.object.terms, *self.slots}


def relation_key(relation: str) -> str:
    """The same for "works at" and "does not work at", but not for "works on"."""
    bare = english.FILLER.sub(" ", english.NEGATION.sub(" ", fold(relation)))
    return " ".join(map(stem, re.findall(r"\w+", bare)))


def to_content(claims: Sequence[StoredFact]) -> Content:
    return Content(json.dumps(claims, ensure_ascii=False).encode(), items=len(claims))


def from_body(body: bytes) -> list[StoredFact]:
    return [
        StoredFact(
            Entity(*subject), relation, Entity(*to), key, attribute, Entity(*by), (*at,), source
        )
        for subject, relation, to, key, attribute, by, at, source in json.loads(body)
    ]


def standing(claims: Iterable[StoredFact]) -> list[StoredFact]:
    """Newest first, without repeats, and without those that a later message contradicts."""
    kept: dict[tuple[str, str, str], StoredFact] = {}
    filled_at: dict[str, Position] = {}
    for claim in sorted(claims, key=lambda claim: claim.position, reverse=True):
        if any(filled_at.get(slot, claim.position) > claim.position for slot in claim.slots):
            continue
        # A denial has the same triple as what it denies, so the later of the two stands.
        if kept.setdefault(claim.triple, claim) is claim and claim.attribute:
            filled_at |= dict.fromkeys(claim.slots, claim.position)
    return list(kept.values())
