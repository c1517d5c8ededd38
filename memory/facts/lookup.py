"""Finds the facts that still hold, with no model call."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from memory.facts import claims
from memory.facts.claims import StoredFact
from memory.facts.entities import Entity, roster_of, speakers_until, thing
from memory.recall.words import content_words
from storage.conversations import Conversation
from storage.database import Database, Sql
from storage.derived import facts, segments
from storage.derived.segments import Segment
from storage.messages.message import END, Message
from storage.messages.spans import Span

# These keep a look-up the same at any length of history.
MOST_TERMS = 24
BATCHES_PER_TERM = 24
BATCHES_PER_HOP = 48
FACTS_PER_HOP = 40
BATCHES_PER_SLOT = 3


class Fact(NamedTuple):
    subject: str
    relation: str
    object: str
    said_by: str
    time: int
    source_id: str
    """The platform's ID of the message that stated it."""

    def __str__(self) -> str:
        return f"{self.subject} {self.relation} {self.object}"


def to_fact(claim: StoredFact) -> Fact:
    names = claim.subject.name, claim.relation, claim.object.name, claim.speaker.name
    return Fact(*names, claim.position[0], claim.source_id)


async def known_facts(database: Database, conversation: Conversation) -> list[Fact]:
    """All that still hold, newest first."""
    return await database.read(_known_facts, conversation)


def _known_facts(sql: Sql, conversation: Conversation) -> list[Fact]:
    shelf = _Shelf(sql, conversation)
    shelf.load(facts.all_batches(sql, facts.layer_of(conversation)))
    standing = shelf.standing()
    # One spelling for each thing, so that "atlas" and "Atlas" are one node of the graph.
    first = {entity.key: entity for claim in standing for entity in (claim.subject, claim.object)}
    return [
        to_fact(claim._replace(subject=first[claim.subject.key], object=first[claim.object.key]))
        for claim in standing
    ]


def related(
    sql: Sql, conversation: Conversation, question: Message, earlier: str, hops: int
) -> list[tuple[StoredFact, Span]]:
    """Facts up to `hops` from what was just named, best first, each with its batch's span."""
    shelf = _Shelf(sql, conversation)
    words = content_words(question.text)
    asked = words | _terms(shelf.roster.named_in(question.text))
    # The asker always counts as named, as "I" cannot be told in every language.
    named = asked | _terms([shelf.roster.person(question.author_id, question.label)])
    named |= content_words(earlier) | _terms(shelf.roster.named_in(earlier))
    scores: dict[StoredFact, float] = {}
    # A term's weight is that of the best fact that led to it.
    weights = {term: 1.0 if term in asked else 0.5 for term in named}
    for _ in range(hops):
        shelf.fetch(sorted(weights, key=lambda term: (-weights[term], -len(term), term)))
        reached = {
            claim: weight * (1 + _relevance(claim, asked))
            for claim in shelf.standing()
            if claim not in scores and (weight := _closeness(claim, weights))
        }
        best = sorted(reached, key=reached.__getitem__, reverse=True)[:FACTS_PER_HOP]
        scores |= {claim: reached[claim] for claim in best}
        weights = {
            term: scores[claim] / 3
            for claim in reversed(best)
            for term in _terms([claim.subject, claim.object]) - named
        }
    shelf.fetch_successors(scores)
    found = [claim for claim in shelf.standing() if claim in scores]
    found.sort(key=scores.__getitem__, reverse=True)
    return [(claim, shelf.spans[claim.source_id]) for claim in found]


def _terms(entities: Iterable[Entity]) -> set[str]:
    """A person's include their name, under which facts were filed before they first spoke."""
    return {term for entity in entities for term in (*entity.terms, *thing(entity.name).terms)}


def _closeness(claim: StoredFact, weights: dict[str, float]) -> float:
    """An entity is named by half of its words, so that "Atlas" finds "project Atlas"."""
    closest = 0.0
    for terms in (claim.subject.terms, claim.object.terms):
        hits = [weights[term] for term in terms if term in weights]
        if 2 * len(hits) >= len(terms):
            closest = max([closest, *hits])
    return closest


def _relevance(claim: StoredFact, asked: set[str]) -> int:
    said = {*claim.subject.terms, *claim.object.terms, *claim.relation_key.split()}
    return len((said | content_words(claim.attribute)) & asked)


class _Shelf:
    """The batches that one look-up has read so far."""

    def __init__(self, sql: Sql, conversation: Conversation) -> None:
        self._sql = sql
        self._conversation = conversation
        self._layer = facts.layer_of(conversation)
        self._loaded: set[int] = set()
        self._claims: list[StoredFact] = []
        self.roster = roster_of(sql, conversation, speakers_until(sql, conversation, END))
        self.spans: dict[str, Span] = {}

    def fetch(self, terms: Sequence[str]) -> None:
        """Rare terms first, as they tell the most."""
        found = [self._mentioning(term, BATCHES_PER_TERM) for term in terms[:MOST_TERMS]]
        numbers = dict.fromkeys(number for some in sorted(found, key=len) for number in some)
        self._load_numbers([n for n in numbers if n not in self._loaded][:BATCHES_PER_HOP])

    def fetch_successors(self, found: Iterable[StoredFact]) -> None:
        """Read whatever could have retired one of `found`."""
        slots = {slot for claim in found for slot in claim.slots}
        numbers = {n for slot in slots for n in self._mentioning(slot, BATCHES_PER_SLOT)}
        self._load_numbers(list(numbers - self._loaded))

    def load(self, batches: Sequence[Segment]) -> None:
        fresh = []
        for batch, body in segments.bodies(self._sql, self._layer, batches):
            self._loaded.add(batch.number)
            for claim in claims.from_body(body):
                fresh.append(claim)
                self.spans[claim.source_id] = batch.stretch.span
        entities = {e for claim in fresh for e in (claim.subject, claim.object, claim.speaker)}
        ids = [entity.person_id for entity in entities if entity.person_id]
        named = roster_of(self._sql, self._conversation, ids) if ids else self.roster
        now = {e: (named if e.person_id else self.roster).current(e) for e in entities}
        self._claims += [
            c._replace(subject=now[c.subject], object=now[c.object], speaker=now[c.speaker])
            for c in fresh
        ]

    def standing(self) -> list[StoredFact]:
        return claims.standing(self._claims)

    def _mentioning(self, term: str, limit: int) -> list[int]:
        return facts.batches_mentioning(self._sql, self._layer, term, limit)

    def _load_numbers(self, numbers: Sequence[int]) -> None:
        self.load(segments.by_numbers(self._sql, self._layer, numbers))
