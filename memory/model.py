"""What memory needs from a language model."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, Protocol

from memory.tokens import count_tokens
from storage.database import Sql

SMALLEST_WINDOW = 512
"""In tokens. No model has less, so a request within it has not overflowed."""


@dataclass(frozen=True, slots=True)
class Image:
    media_type: str
    content: bytes


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    parameters: Mapping[str, object]
    """A JSON schema of the arguments."""

    @cached_property
    def tokens(self) -> int:
        # Providers show the model a schema's words, without most of its punctuation.
        words = f"{self.name} {self.description} {self.parameters}"
        return count_tokens(re.sub(r"[{}'\[\]]", "", words))


@dataclass(frozen=True, slots=True)
class ToolCall:
    id: str
    name: str
    arguments: Mapping[str, object] | None
    """None if they were malformed or cut off."""


@dataclass(frozen=True)
class Turn:
    role: Literal["system", "user", "assistant", "tool"]
    text: str
    images: tuple[Image, ...] = ()
    calls: tuple[ToolCall, ...] = ()
    """What an assistant turn asks for. One tool turn must follow for each call."""
    call_id: str = ""
    """The call that a tool turn answers."""
    original: object = field(default=None, repr=False, compare=False)
    """The turn as the provider sent it, with the reasoning and signatures that it wants back."""

    @cached_property
    def text_tokens(self) -> int:
        return count_tokens(self.text)


class ModelError(Exception):
    """A call failed. The message is one plain line, fit for a channel and for the log."""


class ModelUnavailable(ModelError):
    """No prompt would have fared better: no model, a refused key, an outage or a spent cap."""


class ContextOverflow(ModelError):
    """The prompt was too long, or was refused for no stated reason. A smaller one may work."""


Intact = Callable[[Sql], bool]
"""Whether nothing that a prompt holds has been erased. It is asked just before each request."""


class Erased(Exception):
    """A request was not sent, as its prompt was no longer `Intact`."""


class BackgroundModel(Protocol):
    """A model that works for one conversation, and whose spending counts against the caps."""

    @property
    def context_tokens(self) -> int:
        """The prompt and the answer must fit in this together."""

    async def complete(
        self, turns: Sequence[Turn], max_tokens: int, schema: Mapping[str, object] | None = None
    ) -> str:
        """The whole answer. A JSON `schema` is enforced only where the server can."""
