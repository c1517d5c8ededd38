"""Which of the texts that a reply was shown it took something from.

It took a number, a key or a password from every text that has it, and a rare word from the first.
Everyday words add up: a text is a source if it supplies words and pairs of words that few others
do, or much of what the reply says, above all if it also bears on the question.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Mapping
from functools import cache
from itertools import chain, pairwise
from math import sqrt
from typing import TypeVar

from memory.erasure.codes import Codes
from memory.erasure.vocabulary import RARE, foreign_rarity, is_foreign, rarity
from memory.recall.english import SMALL_TALK
from memory.recall.words import fold, split_words, stem

K = TypeVar("K")
_Phrase = str | tuple[str, str]
"""A word's stem, or the stems of two in a row."""

# A text that scores 1 is a source. benchmarks/erasing/errors.py measures both errors.
PARTICULAR_WEIGHT = 0.4
RELEVANCE_WEIGHT = 1.5
ENOUGH_FOR_THE_BEST = 0.85
# A rare word that more people's messages have is simply what the channel talks about.
MOST_WITH_A_RARE_WORD = 2

_SMALL_TALK = frozenset(map(stem, SMALL_TALK))
_SENTENCE_END = re.compile(r"(?<=[.!?;])\s+|[\n。！？]")
# Shorter words turn up by chance when the spaces are taken out of a text.
_LONG_WORD = re.compile(r"[^\W\d_]{8,}")


class Wording:
    """That of one reply. Words of its question and people's `names` are taken from no text."""

    def __init__(self, reply: str, question: str = "", names: Iterable[str] = ()) -> None:
        self._stem = cache(stem)
        self._codes = Codes(reply)
        named, asked = set(self._stems(fold(" ".join(names)))), self._stems(fold(question))
        sentences = [self._stems(part) for part in _SENTENCE_END.split(self._codes.folded)]
        foreign = is_foreign([*asked, *chain(*sentences)], len(f"{question} {reply}".split()))
        self._rarity = cache(foreign_rarity if foreign else rarity)
        self._asked, self._given = set(asked) - named, {*asked, *named}
        self._words = set(chain(*sentences)) - self._given
        self._pairs = {
            pair
            for words in sentences
            for pair in pairwise(words)
            if named.isdisjoint(pair) and not self._words.isdisjoint(pair)
        }
        self._long_words = self._long_rare_words(self._codes)

    def sources(self, texts: Mapping[K, str], replies: Container[K] = ()) -> set[K]:
        """`texts` are oldest first. `replies` are the bot's own, which make no word commoner."""
        found: set[K] = set()
        suppliers: dict[_Phrase, list[K]] = defaultdict(list)
        scores: dict[K, float] = defaultdict(float)
        for key, text in texts.items():
            codes = Codes(text)
            if self._codes.are_in_both(codes):
                found.add(key)
            stems = self._stems(codes.folded)
            words = self._words.intersection(stems)
            pairs = self._pairs.intersection(pairwise(stems)) if words else ()
            for phrase in (*words | self._respaced(codes), *pairs):
                suppliers[phrase].append(key)
            # A reply that is mostly the same as an earlier one, such as "Noted", is a habit.
            if words and not (
                key in replies and self._share(words, set(stems) - self._asked) > 0.5
            ):
                share = self._share(words, self._words)
                relevance = self._share(self._asked.intersection(stems), self._asked)
                scores[key] = share + RELEVANCE_WEIGHT * relevance * sqrt(share)

        for phrase, keys in suppliers.items():
            weight = self._weight(phrase)
            for key in keys:
                scores[key] += PARTICULAR_WEIGHT * weight / len(keys)
            if weight == RARE and sum(k not in replies for k in keys) <= MOST_WITH_A_RARE_WORD:
                found.add(keys[0])
        enough = min(max([ENOUGH_FOR_THE_BEST, *scores.values()]), 1)
        return found.union(key for key, score in scores.items() if score >= enough)

    def _stems(self, folded: str) -> list[str]:
        return [word for word in map(self._stem, split_words(folded)) if word not in _SMALL_TALK]

    def _weight(self, phrase: _Phrase) -> float:
        if isinstance(phrase, str):
            return self._rarity(phrase)
        return sum(map(self._rarity, phrase)) / 2

    def _share(self, some: Collection[str], words: Collection[str]) -> float:
        if len(some) == len(words):
            return float(bool(some))
        return sum(map(self._rarity, some)) / sum(map(self._rarity, words))

    def _respaced(self, other: Codes) -> set[str]:
        """Rare words that only one of the two writes as one word, such as "swordfish"."""
        mine = (word for word in self._long_words if word in other.letters)
        theirs = (word for word in self._long_rare_words(other) if word in self._codes.letters)
        return set(map(self._stem, chain(mine, theirs)))

    def _long_rare_words(self, codes: Codes) -> list[str]:
        return [
            word
            for word in _LONG_WORD.findall(codes.folded)
            if self._rarity(self._stem(word)) == RARE and self._stem(word) not in self._given
        ]


def rare_parts(text: str) -> set[str]:
    """Enough to find a reply's likely sources in a long history, for `Wording` to judge."""
    codes = Codes(text)
    words = {word for word in map(stem, split_words(codes.folded)) if rarity(word) == RARE}
    return words | codes.numbers | codes.keys | codes.passwords
