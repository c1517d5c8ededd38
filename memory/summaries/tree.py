"""Decides which summaries to roll up, so that the forest stays as shallow as a B-tree."""

from collections.abc import Sequence

from storage.derived.segments import Segment

FAN_OUT = 4


def next_family(roots: Sequence[Segment]) -> Sequence[Segment]:
    """The newest run of `roots` that should get a parent, or none."""
    end = len(roots)
    while end:
        start = end - 1
        level = roots[start].level
        while _touches(roots, start) and roots[start - 1].level == level:
            start -= 1
        if end - start >= 2 * FAN_OUT:
            return roots[end - FAN_OUT : end]
        # A run between two taller trees will never grow, and keeps them from joining.
        is_enclosed = (
            _touches(roots, start)
            and _touches(roots, end)
            and min(roots[start - 1].level, roots[end].level) > level
        )
        if end - start >= FAN_OUT or is_enclosed:
            return roots[start:end]
        end = start
    return ()


def _touches(roots: Sequence[Segment], index: int) -> bool:
    """Whether a root starts where the one before it ends."""
    return 0 < index < len(roots) and roots[index - 1].stretch.until == roots[index].stretch.after
