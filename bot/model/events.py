"""What a model's stream is made of."""

from dataclasses import dataclass
from typing import Literal

from memory.model import Turn


@dataclass(frozen=True, slots=True)
class Text:
    text: str


@dataclass(frozen=True, slots=True)
class Reasoning:
    """Output that is paid for but never shown, which includes a tool call as it is written."""

    text: str


@dataclass(frozen=True, slots=True)
class ToolRequest:
    """The model wants tools run. Append `turn`, then a tool turn for each of its calls."""

    turn: Turn


@dataclass(frozen=True, slots=True)
class TokenCount:
    """The request's prompt and answer so far, as the server counts them."""

    tokens: int


@dataclass(frozen=True, slots=True)
class End:
    reason: Literal["finished", "out of tokens", "withheld", "error"]
    served_by: str | None = None
    """The model's name, as the server gives it."""


@dataclass(frozen=True, slots=True)
class Retraction:
    """All the text before this has turned out not to be the answer."""


Event = Text | Reasoning | ToolRequest | TokenCount | End
"""What a provider sends."""
AnswerEvent = Text | Retraction | ToolRequest
"""What is left for the bot to act on."""
