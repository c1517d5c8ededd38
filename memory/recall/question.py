"""Reads a question: which words it seeks, whom and when it is about, and what it asks for."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from memory.periods import Period, find_period
from memory.recall import traits
from memory.recall.arrays import Ints, Mask
from memory.recall.channel_names import Named, channels_named
from memory.recall.corpus import Corpus
from memory.recall.english import FRAMING, PADDING, SMALL_TALK, STOP_WORDS
from memory.recall.people import NamedPerson, people_named
from memory.recall.query import Query
from memory.recall.question_words import QUESTION_WORDS
from memory.recall.terms import id_term, message_term, phrase_terms, term
from memory.recall.words import fold, is_unspaced, split_words, stem

MOST_WORDS = 24
# A script without spaces is read in overlapping pairs, of which one word makes several.
MOST_PAIRS = 64
MOST_PEOPLE = 4
ENOUGH_WORDS = 3
# A pasted log is asked about at its start or its end.
EDGE_CHARACTERS = 1000
# How much a word counts when it is not the question's own subject.
BORROWED = 0.6
FRAMING_WORD = 0.3
DATE_WORD = 0.2
# "I" is said in many questions whose answer came from someone else.
ASKER = 0.2

_ASKER = re.compile(r"\b(?:(?<!how do )(?<!can )(?<!should )i|im|my|mine|myself|about me)\b")
_HOW_ARE_YOU = re.compile(r"\bhow (?:are (?:you|things)|(?:is|was) your)\b")
_LOWER_CASE_WORD = re.compile(r"(?<![@\w])[a-z]+")
_POINTS_BACK = re.compile(
    r"^(?:and|but|so|also|what about|how about)\b|\b(?:it|that|this|there|then|those|them|they|he"
    r"|she|him|his|her|their|else|more)\b"
)
_JUST_NOW = re.compile(r"\b(?:just|above|so far|going on|(?:this|the|our) (?:conversation|chat))\b")
_AFTER_WHAT = re.compile(r"\bwhat (\w+)")
_BOTS_WORDS = re.compile(
    r"\b(?:did(?:n't)? you|you(?:'ve| have)? (?:\w\w+[^e\W]ed|said|told|gave|wrote|made|sent))\b"
)
_ASKS_FOR = (
    (
        traits.TELLS_TIME,
        re.compile(r"^(?:and )?when|how long|wh(?:at|ich) (?:year|month|day|date)"),
    ),
    (traits.HAS_NUMBER, re.compile(r"how (?:many|much|long|old)|what time")),
    (traits.HAS_NAME, re.compile(r"\b(?:who|which|name|called|title)")),
    (traits.HAS_PLACE, re.compile(r"\b(?:where|place|location|town|cit[yi]|countr[yi])")),
)


@dataclass(frozen=True, slots=True)
class ParsedQuery:
    words: dict[str, float]
    """How much each counts, before its rarity does."""
    phrases: list[int]
    """The terms for its words in pairs."""
    people: list[NamedPerson]
    """In the order named, so the first is likely the subject."""
    period: Period | None
    asks_for: int
    """The traits that an answer would have."""
    asks_what_bot_said: bool
    thread: int
    channels: Named

    def secondhand(self, kinds: Ints) -> Mask:
        """By rows' traits. The bot's replies are the source, for a question about what it said."""
        mask = traits.SECONDHAND | (traits.BY_BOT if self.asks_what_bot_said else 0)
        return np.asarray(kinds & mask == traits.SECONDHAND)


def is_small_talk(text: str) -> bool:
    folded = fold(abridge(text))
    words = set(split_words(folded))
    if words & SMALL_TALK or _HOW_ARE_YOU.search(folded):
        words -= PADDING
    if not words <= SMALL_TALK:
        return False
    # "Why?" and "who am I" have no content words either, but they do ask something.
    asks = bool(re.search(r"\bwh(?:o|at|en|ere|y|ich)\b", folded))
    return not asks or bool(re.search(r"\bwhat'?s up\b", folded))


def leans_on_recent_talk(text: str) -> bool:
    """Whether it says too little to stand alone, as with "any thoughts?" or "is that wise?"."""
    folded = fold(abridge(text))
    words = set(split_words(folded)) - SMALL_TALK
    if _JUST_NOW.search(folded) or all(map(_only_frames, words)):
        return True
    return len(words) <= (2 * ENOUGH_WORDS if _POINTS_BACK.search(folded) else 1)


def abridge(text: str) -> str:
    if len(text) <= 2 * EDGE_CHARACTERS:
        return text
    return f"{text[:EDGE_CHARACTERS]} {text[-EDGE_CHARACTERS:]}"


def parse_query(query: Query, corpus: Corpus) -> ParsedQuery:
    text = abridge(query.text)
    channels = channels_named(fold(text), corpus.conversations)
    folded = channels.rest
    period, undated = find_period(folded, query.now, corpus.latest_time, query.zone)
    own = split_words(undated)
    words = {word: FRAMING_WORD if _only_frames(word) else 1.0 for word in own}
    if _is_follow_up(undated, own, period):
        words |= {word: BORROWED for word in _subject_of(query.earlier) if word not in words}
    capitalized = [word for word in words if word != word.title() and word.title() in text]
    people = people_named(list(words), capitalized[: 2 * MOST_PEOPLE], corpus)
    if period:
        # "The party on 3 May" was announced before that day, in those words.
        words = dict.fromkeys(split_words(folded), DATE_WORD) | words
    # Who spoke is weighed apart from what was said. But "bill" may be no name, and a name may be
    # all there is to go on.
    names = people.keys() - set(_LOWER_CASE_WORD.findall(text))
    words = {word: weight for word, weight in words.items() if word not in names} or words
    named = list(people.values())
    if query.asker_id and _ASKER.search(folded):
        named.insert(0, NamedPerson(corpus.written_by([id_term(query.asker_id)]), 0, ASKER))
    return ParsedQuery(
        words=_most_telling(words),
        phrases=sorted(set(phrase_terms(term(stem(word)) for word in own[:MOST_PAIRS]))),
        people=named[:MOST_PEOPLE],
        period=period,
        asks_for=_asks_for(folded),
        asks_what_bot_said=bool(_BOTS_WORDS.search(folded)),
        thread=message_term(corpus.home.key, query.thread),
        channels=channels,
    )


def _only_frames(word: str) -> bool:
    return word in QUESTION_WORDS or stem(word) in FRAMING


def _asks_for(folded: str) -> int:
    wanted = sum(trait for trait, pattern in _ASKS_FOR if pattern.search(folded))
    # "What band" asks for a name, as "which" does, and "what is" need not.
    if not wanted and set(_AFTER_WHAT.findall(folded)) - STOP_WORDS - FRAMING:
        return traits.HAS_NAME
    return wanted


def _is_follow_up(folded: str, words: list[str], period: Period | None) -> bool:
    if _POINTS_BACK.search(folded):
        return len(words) <= 3
    return not (words or period or _ASKER.search(folded))


def _subject_of(turns: Sequence[str]) -> list[str]:
    """The last exchange's words, and earlier ones while those are too few to go on."""
    words: list[str] = []
    for count, turn in enumerate(reversed(turns), 1):
        words += split_words(fold(abridge(turn)))[: MOST_WORDS // 2]
        if count >= 2 and len(set(words)) >= ENOUGH_WORDS:
            break
    return words


def _most_telling(words: dict[str, float]) -> dict[str, float]:
    """Long words tend to be the rare ones."""
    most = MOST_PAIRS if any(map(is_unspaced, words)) else MOST_WORDS
    kept = sorted(words, key=lambda word: (words[word], len(word)), reverse=True)[:most]
    return {word: words[word] for word in kept}
