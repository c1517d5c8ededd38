"""Stretches of a conversation's time, by which derived rows name their sources.

A message keeps its time through an edit, and a run of any length is two numbers.
"""

from bisect import bisect_left
from collections.abc import Iterable, Sequence

Span = tuple[int, int]
"""The times of a first and a last message."""


def within(spans: Iterable[Sequence[int]], times: Sequence[int]) -> list[range]:
    """For each span that holds any of the sorted `times`, their indexes."""
    found = (
        range(bisect_left(times, first), bisect_left(times, last + 1)) for first, last in spans
    )
    return [indexes for indexes in found if indexes]
