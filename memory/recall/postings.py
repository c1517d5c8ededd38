"""Which rows hold each term."""

import numpy as np
from numpy.typing import NDArray

from memory.recall.arrays import Ints, Mask, ranges

Keys = NDArray[np.uint64]
"""Sorted, each a term in the high half and a row in the low."""

LONGEST_RUN = 1 << 20
_HALF = np.uint64(32)
_LOW = np.uint64(0xFFFFFFFF)


def keys_of(terms: Ints, rows: Ints) -> Keys:
    halves = np.empty((len(terms), 2), "<u4")
    halves[:, 0], halves[:, 1] = rows, terms
    keys = halves.view("<u8").ravel()
    keys.sort()
    return keys


def rows_of(keys: Keys) -> NDArray[np.uint32]:
    return keys.astype(np.uint32)


class Postings:
    """Runs of keys, oldest rows first. A new run joins the last while they are of like size, so
    that there are few runs and one new message costs little."""

    def __init__(self) -> None:
        self._runs: list[Keys] = []

    @property
    def nbytes(self) -> int:
        return sum(run.nbytes for run in self._runs)

    def add(self, keys: Keys) -> None:
        while self._runs and len(self._runs[-1]) < min(
            8 * len(keys) + 4096, LONGEST_RUN - len(keys)
        ):
            keys = np.concatenate([self._runs.pop(), keys])
            keys.sort(kind="stable")
        if len(keys):
            self._runs.append(keys)

    def keep_only(self, alive: Mask) -> None:
        for number, run in enumerate(self._runs):
            keep = alive[rows_of(run)]
            if not keep.all():
                self._runs[number] = run[keep]
        self._runs = [run for run in self._runs if len(run)]

    def find(self, terms: Ints) -> tuple[Ints, Ints]:
        """Every match, as a place in `terms` and a row."""
        # In order, each search goes over much of the memory that the last one fetched.
        order = terms.argsort()
        lowest = terms[order].astype(np.uint64) << _HALF
        places, rows = [np.empty(0, np.intp)], [np.empty(0, np.intp)]
        for run in self._runs:
            starts = run.searchsorted(lowest)
            # Most terms are typos that nobody made, and need no second search.
            (held,) = (run.take(starts, mode="clip") - lowest <= _LOW).nonzero()
            if len(held):
                starts = starts[held]
                counts = run.searchsorted(lowest[held] | _LOW) - starts
                places.append(order[held].repeat(counts))
                rows.append((run[ranges(starts, counts)] & _LOW).view(np.intp))
        return np.concatenate(places), np.concatenate(rows)

    def first(self, terms: Ints) -> Ints:
        """The earliest row that holds each term, or -1. Term 0 stands for none."""
        rows = np.full(len(terms), -1)
        (wanted,) = terms.nonzero()
        lowest = terms[wanted].astype(np.uint64) << _HALF
        for run in reversed(self._runs) if len(wanted) else ():
            distance = run.take(run.searchsorted(lowest), mode="clip") - lowest
            found = distance <= _LOW
            rows[wanted[found]] = distance[found]
        return rows
