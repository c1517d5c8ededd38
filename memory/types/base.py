"""A memory type is a preset: a way of filling a prompt from the layers of one message log."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from memory.context import Context
from memory.policy import Policy
from memory.prompts.view import View


class Size(NamedTuple):
    unit: Literal["tokens", "exchanges"]
    default: int


@dataclass(frozen=True, slots=True)
class MemoryType:
    name: str
    description: str
    """What the model is given."""
    gather: Callable[[View], Awaitable[Context]]
    size: Size | None = None
    langchain_names: tuple[str, ...] = ()
    upkeep: Callable[[int], Policy] | None = None
    """What is kept up behind the replies, for a SIZE."""
    largest_size: Callable[[int], int] | None = None
    """The most of SIZE that a prompt can be counted on to hold, for a model's window."""


class Choice(NamedTuple):
    """A type with its SIZE, which is 0 if it takes none."""

    type: MemoryType
    size: int

    @property
    def policy(self) -> Policy | None:
        return self.type.upkeep(self.size) if self.type.upkeep else None

    def within(self, window: int | None) -> "Choice":
        """As upkeep should take it, so that it covers what the answering model has no room for."""
        if window is None or self.type.largest_size is None:
            return self
        return self._replace(size=min(self.size, self.type.largest_size(window)))

    def __str__(self) -> str:
        return f"{self.type.name} {self.size}" if self.size else self.type.name
