"""Keeps a model's fact only if its quote, names and values are in the lines that it cites."""

import calendar
import re
import secrets
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, cast

from memory.facts.entities import Entity, Roster, plain
from memory.facts.stored import StoredFact
from memory.recall.words import content_words, fold, is_unspaced, stem
from storage.messages.message import Message, Position

MOST_GUESSES = 8
_WE = "team"
_DAYS_AND_MONTHS = [name.lower() for name in (*calendar.day_name, *calendar.month_name[1:])]
_CALENDAR = {stem(name[:end]): name[:3] for name in _DAYS_AND_MONTHS for end in range(3, 10)}
_LONG = re.compile(r"[^\W\d]{5}")
_CAPITALIZED = re.compile(r"\b[A-Z][A-Za-z]+\b")
_NUMBER = re.compile(r"\d+(?:[.:]\d+)*")
_THOUSANDS_COMMA = re.compile(r"(?<=\d),(?=\d{3})")
_GAP_IN_QUOTE = re.compile(r"\.\.\.|…")


class EvidenceLine(NamedTuple):
    """What the model reads under one number: a message, or a fact that is already known."""

    text: str
    origin: Message | StoredFact
    is_new: bool = False


class Proposal(NamedTuple):
    subject: str
    relation: str
    object: str
    attribute: str
    quote: str
    lines: list[int]
    conflicts: list[int]


def checked(
    proposals: Iterable[Proposal], lines: Mapping[int, EvidenceLine], roster: Roster
) -> list[StoredFact]:
    """The facts that hold up, each tied to those that the model says it conflicts with."""
    found = [(fact, it) for it in proposals if (fact := _find(it, lines, roster))]
    known = [line.origin for line in lines.values() if isinstance(line.origin, StoredFact)]
    kept: dict[tuple[str, str], StoredFact] = {}
    for fact, proposal in sorted(found, key=lambda pair: pair[0].position):
        topics: set[str] = set()
        for named in (lines[number].origin for number in proposal.conflicts if number in lines):
            stated_there = [it for it in (*known, *kept.values()) if it.position == named.position]
            rivals = [named] if isinstance(named, StoredFact) else stated_there
            closest = max(rivals, key=lambda rival: len(rival.terms & fact.terms), default=None)
            if closest and closest.terms & fact.terms:
                topics.update(closest.topics)
        kept[str(fact), fact.source_id] = fact._replace(topics=(*topics,) or fact.topics)
    return list(kept.values())


def _find(
    proposal: Proposal, lines: Mapping[int, EvidenceLine], roster: Roster
) -> StoredFact | None:
    """Models miscount, so a new line that has the quote counts as cited."""
    cited = [lines[number] for number in sorted(proposal.lines, reverse=True) if number in lines]
    pieces = [*map(_letters, _GAP_IN_QUOTE.split(proposal.quote or proposal.object))]
    quoted = [line for line in lines.values() if pieces[-1] in _letters(line.text)]
    for line in [*(it for it in cited if it in quoted), *cited, *quoted[-MOST_GUESSES:]]:
        said = " ".join(_letters(it.text) for it in (line, *cited))
        is_quoted = line.is_new and all(piece in said for piece in pieces)
        if is_quoted and (fact := _made_from(proposal, [line, *cited], lines, roster)):
            return fact._replace(sources=(*_sources(fact, cited, lines) - {fact.position},))
    return None


def _made_from(
    proposal: Proposal,
    cited: Sequence[EvidenceLine],
    lines: Mapping[int, EvidenceLine],
    roster: Roster,
) -> StoredFact | None:
    """The first of `cited` states it. A correction may take its names from what it corrects."""
    message, relation = cast(Message, cited[0].origin), proposal.relation
    speaker = roster.person(message.author_id, message.label)
    corrected = (lines[number] for number in proposal.conflicts if number in lines)
    evidence = "\n".join([_WE, *(line.text for line in (*cited, *corrected))])
    texts = [evidence, *(line.text for line in lines.values())]
    names = proposal.subject, proposal.object
    subject, to = (speaker if it in ("I", message.label) else roster.entity(it) for it in names)

    def is_borne_out(entity: Entity) -> bool:
        if entity.person_id:
            return entity == speaker or entity in roster.named_in(evidence)
        name, missing = entity.name, _missing(entity.name, evidence)
        # "Launch" may be written out as "Orion launch", if another line calls it that.
        is_partial = missing < _words(name) and not _NUMBER.search(" ".join(missing))
        rest = " ".join(it for it in name.split() if not _is_wording(it, name, evidence))
        return not missing or (is_partial and any(not _missing(rest, it) for it in texts))

    holds = is_borne_out(subject) and is_borne_out(to)
    named = " ".join(it for it in relation.split() if it != it.lower() or _NUMBER.search(it))
    if not holds or subject.key == to.key or not all(map(is_unspaced, _missing(named, evidence))):
        return None
    key = " ".join(map(stem, plain(relation).split()))
    said = subject, relation, to, key, fold(proposal.attribute), speaker
    return StoredFact(*said, message.position, message.id, (secrets.token_hex(6),))


def _is_wording(word: str, name: str, evidence: str) -> bool:
    """A plain word may be added ("coeliac disease") or spelt out ("3 yrs"), but not swapped."""
    before, _, after = map(re.escape, fold(name).partition(fold(word)))
    in_its_place = filter(content_words, re.findall(rf"\b{before}(\w+){after}\b", fold(evidence)))
    is_swapped = any(it[0] != word[0] or set(it) - set(word) for it in in_its_place)
    return word.isalpha() and word.islower() and stem(word) not in _CALENDAR and not is_swapped


def _sources(
    fact: StoredFact, cited: Sequence[EvidenceLine], lines: Mapping[int, EvidenceLine]
) -> set[Position]:
    """The cited lines, and the others that may have supplied one of its words."""
    own = [it.text for it in lines.values() if it in cited or it.origin.position == fact.position]
    words, unexplained = _words(str(fact)), _missing(str(fact), "\n".join(own))
    positions = set()
    for line in lines.values():
        shared, origin = words - _missing(str(fact), line.text), line.origin
        is_message = isinstance(origin, Message)
        # One word shared with a fact is just wording: "Bo lives in Oslo", "Ada lives in Lima".
        if line in cited or (shared & unexplained and (is_message or len(shared) > 1)):
            positions |= {origin.position, *(() if isinstance(origin, Message) else origin.sources)}
    return positions


def _letters(text: str) -> str:
    return plain(text).replace(" ", "")


def _words(text: str) -> set[str]:
    """Numbers stay whole and stand apart, so that "30s" has "30", and "3.10" lacks "3.1"."""
    words = {_CALENDAR.get(word, word) for word in content_words(_NUMBER.sub(" ", text))}
    return {*_NUMBER.findall(_THOUSANDS_COMMA.sub("", text)), *words} or {*plain(text).split()}


def _missing(name: str, text: str) -> set[str]:
    there, spaced = {*_words(text), *filter(str.isalpha, plain(text).split())}, f" {plain(text)}"
    # "Will" is a stop word, but not in "Will Smith".
    capitals = {fold(it) for it in _CAPITALIZED.findall(name) if not content_words(it)} - {"the"}
    lacking = {*_words(name), *capitals} - there
    # A long word may have gained an ending ("Kraków", "Krakowie"), or in Arabic a beginning.
    inside = {it for it in lacking if (f" {it}" if it.isascii() else it) in spaced}
    # A plain word may have been cut short in the chat ("physio").
    starts = tuple(it for it in there if len(it) > 3 and name.islower())
    inflected = {it for it in inside if is_unspaced(it) or _LONG.match(it)}
    return {it for it in lacking - inflected if not (it.isalpha() and it.startswith(starts))}
