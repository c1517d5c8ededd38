"""Long Markdown, cut into messages that each stand alone."""

import re
from bisect import bisect_right
from collections.abc import Callable
from typing import NamedTuple

_FENCE_LINE = re.compile(r"^[ \t]*+(`{3,}+(?=[^`\n]*+$)|~{3,}+)(.*)$", re.MULTILINE)
_LANGUAGE = re.compile(r"[\w+#.-]{0,24}")
# Best first. A match is dropped, and no break may turn the middle of a line into a fence.
_BREAKS = [
    re.compile(pattern)
    for pattern in (r"\n(?=\n)", r"\n", r"(?<=[.!?]) (?=\w)|(?<=[。！？])(?=\w)", r" (?=[^\s`~])")
]


class _Fence(NamedTuple):
    marker: str
    language: str
    position: int

    @property
    def opening(self) -> str:
        return f"{self.marker}{self.language}\n"

    @property
    def closing(self) -> str:
        return f"\n{self.marker}"


def split_markdown(text: str, limit: int, length: Callable[[str], int] = len) -> list[str]:
    """Parts of at most `limit`, none blank, with code fences closed and reopened at each cut.

    A cut depends on no text beyond the limit, so as `text` grows only its last part changes.
    `length` must count every character as at least one.
    """
    parts = []
    start, opening = 0, ""
    while start < len(text):
        window = opening + text[start : start + limit + 1]
        if length(window) <= limit:
            parts.append(_closed_if_room(window, limit, length))
            break
        end, resume, fence = _cut(window, limit, length)
        parts.append(window[:end] + (fence.closing if fence else ""))
        start += max(1, resume - len(opening))
        opening = fence.opening if fence else ""
    return [part.strip("\n") for part in parts if part.strip()]


def _closed_if_room(part: str, limit: int, length: Callable[[str], int]) -> str:
    fence = _open_fence(part, limit)
    closed = part.removesuffix("\n") + fence.closing if fence else part
    return closed if length(closed) <= limit else part


def _cut(window: str, limit: int, length: Callable[[str], int]) -> tuple[int, int, _Fence | None]:
    """Where this part ends, where the next resumes, and the fence that is open in between."""
    room = bisect_right(range(1, len(window)), limit, key=lambda size: length(window[:size]))
    while True:
        end, resume = _best_break(window[: room + 1])
        fence = _open_fence(window[:end], limit)
        if fence is None:
            return end, resume, None
        if fence.position > room // 2:
            # A block that has only just begun reads better whole, in the next part.
            return fence.position, fence.position, None
        if length(window[:end] + fence.closing) <= limit:
            return end, resume, fence
        room = end - 1


def _best_break(window: str) -> tuple[int, int]:
    """The last break of the best kind in the second half, else a cut before the last character."""
    for pattern in _BREAKS:
        if breaks := list(pattern.finditer(window, len(window) // 2)):
            return breaks[-1].span()
    return len(window) - 1, len(window) - 1


def _open_fence(text: str, limit: int) -> _Fence | None:
    fence = None
    for line in _FENCE_LINE.finditer(text):
        marker, info = line[1], line[2].strip()
        if fence is None:
            language = info.partition(" ")[0]
            fence = _Fence(marker, language if _LANGUAGE.fullmatch(language) else "", line.start())
        elif marker.startswith(fence.marker) and not info:
            fence = None
    # A fence that would crowd out the text it holds is not worth carrying over.
    return fence if fence and len(fence.opening + fence.closing) <= limit // 3 else None
