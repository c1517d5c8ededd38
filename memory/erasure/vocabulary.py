"""How rare a word is, judged by the vocabulary of the local embeddings, commonest first."""

import json
import math
from collections.abc import Sequence
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

from memory.recall.english import SMALL_TALK
from memory.recall.words import fold, is_unspaced, stem

RARE = 1.0
COMMONEST = 0.1
"""That of small talk."""
_WORD_START = "▁"
_LEAST_COMMON = 0.6
# For the "000" of "85,000", and two characters of a script without spaces, which are no words.
_SHORT = 0.3
_LETTERS_OF_A_RARE_WORD = 12
# English chat has under a tenth of such words, and other languages a third or more.
_MOST_UNKNOWN = 0.3
_FEWEST_TO_JUDGE = 8


def rarity(stemmed: str) -> float:
    """From near 0 for "time" to `RARE` for "flowerpot"."""
    if stemmed.isdigit() or is_unspaced(stemmed):
        return _SHORT
    return _everyday().get(stemmed, RARE if len(stemmed) > 2 else _SHORT)


def foreign_rarity(stemmed: str) -> float:
    """For a language that the vocabulary hardly has. In any language, long words are rarer."""
    by_length = len(stemmed) / _LETTERS_OF_A_RARE_WORD
    if (known := rarity(stemmed)) < RARE or by_length >= 1:
        return known
    return _LEAST_COMMON * by_length**2


def is_foreign(stems: Sequence[str], word_count: int) -> bool:
    """`word_count` includes the stop words, which have no stems."""
    unknown = sum(rarity(word) == RARE and word.isalpha() for word in stems)
    return word_count >= _FEWEST_TO_JUDGE and unknown > _MOST_UNKNOWN * word_count


@cache
def _everyday() -> dict[str, float]:
    path = "wordllama/tokenizers/l2_supercat_tokenizer_config.json"
    tokenizer = Path(str(distribution("wordllama").locate_file(path))).read_bytes()
    ranks: dict[str, int] = json.loads(tokenizer)["model"]["vocab"]
    spread = _LEAST_COMMON - COMMONEST
    return {
        stem(fold(token[1:])): COMMONEST + spread * math.sqrt(rank / len(ranks))
        for token, rank in sorted(ranks.items(), key=lambda item: -item[1])
        if token[0] == _WORD_START and token[1:].isalpha()
    } | dict.fromkeys(map(stem, SMALL_TALK), COMMONEST)
