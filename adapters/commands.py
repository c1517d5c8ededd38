"""How commands are described to a platform, and how a platform hands one over."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from adapters.posts import Author, Place


@dataclass(frozen=True, slots=True)
class Option:
    """One argument. Typed out, options come in order, and a `flag` that is set is its own name."""

    name: str
    description: str
    kind: Literal["text", "number", "flag"] = "text"
    required: bool = False
    choices: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class CommandSpec:
    name: str
    """One word, or a group and a subcommand: `catchup`, `memory show`."""
    description: str
    options: tuple[Option, ...] = ()

    @property
    def root(self) -> str:
        return self.name.split()[0]

    @property
    def usage(self) -> str:
        words = [f"/{self.name}"]
        for option in self.options:
            word = option.name if option.kind == "flag" else option.name.upper()
            if option.required and option.choices:
                word = "|".join(option.choices)
            words.append(word if option.required else f"[{word}]")
        return " ".join(words)


def command_list(commands: Sequence[CommandSpec]) -> str:
    """As Markdown, with a line for each."""
    return "\n".join(f"- `{command.usage}`: {command.description}" for command in commands)


def is_command(text: str, commands: Sequence[CommandSpec]) -> bool:
    """Whether a message is a command, rather than a question that starts with a path."""
    first_word = "".join(text.split(maxsplit=1)[:1]).lower()
    return any(first_word == f"/{command.root}" for command in commands)


@dataclass(frozen=True, slots=True)
class File:
    name: str
    content: bytes


@dataclass(frozen=True, slots=True)
class Answer:
    text: str
    """Markdown of any length."""
    file: File | None = None
    confirm: str | None = None
    """A command line for a button to invoke, when the person who asked presses it."""


class Invocation(Protocol):
    """One use of a command, already acknowledged to the platform."""

    @property
    def place(self) -> Place: ...

    @property
    def author(self) -> Author: ...

    @property
    def line(self) -> str:
        """The command as it would be typed: `/memory forget me confirm`."""

    @property
    def message_id(self) -> str | None:
        """Set when the command came as a message, which a platform may deliver twice."""

    @property
    def is_private(self) -> bool:
        """Whether the author alone will see the answer."""

    async def is_admin(self) -> bool:
        """Whether the platform lets the author manage this channel."""

    async def is_server_admin(self) -> bool:
        """Whether the platform lets the author manage the whole server or workspace."""

    async def progress(self, text: str) -> None:
        """Show how slow work is going. Never fails, and drops updates that come too fast."""

    async def answer(self, answer: Answer) -> None:
        """Answer the author, in private where the platform allows it."""
