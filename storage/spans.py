"""Stretches of a conversation's time, by which derived rows name their sources.

A message keeps its time through an edit, and a run of any length is two numbers.
"""

from bisect import bisect_left
from collections.abc import Iterable, Sequence

Span = tuple[int, int]
"""The times of a first and a last message."""

_MOST_SPANS = 200


def within(spans: Iterable[Sequence[int]], times: Sequence[int]) -> list[range]:
    """For each span that holds any of the sorted `times`, their indexes."""
    found = (
        range(bisect_left(times, first), bisect_left(times, last + 1)) for first, last in spans
    )
    return [indexes for indexes in found if indexes]


def merged(spans: Iterable[Sequence[int]]) -> list[Span]:
    """Few spans that cover all of `spans`, and more only where there would be very many."""
    joined: list[Span] = []
    for first, last in sorted(map(tuple, spans)):
        if joined and first <= joined[-1][1] + 1:
            joined[-1] = (joined[-1][0], max(joined[-1][1], last))
        else:
            joined.append((first, last))
    if len(joined) > _MOST_SPANS:
        joined[: 1 - _MOST_SPANS] = [(joined[0][0], joined[-_MOST_SPANS][1])]
    return joined
