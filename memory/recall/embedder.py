"""The local embeddings: wordllama's table of token vectors, summed over a text's tokens."""

import threading
from collections.abc import Sequence
from functools import cache
from importlib.metadata import distribution

import numpy as np

from memory.recall.arrays import Floats, Ints, best
from memory.recall.english import STOP_WORDS
from memory.recall.terms import term
from memory.recall.vectors import unit
from memory.recall.words import stem
from storage.index import DIMENSIONS

_WORD_START = "▁"
RELATED_WORDS = 24
LEAST_RELATED = 0.38
REMEMBERED_WORDS = 10_000


class Embedder:
    def __init__(self) -> None:
        from safetensors.numpy import load_file
        from tokenizers import Tokenizer

        # Importing wordllama would configure logging, and its loader goes to the network.
        folder = distribution("wordllama").locate_file("wordllama")
        tokenizer = Tokenizer.from_file(f"{folder}/tokenizers/l2_supercat_tokenizer_config.json")
        self._tokenizer = tokenizer.compile()
        table = load_file(f"{folder}/weights/l2_supercat_256.safetensors")["embedding.weight"]
        # It was trained so that its first dimensions stand alone. The rest add nothing measurable.
        self._table = np.ascontiguousarray(table[:, :DIMENSIONS], np.float32)
        whole_words = {
            token[1:].lower()
            for token in self._tokenizer.get_vocab()
            if token[0] == _WORD_START and token[1:].isascii() and token[1:].isalpha()
        }
        lexicon = sorted(word for word in whole_words - STOP_WORDS if len(word) > 2)
        self._lexicon_vectors = unit(self.embed(lexicon))
        self._lexicon_terms = np.array([term(stem(word)) for word in lexicon])
        self._common_terms = frozenset(self._lexicon_terms.tolist())
        self._related: dict[int, tuple[Ints, Floats]] = {}

    def embed(self, texts: Sequence[str]) -> Floats:
        """Not of unit length: the more that a text says, the longer its vector."""
        vectors = np.empty((len(texts), DIMENSIONS), np.float32)
        encodings = self._tokenizer.encode_batch(list(texts), add_special_tokens=False)
        for vector, encoding in zip(vectors, encodings, strict=True):
            np.add.reduce(self._table.take(encoding.ids, axis=0), out=vector)
        return vectors

    def is_common(self, word: str) -> bool:
        return term(stem(word)) in self._common_terms

    def related(self, word: str, vector: Floats) -> tuple[Ints, Floats]:
        """The terms of the common words nearest in meaning to `word`, and how near each is."""
        found = self._related.get(term(word))
        if found is None:
            nearness = self._lexicon_vectors @ unit(vector)
            nearest = best(nearness, RELATED_WORDS)
            nearest = nearest[nearness[nearest] > LEAST_RELATED]
            if len(self._related) >= REMEMBERED_WORDS:
                self._related.clear()
            found = self._related[term(word)] = self._lexicon_terms[nearest], nearness[nearest]
        return found


_loading = threading.Lock()
_load = cache(Embedder)


def local_embedder() -> Embedder:
    """The first call takes a few tenths of a second, so make it in a thread."""
    with _loading:
        return _load()
