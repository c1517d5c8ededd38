"""What a model's stream is made of."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Text:
    text: str


@dataclass(frozen=True, slots=True)
class Retraction:
    """All the text before this has turned out to be reasoning."""
