"""The array types that ranking passes around, and a few things that NumPy lacks."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]


class Column:
    """An array that grows at its end. Room that is never written to takes no memory."""

    def __init__(self, dtype: DTypeLike, room: int, *width: int) -> None:
        self._room: NDArray[Any] = np.empty((room, *width), dtype)
        self.values = self._room[:0]

    def extend(self, values: NDArray[Any]) -> None:
        start, end = len(self.values), len(self.values) + len(values)
        if end > len(self._room):
            self._room = np.empty((end + end // 2, *self._room.shape[1:]), self._room.dtype)
            self._room[:start] = self.values
        self._room[start:end] = values
        self.values = self._room[:end]


def joined(arrays: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """Like `np.concatenate`, but a lone array is not copied."""
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)


def distinct(values: Ints) -> Ints:
    """Like `np.unique`, which takes ten times as long over a few hundred numbers."""
    ordered = np.sort(values)
    return np.concatenate([ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]]])


def ranges(starts: Ints, counts: Ints) -> Ints:
    """`count` consecutive numbers from each start, end to end."""
    offsets = (starts + counts - counts.cumsum()).repeat(counts)
    return np.asarray(offsets + np.arange(len(offsets)))


def best(scores: NDArray[Any], count: int) -> Ints:
    """The places of the highest scores, in no order. Of equal ones, the last."""
    if len(scores) <= count:
        return np.arange(len(scores))
    # A sample's best sets a floor under the whole's, which spares partitioning most of it.
    sample = scores[:: max(1, int((len(scores) / count) ** 0.5))]
    places = np.flatnonzero(scores >= np.partition(sample, -count)[-count])
    high = scores[places]
    floor = np.partition(high, -count)[-count]
    return np.concatenate([places[high == floor], places[high > floor]])[-count:]


def best_among(group: Mask, scores: NDArray[Any], count: int) -> Ints:
    """For scores that are not negative. It may add places from outside a group that scores 0."""
    if np.count_nonzero(group) > len(group) // 4:
        return best(scores * group, count)
    # Masking would leave little but zeros, and `best` is slow among ties.
    members = np.flatnonzero(group)
    return members[best(scores[members], count)]
