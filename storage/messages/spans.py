"""Stretches of a conversation's time, by which derived rows name their sources.

A message keeps its time through an edit, and a run of any length is two numbers.
"""

import struct
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence

from storage.messages.message import Message

Span = tuple[int, int]
"""The times of a first and a last message."""

_PACKED = struct.Struct("<qq")


def covering(messages: Iterable[Message]) -> list[Span]:
    """For the stored ones among the messages of one conversation."""
    spans: list[Span] = []
    previous_seq = None
    for seq, time in sorted({(key.seq, m.time) for m in messages if (key := m.key)}):
        if seq - 1 == previous_seq and time >= spans[-1][1]:
            spans[-1] = (spans[-1][0], time)
        else:
            spans.append((time, time))
        previous_seq = seq
    return spans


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
