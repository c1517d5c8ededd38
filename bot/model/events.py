"""What a model's stream is made of."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Text:
    text: str


@dataclass(frozen=True, slots=True)
class Reasoning:
    text: str


@dataclass(frozen=True, slots=True)
class TokenCount:
    tokens: int


@dataclass(frozen=True, slots=True)
class End:
    reason: str


@dataclass(frozen=True, slots=True)
class Retraction:
    """All the text before this has turned out to be reasoning."""


Event = Text | Reasoning | TokenCount | End
