"""Finds the people whom a question names: by their account's name, or by what others call them."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from memory.recall.channel import Channel
from memory.recall.terms import greeting_term, term
from memory.recall.words import stem

# A nickname belongs to whoever has this share of the other voices around its greetings.
AGREEMENT = 0.7
LEAST_GREETINGS = 2
MOST_GREETINGS = 32
_AROUND = np.array([-1, 1])


class Person(NamedTuple):
    authors: list[int]
    """Everyone who goes by the name."""
    name_term: int
    """What others' mentions of them are filed under; 0 for the asker."""
    weight: float = 1.0


def people_named(
    words: Sequence[str], capitalized: Sequence[str], channel: Channel
) -> dict[str, Person]:
    by_term = {term(word): word for word in words}
    authors: dict[str, list[int]] = {}
    for author, name in channel.names.items():
        if name in by_term:
            authors.setdefault(by_term[name], []).append(author)
    # Only these may be nicknames, or "thanks man" would make one.
    for word in capitalized:
        if word not in authors and (author := _greeted_as(word, channel)):
            authors[word] = [author]
    return {word: Person(authors[word], term(stem(word))) for word in words if word in authors}


def _greeted_as(name: str, channel: Channel) -> int:
    """The author who speaks before and after others say "hi Kate", or 0."""
    rows = channel.postings.find(np.array([greeting_term(name)]))[1][-MOST_GREETINGS:]
    if len(rows) < LEAST_GREETINGS:
        return 0
    around = channel.timeline.around(rows, _AROUND)
    voices = channel["author"][around]
    votes = Counter(voices[(around >= 0) & (voices != channel["author"][rows])].tolist())
    agreed = (it for it, count in votes.items() if count >= AGREEMENT * votes.total())
    return int(next((it for it in agreed if it in channel.names), 0))
