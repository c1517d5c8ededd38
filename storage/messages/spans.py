"""Stretches of a conversation's time, by which derived rows name their sources.

A message keeps its time through an edit, and a run of any length is two numbers.
"""

import struct
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence

Span = tuple[int, int]
"""The times of a first and a last message."""

_PACKED = struct.Struct("<qq")


def within(spans: Iterable[Sequence[int]], times: Sequence[int]) -> list[range]:
    """For each span that holds any of the sorted `times`, their indexes."""
    found = (
        range(bisect_left(times, first), bisect_left(times, last + 1)) for first, last in spans
    )
    return [indexes for indexes in found if indexes]


def holding(spans: Iterable[Span], times: Sequence[int]) -> list[Span]:
    """Those that hold any of the sorted `times`."""
    end = len(times)
    return [
        span for span in spans if (at := bisect_left(times, span[0])) < end and times[at] <= span[1]
    ]


def pack(spans: Iterable[Span]) -> bytes:
    return b"".join(_PACKED.pack(*span) for span in spans)


def unpack(packed: bytes) -> Iterator[Span]:
    return _PACKED.iter_unpack(packed)
