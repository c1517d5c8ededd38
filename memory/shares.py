"""Divides a budget between things of different sizes."""

from collections.abc import Sequence


def fair_share(sizes: Sequence[int], budget: int) -> int | None:
    """The size to which the largest must be cut for all to fit, or None if they fit whole.

    With sizes 10, 80 and 90 and a budget of 100, it is 45.
    """
    for done, size in enumerate(sorted(sizes)):
        if size > (share := budget // (len(sizes) - done)):
            return share
        budget -= size
    return None
