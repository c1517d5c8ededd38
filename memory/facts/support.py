"""Accepts a model's fact only if a message's own words bear it out."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from memory.facts import english
from memory.facts.claims import StoredFact, relation_key
from memory.facts.entities import Entity, Roster
from memory.recall.words import content_words, fold, is_unspaced
from storage.messages.message import Message

LONGEST_PART = 120
# Enough for "vive" to find "vivo", in languages that have no stemmer here.
STEM_LETTERS = 3
LINES_THAT_A_PRONOUN_REACHES = 2

_CLAUSE_END = re.compile(r"[.!;,]\s|\bbut\b|\band\b|\n")


class Line(NamedTuple):
    message: Message
    text: str
    """What it states."""


class Proposal(NamedTuple):
    subject: str
    relation: str
    object: str
    attribute: str
    line: int | None


def supported(proposal: Proposal, lines: Sequence[Line], roster: Roster) -> StoredFact | None:
    """Small models miscount, so the line that the model names is only the first to be tried."""
    parts = (proposal.subject, proposal.relation, proposal.object)
    if not all(0 < len(part) <= LONGEST_PART for part in parts):
        return None
    for index in sorted(range(len(lines)), key=lambda index: index + 1 != proposal.line):
        before = lines[max(index - LINES_THAT_A_PRONOUN_REACHES, 0) : index]
        if claim := _claim(proposal, lines[index], before, roster):
            return claim
    return None


def _claim(
    proposal: Proposal, line: Line, before: Sequence[Line], roster: Roster
) -> StoredFact | None:
    message, relation = line.message, proposal.relation
    speaker = roster.person(message.author_id, message.label)

    def resolve(name: str) -> Entity | None:
        if fold(name) in english.PRONOUNS:
            return None
        if fold(name) in english.SPEAKER or name == message.label:
            return speaker
        return roster.entity(name)

    def is_present(entity: Entity) -> bool:
        if entity == speaker and _speaks_of_self(line.text, speaker, roster):
            return True
        return _names(line.text, entity, roster)

    subject, target = resolve(proposal.subject), resolve(proposal.object)
    if not subject or not target or subject.key == target.key or not is_present(target):
        return None
    refers_back = not line.text.isascii() or english.BACK_REFERENCE.search(line.text)
    if not is_present(subject) and not (
        refers_back and any(_names(earlier.text, subject, roster) for earlier in before)
    ):
        return None
    if not _states(line.text, relation) or _flips(line.text, proposal):
        return None
    attribute = _attribute(proposal, subject)
    key = relation_key(relation)
    return StoredFact(
        subject, relation, target, key, attribute, speaker, message.position, message.id
    )


def _speaks_of_self(text: str, speaker: Entity, roster: Roster) -> bool:
    """Many languages, and much chat, leave out the "I"."""
    return bool(english.FIRST_PERSON.search(text)) or not roster.named_in(text) - {speaker}


def _names(text: str, entity: Entity, roster: Roster) -> bool:
    if entity.person_id:
        return entity in roster.named_in(text)
    if words := content_words(entity.name):
        return words <= content_words(text) or (not text.isascii() and entity.name in text)
    return bool(entity.key) and re.search(rf"\b{re.escape(entity.name)}\b", text) is not None


def _states(text: str, relation: str) -> bool:
    """Whether the relation is in the text's words, or in others known to mean the same."""
    folded = fold(text)
    if any(
        same.search(fold(relation)) and same.search(folded) for same in english.ATTRIBUTES.values()
    ):
        return True
    words = content_words(relation)
    starts = {word[:STEM_LETTERS] for word in content_words(text)}
    return not words or any(
        word in folded if is_unspaced(word) else word[:STEM_LETTERS] in starts for word in words
    )


def _flips(text: str, proposal: Proposal) -> bool:
    """Whether the fact denies what the text affirms of its object, or the reverse."""
    words = content_words(proposal.object)
    clauses = [part for part in _CLAUSE_END.split(text) if words & content_words(part)]
    denies = bool(english.NEGATION.search(f"{proposal.relation} {proposal.object}"))
    return bool(clauses) and all(bool(english.NEGATION.search(part)) != denies for part in clauses)


def _attribute(proposal: Proposal, subject: Entity) -> str:
    relation = fold(proposal.relation)
    if english.NEGATION.search(relation):
        return ""
    for attribute, wording in english.ATTRIBUTES.items():
        # A meeting that "moved to Monday" has not changed its home.
        if wording.search(relation) and (subject.person_id or not proposal.attribute):
            return attribute
    return "" if english.MANY.fullmatch(relation) else fold(proposal.attribute)[:LONGEST_PART]
