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


class Choice(NamedTuple):
    """A type with its SIZE, which is 0 if it takes none."""

    type: MemoryType
    size: int

    @property
    def policy(self) -> Policy | None:
        return self.type.upkeep(self.size) if self.type.upkeep else None

    def __str__(self) -> str:
        return f"{self.type.name} {self.size}" if self.size else self.type.name
