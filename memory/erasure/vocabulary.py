"""How rare a word is, judged by the vocabulary of the local embeddings, commonest first."""

import json
import math
from collections.abc import Sequence
from functools import cache
from importlib.metadata import distribution

from memory.recall.words import fold, is_unspaced, stem

RARE = 1.0
_WORD_START = "▁"
_COMMONEST = 0.1
_LEAST_COMMON = 0.6
# For "42", and for two characters of a script without spaces, which are often no word at all.
_SHORT = 0.3
_LETTERS_OF_A_RARE_WORD = 12
# English chat has under a tenth of such words, and other languages a third or more.
_MOST_UNKNOWN = 0.3
_FEWEST_TO_JUDGE = 8


def rarity(stemmed: str) -> float:
    """From near 0 for "time" to `RARE` for "flowerpot"."""
    if is_unspaced(stemmed):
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
    tokenizer = distribution("wordllama").locate_file(path).read_text(encoding="utf-8")
    ranks: dict[str, int] = json.loads(tokenizer)["model"]["vocab"]
    spread = _LEAST_COMMON - _COMMONEST
    return {
        stem(fold(token[1:])): _COMMONEST + spread * math.sqrt(rank / len(ranks))
        for token, rank in sorted(ranks.items(), key=lambda item: -item[1])
        if token[0] == _WORD_START and token[1:].isalpha()
    }
