"""What came with a message, as it is stored: pieces, each a header line and the text under it.

[forwarded from Ada]
I live in Lisbon
[file: plan.pdf]
Launch in May
[image: cat.png]
"""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Iterable
from typing import NamedTuple

TITLE = "[thread title]"

_HEADER = re.compile(
    r"^(\[(?:(?:file|image): .*|forwarded(?: from .*)?|link preview(?:: .*)?|thread title)\])$",
    re.MULTILINE,
)
# A model would also take an indented or capitalized line for a header.
_LOOKALIKE = re.compile(
    r"^[^\w\n\[\\]*(?=\[(?:file:|image:|forwarded|link preview|thread title))",
    re.MULTILINE | re.IGNORECASE,
)


class Piece(NamedTuple):
    header: str
    body: str = ""

    @classmethod
    def of(cls, label: str, text: str = "") -> "Piece":
        """Neither the label nor the text can start another piece, whatever they hold."""
        return cls(f"[{' '.join(label.split())}]", escaped(text))

    @property
    def is_image(self) -> bool:
        return self.header.startswith("[image: ")

    @property
    def is_file(self) -> bool:
        return self.is_image or self.header.startswith("[file: ")

    @property
    def is_preview(self) -> bool:
        return self.header.startswith("[link preview")


def escaped(text: str) -> str:
    return _LOOKALIKE.sub(r"\g<0>\\", "\n".join(text.splitlines())).strip("\n")


def split(attached: str) -> list[Piece]:
    """Text ahead of the first header, which an import may bring, is a piece with no header."""
    parts = ["", *_HEADER.split(attached)]
    pairs = zip(parts[::2], parts[1::2], strict=True)
    return [Piece(header, body.strip("\n")) for header, body in pairs if header or body]


def joined(pieces: Iterable[Piece]) -> str:
    return "\n".join(line for piece in pieces for line in piece if line)


def with_file_text(attached: str, source: str) -> str:
    """`attached`, with each of its files that has no text given the text that `source` has."""
    texts: dict[str, deque[str]] = defaultdict(deque)
    for piece in split(source):
        if piece.is_file:
            texts[piece.header].append(piece.body)
    pieces = []
    for header, body in split(attached):
        known = texts[header].popleft() if texts[header] else ""
        pieces.append(Piece(header, body or known))
    return joined(pieces)


def with_description(attached: str, described: str, description: str) -> str:
    """Add what the images in `described` showed, unless one has been removed since."""
    pieces = split(attached)
    images = [position for position, piece in enumerate(pieces) if piece.is_image]
    if not images or len(images) < sum(piece.is_image for piece in split(described)):
        return attached
    pieces[images[-1]] = pieces[images[-1]]._replace(body=escaped(description))
    return joined(pieces)


def after_edit(stored: str, current: str) -> str:
    """`current` has the files by name alone. Those that are still there keep their text."""
    files = [piece for piece in split(stored) if piece.is_file]
    removed = Counter(p.header for p in files) - Counter(p.header for p in split(current))
    # One description covers all of the images, and format 1 put it under the last file of any kind.
    if any(Piece(header).is_image for header in removed):
        files = [piece for piece in files[:-1] if not piece.is_image]
    # Nothing shows which of two files with one name is gone, so neither keeps its text.
    return with_file_text(current, joined(p for p in files if p.header not in removed))


def without_removed(stored: str, current: str) -> str:
    """Drop the files and previews that `current` lacks, and add nothing from it."""
    present = Counter(piece.header for piece in split(current))
    staying = []
    for piece in split(stored):
        present[piece.header] -= 1
        if present[piece.header] >= 0 or not (piece.is_file or piece.is_preview):
            staying.append(piece)
    return with_only(stored, staying)


def with_only(stored: str, staying: list[Piece]) -> str:
    if staying == split(stored):
        return stored
    return after_edit(stored, joined(Piece(p.header) if p.is_file else p for p in staying))


def with_title(attached: str, title: str) -> str:
    if any(piece.header == TITLE for piece in split(attached)):
        return attached
    return joined([Piece(TITLE, escaped(title)), *split(attached)])
