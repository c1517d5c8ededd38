"""How rare a word is, judged by the vocabulary of the local embeddings, commonest first."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from typing import NamedTuple

from memory.recall.english import SMALL_TALK, STOP_WORDS
from memory.recall.words import fold, is_unspaced, stem

RARE = 1.0
COMMONEST = 0.1
"""That of small talk."""
_WORD_START = "▁"
_LEAST_COMMON = 0.6
# For the "000" of "85,000", and two characters of a script without spaces, which are no words.
_SHORT = 0.3
# Thai, Lao, Burmese and Khmer have alphabets, so a pair of their characters says still less.
_TWO_LETTERS = 0.12
_AFTER_THE_ALPHABETS = "\u1800"
_DIGIT = re.compile("[0-9]")
_LETTERS_OF_A_RARE_WORD = 12
_EACH_LETTER = 0.075
# English chat has under a tenth of such words, and other languages a third or more.
_MOST_UNKNOWN = 0.3
_FEWEST_TO_JUDGE = 8


def rarity(stemmed: str) -> float:
    """From near 0 for "time" to `RARE` for "flowerpot"."""
    if is_unspaced(stemmed):
        return _SHORT if stemmed >= _AFTER_THE_ALPHABETS else _TWO_LETTERS
    if stemmed.isdigit():
        return _SHORT
    return _vocabulary().rarities.get(stemmed, RARE if len(stemmed) > 2 else _SHORT)


def foreign_rarity(stemmed: str) -> float:
    """For a language that the vocabulary hardly has. In any language, long words are rarer."""
    known = rarity(stemmed)
    if len(stemmed) >= _LETTERS_OF_A_RARE_WORD or stemmed.isdigit() or is_unspaced(stemmed):
        return known
    by_length = _EACH_LETTER * len(stemmed)
    # The few words that the vocabulary has of such a language are its commonest.
    return by_length if known == RARE else min(known, by_length / 2)


def is_foreign(stems: Sequence[str], word_count: int) -> bool:
    """`word_count` includes the stop words, which have no stems."""
    unknown = sum(rarity(word) == RARE and not _DIGIT.search(word) for word in stems)
    return word_count >= _FEWEST_TO_JUDGE and unknown > _MOST_UNKNOWN * word_count


def everyday_stems() -> Mapping[str, str]:
    """By spelling, since looking one up is ten times as quick as stemming. No user wrote them."""
    return _vocabulary().stems


class _Vocabulary(NamedTuple):
    stems: dict[str, str]
    rarities: dict[str, float]
    """By stem."""


@cache
def _vocabulary() -> _Vocabulary:
    path = "wordllama/tokenizers/l2_supercat_tokenizer_config.json"
    tokenizer = Path(str(distribution("wordllama").locate_file(path))).read_bytes()
    ranks: dict[str, int] = json.loads(tokenizer)["model"]["vocab"]
    spread = _LEAST_COMMON - COMMONEST
    stems, rarities = {}, {}
    for token, rank in sorted(ranks.items(), key=lambda item: -item[1]):
        if token[0] == _WORD_START and token[1:].isalpha():
            word = fold(token[1:])
            stems[word] = stem(word)
            rarities[stems[word]] = COMMONEST + spread * math.sqrt(rank / len(ranks))
    return _Vocabulary(
        {word: stemmed for word, stemmed in stems.items() if word not in STOP_WORDS},
        rarities | dict.fromkeys(map(stem, SMALL_TALK), COMMONEST),
    )
