"""Markers such as `[m12]`, by which a digest cites the twelfth message that was missed."""

import re

_MARKER = re.compile(r" ?\[(m\d{1,7}(?:, ?m\d{1,7})*)\]")


def cited_in(text: str) -> list[int]:
    return [int(number) for found in _MARKER.findall(text) for number in re.findall(r"\d+", found)]


def without_markers(text: str) -> str:
    return _MARKER.sub("", text)


def with_only_markers(text: str, numbers: set[int]) -> str:
    """Drop the markers of other numbers, and write `[m1, m2]` as `[m1] [m2]`."""

    def kept(marker: re.Match[str]) -> str:
        return "".join(f" [m{number}]" for number in cited_in(marker[0]) if number in numbers)

    return _MARKER.sub(kept, text)
