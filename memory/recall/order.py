"""Rows in the order of conversation: lane by lane, in time, and cut into bursts of talk.

A lane is a thread, or what a channel has outside its threads.
"""

import numpy as np

from memory.recall.arrays import Ints, Mask
from storage import clock

_TICK = clock.SECOND // 100
# A pause this long ends a burst, except in a thread, which keeps to its subject.
PAUSE = 3 * clock.HOUR // _TICK
# A busy channel never pauses.
LONGEST_BURST = 64
_LAST_TICK = (1 << 39) - 1
# A key is a lane and a time. With a bit to spare, two lanes are further apart than any two times.
_TIME_BITS = 40
_THREAD_BIT = 1 << _TIME_BITS


class ConversationOrder:
    def __init__(self) -> None:
        self._lanes: dict[int, int] = {}
        """By channel and thread. A thread's is odd."""
        self._keys: Ints = np.empty(0, np.int64)
        self._unplaced: list[Ints] = []
        self._order: Ints = np.empty(0, np.intp)
        self._place: Ints = np.empty(0, np.int32)
        self._stale = False
        self.burst: Ints = np.empty(0, np.intp)
        """Each row's. An erased row's is meaningless."""
        self.burst_sizes: Ints = np.empty(0, np.intp)
        self.burst_starts: Ints = np.empty(0, np.intp)
        """Each burst's first row."""

    @property
    def nbytes(self) -> int:
        return 32 * len(self._place) + 100 * len(self._lanes)

    def extend(self, channels: Ints, threads: Ints, times: Ints) -> None:
        """Call `settle` before reading, once for any number of changes."""
        pairs, places = np.unique(channels.astype(np.int64) << 32 | threads, return_inverse=True)
        lanes = [
            self._lanes.setdefault(pair, 2 * len(self._lanes) + bool(pair & 0xFFFFFFFF))
            for pair in pairs.tolist()
        ]
        ticks = np.clip(times // _TICK, 0, _LAST_TICK)
        self._unplaced.append(np.array(lanes, np.int64)[places] << _TIME_BITS | ticks)
        self._stale = True

    def keep_only(self, alive: Mask) -> None:
        self.settle()
        keep = alive[self._order]
        self._keys, self._order, self._stale = self._keys[keep], self._order[keep], True

    def settle(self) -> None:
        if not self._stale:
            return
        known = len(self._place)
        total = known + sum(map(len, self._unplaced))
        keys = np.concatenate([self._keys, *self._unplaced])
        order = np.concatenate([self._order, np.arange(known, total)])
        if (keys[1:] < keys[:-1]).any():
            # Nearly in order already, which a stable sort finishes in linear time.
            moves = keys.argsort(kind="stable")
            keys, order = keys[moves], order[moves]
        self._keys, self._order, self._unplaced, self._stale = keys, order, [], False
        self.burst_sizes = _burst_sizes(keys)
        self.burst_starts = order[self.burst_sizes.cumsum() - self.burst_sizes]
        self._place = np.zeros(total, np.int32)
        self._place[order] = np.arange(len(order), dtype=np.int32)
        self.burst = np.zeros(total, np.intp)
        self.burst[order] = np.arange(len(self.burst_sizes)).repeat(self.burst_sizes)

    def places(self, rows: Ints) -> Ints:
        """Numbers that sort rows in the order of conversation."""
        return self._place[rows]

    def around(self, rows: Ints, steps: Ints) -> Ints:
        """For each step, the row that far from each of `rows`, or -1 if a pause parts them."""
        own = self._place.take(rows)
        places = own + steps[:, None]
        near = _are_near(self._keys.take(own), self._keys.take(places, mode="clip"))
        near &= (places >= 0) & (places < len(self._order))
        return np.where(near, self._order.take(places, mode="clip"), -1)


def _are_near(keys: Ints, others: Ints) -> Mask:
    reach = np.where(keys & _THREAD_BIT, _LAST_TICK, PAUSE)
    return np.asarray(abs(keys - others) <= reach)


def _burst_sizes(keys: Ints) -> Ints:
    gaps = np.flatnonzero(keys[1:] - keys[:-1] > PAUSE)
    ends = gaps[~_are_near(keys[gaps], keys[gaps + 1])] + 1
    sizes = np.diff(np.concatenate([[0], ends, [len(keys)]]))
    pieces = -(-sizes // LONGEST_BURST)
    # Even pieces, of which the last takes the remainder.
    even = sizes // np.maximum(pieces, 1)
    cut = even.repeat(pieces)
    cut[pieces.cumsum()[pieces > 0] - 1] += (sizes - even * pieces)[pieces > 0]
    return np.asarray(cut)
