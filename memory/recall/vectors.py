"""Unit vectors at a byte a dimension, searched first by their signs alone."""

import numpy as np
from numpy.typing import NDArray

from memory.recall.arrays import Column, Floats, Ints

# How many rows are compared in full, after their signs have ruled out the rest.
SHORTLIST = 512
MOST_SIGNS = 256
# Signs are compared this many rows at a time, so that the work stays in the processor's cache.
STRIDE = 32_768


def unit(vectors: Floats) -> Floats:
    lengths = np.sqrt(np.einsum("...i,...i", vectors, vectors))
    return np.asarray(vectors / np.maximum(lengths, 1e-9)[..., None])


def quantize(vectors: Floats) -> NDArray[np.int8]:
    scaled = unit(vectors) * _scale(vectors.shape[-1])
    return np.asarray(np.clip(np.rint(scaled), -127, 127), np.int8)


def _scale(dimensions: int) -> float:
    """Leaves room for a component five times the usual size."""
    return float(25 * dimensions**0.5)


def _signs(vectors: Floats | Ints) -> NDArray[np.uint64]:
    """Of the first dimensions, 64 to a word."""
    packed = np.packbits(vectors[:, :MOST_SIGNS] > 0, axis=1)
    signs = np.zeros((len(vectors), -(-packed.shape[1] // 8) * 8), np.uint8)
    signs[:, : packed.shape[1]] = packed
    return signs.view(np.uint64)


class Vectors:
    def __init__(self, dimensions: int, room: int) -> None:
        self.dimensions = dimensions
        self._vectors = Column(np.int8, room, dimensions)
        self._signs = [Column(np.uint64, room) for _ in range(0, min(dimensions, MOST_SIGNS), 64)]

    def __len__(self) -> int:
        return len(self._vectors.values)

    @property
    def nbytes(self) -> int:
        return len(self) * (self.dimensions + 8 * len(self._signs))

    def extend(self, vectors: NDArray[np.int8]) -> None:
        self._vectors.extend(vectors)
        for column, signs in zip(self._signs, _signs(vectors).T, strict=True):
            column.extend(signs)

    def erase(self, rows: Ints) -> None:
        for column in (self._vectors, *self._signs):
            column.values[rows[rows < len(self)]] = 0

    def put(self, rows: Ints, vectors: NDArray[np.int8]) -> None:
        """Any rows that this skips hold zeros."""
        if (missing := int(rows.max()) + 1 - len(self)) > 0:
            self.extend(np.zeros((missing, self.dimensions), np.int8))
        self._vectors.values[rows] = vectors
        for column, signs in zip(self._signs, _signs(vectors).T, strict=True):
            column.values[rows] = signs

    def similarity(self, rows: Ints, query: Floats) -> Floats:
        """`query` may be several vectors, one to a column."""
        vectors = self._vectors.values.take(rows, axis=0, mode="clip").astype(np.float32)
        return vectors @ (query / _scale(self.dimensions))

    def count_agreement(self, query: Floats, out: NDArray[np.int16]) -> None:
        """Writes a positive number for each row, higher the more signs it shares with `query`."""
        out[:] = MOST_SIGNS + 1
        (query_signs,) = _signs(query[None])
        for start in range(0, len(self), STRIDE):
            part = slice(start, start + STRIDE)
            for column, signs in zip(self._signs, query_signs, strict=True):
                out[part] -= np.bitwise_count(column.values[part] ^ signs)
