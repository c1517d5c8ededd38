"""What comes of reading one file."""

from dataclasses import dataclass

MAX_CHARACTERS = 40_000
"""For all of a message's files together."""


@dataclass(frozen=True, slots=True)
class Reading:
    text: str = ""
    jpeg: bytes = b""
    cut: bool = False
    problem: str = ""
    """The rest of a sentence that starts with the file's name."""


UNREADABLE_KIND = Reading(
    problem="is not a kind that I read. Send text, an image, or a PDF, DOCX, XLSX or PPTX file."
)
