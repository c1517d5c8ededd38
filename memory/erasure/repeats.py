"""Which of the texts that a reply was shown it took something from.

It took a number, a key or a password from every text that has it, and a rare word from the first.
Everyday words add up: a text is a source if it supplies words and pairs of words that few others
do, or much of what the reply says, above all if it also bears on the question.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Mapping
from functools import cache
from heapq import nlargest
from itertools import chain, pairwise
from math import sqrt
from typing import TypeVar

from memory.erasure.codes import Codes, folded, may_have_codes, squeezed
from memory.erasure.vocabulary import (
    COMMONEST,
    RARE,
    everyday_stems,
    foreign_rarity,
    is_foreign,
    rarity,
)
from memory.recall.english import STOP_WORDS
from memory.recall.words import split_words, stem

K = TypeVar("K")
_Phrase = str | tuple[str, str]
"""A word's stem, or the stems of two in a row."""

# A text that scores 1 is a source. benchmarks/erasing/errors.py measures both errors.
PARTICULAR_WEIGHT = 0.4
RELEVANCE_WEIGHT = 1.5
ENOUGH_FOR_THE_BEST = 0.85
# A reply of one everyday word is in countless texts, and cannot have come of them all.
MOST_BY_SCORE = 6
# A rare word that more people's messages have is simply what the channel talks about.
MOST_WITH_A_RARE_WORD = 2
# Shorter words turn up by chance when the spaces are taken out of a text.
SHORTEST_RESPACED = 7

_ASCII_WORD = re.compile("[a-z0-9]+(?:'t)?")
# Nearly every polite sentence in Japanese or Korean has one of these, as English has "is".
_POLITE_ENDING = re.compile(
    "(?:と思い|てい|でい|あり|ござい)?(?:ます|ました|ません)|です|でした|でしょう|ください|습니다|입니다|합니다|세요"
)
_SENTENCE_END = re.compile(r"(?<=[.!?;])\s+|[\n。！？]")


class ReplyWording:
    """The words of one reply. Those of its question, and people's `names`, have no source."""

    def __init__(self, reply: str, question: str = "", names: Iterable[str] = ()) -> None:
        text, self._stems = folded(reply), _Stems()
        self._codes, self._squeezed = Codes(reply), squeezed(text)
        named, asked = (
            set(self._stems.of(" ".join(map(folded, names)))),
            self._stems.of(folded(question)),
        )
        sentences = list(map(self._stems.of, _SENTENCE_END.split(text)))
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
        self._long_words = list(filter(self._is_long_and_rare, self._stems))

    def sources(
        self, texts: Mapping[K, str], replies: Container[K] = (), *, derived: bool = False
    ) -> set[K]:
        """`texts` are oldest first.

        The bot's own `replies` make no word commoner, and nor do texts that a model `derived`.
        """
        folded_texts = {key: folded(text) for key, text in texts.items()}
        found = {key for key, text in folded_texts.items() if self._codes.shared_with(text)}
        stems = {key: self._stems.of(text) for key, text in folded_texts.items()}
        # "swordfish" is in "sword fish", whichever of the two the reply has.
        respaced = {
            self._stems[word]
            for word in self._stems
            if word in self._squeezed and self._is_long_and_rare(word)
        }
        suppliers: dict[_Phrase, list[K]] = defaultdict(list)
        scores: dict[K, float] = defaultdict(float)
        for key, its_stems in stems.items():
            phrases: set[_Phrase] = {*respaced.intersection(its_stems)}
            if self._long_words:
                letters = squeezed(folded_texts[key])
                phrases.update(self._stems[word] for word in self._long_words if word in letters)
            if words := self._words.intersection(its_stems):
                phrases.update(words, self._pairs.intersection(pairwise(its_stems)))
                scores[key] = self._coverage(words, its_stems, key in replies)
            for phrase in phrases:
                suppliers[phrase].append(key)
        for phrase, keys in suppliers.items():
            weight = self._weight(phrase)
            for key in keys:
                scores[key] += PARTICULAR_WEIGHT * weight / len(keys)
            if weight == RARE and (
                derived or sum(key not in replies for key in keys) <= MOST_WITH_A_RARE_WORD
            ):
                found.add(keys[0])
        enough = min(max([ENOUGH_FOR_THE_BEST, *scores.values()]), 1)
        best = nlargest(MOST_BY_SCORE, scores, key=scores.__getitem__)
        return found.union(key for key in best if scores[key] >= enough)

    def _coverage(self, words: set[str], stems: list[str], is_reply: bool) -> float:
        """For a text that supplies `words`, how much of the reply and of its question it has."""
        # To say much the same as an earlier reply, such as "Noted", is only a habit.
        if is_reply and 2 * len(words) > len(set(stems) - self._given):
            return 0
        share = self._share(words, self._words)
        relevance = self._share(self._asked.intersection(stems), self._asked)
        is_small_talk = all(self._rarity(word) == COMMONEST for word in words)
        return (0 if is_small_talk else share) + RELEVANCE_WEIGHT * relevance * sqrt(share)

    def _share(self, some: Collection[str], words: Collection[str]) -> float:
        if len(some) in (0, len(words)):
            return bool(some)
        return sum(map(self._rarity, some)) / sum(map(self._rarity, words))

    def _weight(self, phrase: _Phrase) -> float:
        if isinstance(phrase, str):
            return self._rarity(phrase)
        return sum(map(self._rarity, phrase)) / 2

    def _is_long_and_rare(self, word: str) -> bool:
        if len(word) < SHORTEST_RESPACED or not (stemmed := self._stems[word]):
            return False
        return stemmed not in self._given and self._rarity(stemmed) == RARE


class _Stems(dict[str, str]):
    """Of the words that are not everyday ones, by spelling. A stop word has an empty stem."""

    def __missing__(self, word: str) -> str:
        stemmed = self[word] = "" if word in STOP_WORDS or word.endswith("'t") else stem(word)
        return stemmed

    def of(self, text: str) -> list[str]:
        everyday = everyday_stems().get
        return [stemmed for word in _words(text) if (stemmed := everyday(word) or self[word])]


def _words(text: str) -> list[str]:
    if text.isascii():
        return _ASCII_WORD.findall(text)
    return split_words(_POLITE_ENDING.sub(" ", text))


def parts(text: str) -> list[str]:
    """Its words as they are spelled, and its numbers, keys and passwords."""
    plain = folded(text)
    if not may_have_codes(plain):
        return _words(plain)
    codes = Codes(text)
    return [*_words(plain), *codes.numbers, *codes.keys, *codes.passwords]


def rare_parts(text: str) -> set[str]:
    """Enough to find a reply's likely sources in a long history, for `ReplyWording` to judge."""
    codes, stems = Codes(text), _Stems()
    words = {word for word in _words(folded(text)) if rarity(stems[word]) == RARE}
    return words | codes.numbers | codes.keys | codes.passwords
