"""The local embeddings: wordllama's table of token vectors, summed over a text's tokens."""

import threading
from collections.abc import Iterator, Sequence
from functools import cache
from importlib.metadata import distribution

import numpy as np

from memory.recall.arrays import Floats, Ints, best
from memory.recall.english import STOP_WORDS
from memory.recall.terms import term
from memory.recall.vectors import unit
from memory.recall.words import stem
from storage.derived.index import DIMENSIONS

_WORD_START = "▁"
RELATED_WORDS = 24
LEAST_RELATED = 0.38
# This many of the lexicon's words fit in the processor's cache.
BLOCK_WORDS = 256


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
        padded = np.pad(unit(self.embed(lexicon)), ((0, -len(lexicon) % BLOCK_WORDS), (0, 0)))
        self._lexicon_blocks = padded.reshape(-1, 1, BLOCK_WORDS, DIMENSIONS).mT.copy()
        self._lexicon_terms = np.array([term(stem(word)) for word in lexicon])
        self._common_terms = frozenset(self._lexicon_terms.tolist())

    def embed(self, texts: Sequence[str]) -> Floats:
        """Not of unit length: the more that a text says, the longer its vector."""
        vectors = np.empty((len(texts), DIMENSIONS), np.float32)
        encodings = self._tokenizer.encode_batch(list(texts), add_special_tokens=False)
        for vector, encoding in zip(vectors, encodings, strict=True):
            np.add.reduce(self._table.take(encoding.ids, axis=0), out=vector)
        return vectors

    def is_common(self, word: str) -> bool:
        return term(stem(word)) in self._common_terms

    def related(self, unit_vectors: Floats) -> Iterator[tuple[Ints, Floats]]:
        """For each word, the terms of the common words nearest in meaning, and how near each is."""
        # Each block is fetched once for all the words. One whole product would copy the lexicon.
        for in_blocks in (unit_vectors[:, None] @ self._lexicon_blocks).swapaxes(0, 1):
            nearness = in_blocks.ravel()
            (near,) = (nearness > LEAST_RELATED).nonzero()
            nearest = near[best(nearness[near], RELATED_WORDS)]
            yield self._lexicon_terms[nearest], nearness[nearest]


_loading = threading.Lock()
_load = cache(Embedder)


def local_embedder() -> Embedder:
    """The first call takes a few tenths of a second, so make it in a thread."""
    with _loading:
        return _load()
