"""Finds the facts that still hold, with no model call."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from memory.facts import stored
from memory.facts.entities import Entity, roster_of, speakers_until, thing
from memory.facts.stored import StoredFact
from memory.recall.words import content_words
from storage.conversations import Conversation
from storage.database import Database, Sql
from storage.derived import facts, segments
from storage.derived.segments import Segment
from storage.messages.message import END, Message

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

    def __str__(self) -> str:
        return f"{self.subject} {self.relation} {self.object}"


async def known_facts(database: Database, conversation: Conversation) -> list[Fact]:
    """All that still hold, newest first."""
    return await database.read(_known_facts, conversation)


def _known_facts(sql: Sql, conversation: Conversation) -> list[Fact]:
    batches = _Batches(sql, conversation)
    batches.load(facts.all_batches(sql, facts.layer_of(conversation)))
    standing = batches.standing()
    # One spelling for each thing, so that "atlas" and "Atlas" are one node of the graph.
    name = {entity.key: entity.name for it in standing for entity in (it.subject, it.object)}
    return [
        Fact(name[f.subject.key], f.relation, name[f.object.key], f.speaker.name, f.position[0])
        for f in standing
    ]


def related(
    sql: Sql, conversation: Conversation, question: Message, earlier: str, hops: int
) -> list[StoredFact]:
    """Facts up to `hops` from what was just named, best first."""
    batches = _Batches(sql, conversation)
    words = content_words(question.text)
    asked = words | _terms(batches.roster.named_in(question.text))
    # The asker always counts as named, as "I" cannot be told in every language.
    named = asked | _terms([batches.roster.person(question.author_id, question.label)])
    named |= content_words(earlier) | _terms(batches.roster.named_in(earlier))
    scores: dict[StoredFact, float] = {}
    # A term's weight is that of the best fact that led to it.
    weights = {term: 1.0 if term in asked else 0.5 for term in named}
    for _ in range(hops):
        batches.fetch(sorted(weights, key=lambda it: (-weights[it], -len(it), it))[:MOST_TERMS])
        reached = {
            fact: weight * (1 + _relevance(fact, asked))
            for fact in batches.standing()
            if fact not in scores and (weight := _closeness(fact, weights))
        }
        best = sorted(reached, key=reached.__getitem__, reverse=True)[:FACTS_PER_HOP]
        scores |= {fact: reached[fact] for fact in best}
        weights = {
            term: scores[fact] / 3
            for fact in reversed(best)
            for term in _terms([fact.subject, fact.object]) - named
        }
    return batches.best(scores)


def bearing_on(sql: Sql, conversation: Conversation, text: str, most: int) -> list[StoredFact]:
    """The facts that `text` is likeliest to correct or be corrected by, best first."""
    batches = _Batches(sql, conversation)
    terms = content_words(text) | _terms(batches.roster.named_in(text))
    batches.fetch(sorted(terms))
    scores = {fact: len(fact.terms & terms) + bool(fact.attribute) for fact in batches.standing()}
    close = sorted((it for it in scores if it.terms & terms), key=scores.__getitem__, reverse=True)
    return batches.best({fact: scores[fact] for fact in close[:most]})


def _terms(entities: Iterable[Entity]) -> set[str]:
    """A person's include their name, under which facts were filed before they first spoke."""
    return {term for entity in entities for term in (*entity.terms, *thing(entity.name).terms)}


def _closeness(fact: StoredFact, weights: dict[str, float]) -> float:
    """An entity is named by half of its words, so that "Atlas" finds "project Atlas"."""
    closest = 0.0
    for terms in (fact.subject.terms, fact.object.terms):
        hits = [weights[term] for term in terms if term in weights]
        if 2 * len(hits) >= len(terms):
            closest = max([closest, *hits])
    return closest


def _relevance(fact: StoredFact, asked: set[str]) -> int:
    said = {*fact.subject.terms, *fact.object.terms, *fact.relation_key.split()}
    return len((said | content_words(fact.attribute)) & asked)


class _Batches:
    """The batches that one look-up has read so far."""

    def __init__(self, sql: Sql, conversation: Conversation) -> None:
        self._sql = sql
        self._conversation = conversation
        self._layer = facts.layer_of(conversation)
        self._loaded: set[int] = set()
        self._facts: list[StoredFact] = []
        self.roster = roster_of(sql, conversation, speakers_until(sql, conversation, END))

    def fetch(self, terms: Sequence[str]) -> None:
        """Rare terms first, as they tell the most."""
        found = [self._mentioning(term, BATCHES_PER_TERM) for term in terms]
        numbers = dict.fromkeys(number for some in sorted(found, key=len) for number in some)
        self._load_numbers([n for n in numbers if n not in self._loaded][:BATCHES_PER_HOP])

    def best(self, scores: Mapping[StoredFact, float]) -> list[StoredFact]:
        """Best first, after reading whatever could have retired one of them."""
        slots = {slot for fact in scores for slot in (*fact.slots, fact.relation_slot)}
        numbers = {n for slot in slots for n in self._mentioning(slot, BATCHES_PER_SLOT)}
        self._load_numbers(list(numbers - self._loaded))
        found = [fact for fact in self.standing() if fact in scores]
        return sorted(found, key=scores.__getitem__, reverse=True)

    def load(self, batches: Sequence[Segment]) -> None:
        self._loaded.update(batch.number for batch in batches)
        bodies = segments.bodies(self._sql, self._layer, batches)
        fresh = [fact for _, body in bodies for fact in stored.from_body(body)]
        entities = {e for fact in fresh for e in (fact.subject, fact.object, fact.speaker)}
        ids = [entity.person_id for entity in entities if entity.person_id]
        named = roster_of(self._sql, self._conversation, ids) if ids else self.roster
        now = {e: (named if e.person_id else self.roster).current(e) for e in entities}
        self._facts += [
            it._replace(subject=now[it.subject], object=now[it.object], speaker=now[it.speaker])
            for it in fresh
        ]

    def standing(self) -> list[StoredFact]:
        return stored.standing(self._facts)

    def _mentioning(self, term: str, limit: int) -> list[int]:
        return facts.batches_mentioning(self._sql, self._layer, term, limit)

    def _load_numbers(self, numbers: Sequence[int]) -> None:
        self.load(segments.by_numbers(self._sql, self._layer, numbers))
