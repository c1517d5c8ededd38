"""Finds the people whom a question names: by their account's name, or by what others call them."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from memory.recall.arrays import Mask
from memory.recall.corpus import Corpus
from memory.recall.terms import greeting_term, term
from memory.recall.words import stem

# A nickname belongs to whoever has this share of the other voices around its greetings.
AGREEMENT = 0.7
LEAST_GREETINGS = 2
MOST_GREETINGS = 32
_AROUND = np.array([-1, 1])


class NamedPerson(NamedTuple):
    wrote: Mask
    """The rows of everyone who goes by the name."""
    name_term: int
    """What others' mentions of them are filed under; 0 for the asker."""
    weight: float = 1.0


def people_named(
    words: Sequence[str], capitalized: Sequence[str], corpus: Corpus
) -> dict[str, NamedPerson]:
    authors = corpus.authors_named(map(term, words))
    people = {}
    for word in words:
        wrote = corpus.written_by(authors[term(word)]) if term(word) in authors else None
        # Only these may be nicknames, or "thanks man" would make one.
        if (wrote is None or not wrote.any()) and word in capitalized:
            author = _greeted_as(word, corpus)
            wrote = corpus.written_by([author]) if author else None
        if wrote is not None and wrote.any():
            people[word] = NamedPerson(wrote, term(stem(word)))
    return people


def _greeted_as(name: str, corpus: Corpus) -> int:
    """The author who speaks before and after others say "hi Kate", or 0."""
    rows = corpus.find(np.array([greeting_term(name)]))[1]
    rows = rows[corpus.at("time", rows).argsort(kind="stable")[-MOST_GREETINGS:]]
    if len(rows) < LEAST_GREETINGS:
        return 0
    around = corpus.around(rows, _AROUND)
    voices = corpus.at("author", around)
    votes = Counter(voices[(around >= 0) & (voices != corpus.at("author", rows))].tolist())
    agreed = (it for it, count in votes.items() if count >= AGREEMENT * votes.total())
    return int(next((it for it in agreed if corpus.is_person(it)), 0))
