"""What memory needs from a language model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol


@dataclass(frozen=True, slots=True)
class Image:
    media_type: str
    content: bytes


@dataclass(frozen=True, slots=True)
class Turn:
    role: Literal["system", "user", "assistant"]
    text: str
    images: tuple[Image, ...] = ()


class ModelError(Exception):
    """A call failed. The message is one plain line, fit for a channel and for the log."""


class ModelUnavailable(ModelError):
    """No prompt would have fared better: no model, a refused key, an outage or a spent cap."""


class ContextOverflow(ModelError):
    """The server found the prompt too long."""


class BackgroundModel(Protocol):
    """A model that works for one conversation, and whose spending counts against the caps."""

    @property
    def context_tokens(self) -> int:
        """The prompt and the answer must fit in this together."""

    async def complete(
        self, turns: Sequence[Turn], max_tokens: int, schema: Mapping[str, object] | None = None
    ) -> str:
        """The whole answer. A JSON `schema` is enforced only where the server can."""
