"""What a test can do as a person on any fake platform, so that one dialogue runs on all."""

from dataclasses import dataclass, field
from typing import Protocol

from tests.fakes import PATIENCE


@dataclass
class User:
    id: str
    name: str
    admin: bool = False


@dataclass
class Channel:
    id: str
    name: str
    conversation: str


@dataclass
class Said:
    """A message as the platform now holds it."""

    id: str
    channel: Channel
    user: User
    text: str
    thread: str | None = None


@dataclass
class CommandResult:
    text: str
    private: bool
    files: dict[str, bytes] = field(default_factory=dict)
    button: object = None


class FakeChat(Protocol):
    """An async context manager that serves a platform on loopback."""

    env: dict[str, str]
    """The settings that point a bot at it."""
    pings: list[str]
    """Everything the bot sent that would have notified someone."""
    violations: list[str]
    """Requests that broke one of the platform's limits or formats."""

    def user(self, name, *, admin=False) -> User: ...
    def channel(self, name) -> Channel: ...
    def dm(self, user) -> Channel: ...
    def link(self, said) -> str: ...

    def seed(self, channel, user, text, *, time=None, thread=None) -> Said:
        """Put a message in the history without an event, as if the bot had been away."""

    def bot_messages(self, channel) -> list[Said]:
        """What the bot has posted for all to see, threads included, oldest first."""

    async def connected(self, count=1):
        """Wait until `count` bot processes can receive events."""

    async def say(self, channel, user, text, *, mention=True, thread=None, files=None) -> Said:
        """`thread` is the `Said` at its root; `files` maps names to bytes."""

    async def answer_to(self, said, *, containing="", timeout=PATIENCE) -> str:
        """Wait for an answer that holds `containing`; return its parts joined by newlines."""

    async def edit(self, said, text): ...
    async def delete(self, said): ...
    async def delete_channel(self, channel): ...
    async def remove_bot(self): ...
    async def disconnect(self): ...

    async def command(
        self, channel, user, line, *, containing="", timeout=PATIENCE
    ) -> CommandResult:
        """Use a slash command, and wait for an answer that holds `containing`."""

    async def press(self, result, user) -> CommandResult:
        """Press the button of a command's answer."""
