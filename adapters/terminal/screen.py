"""What the terminal platform needs from a way of reading and showing text."""

from collections.abc import Coroutine
from typing import Protocol


class Screen(Protocol):
    async def read(self) -> str | None:
        """The next thing the person says, or None at the end of input."""

    async def wait_for(self, work: Coroutine[object, object, None]) -> None:
        """Run the work that one line of input started."""

    def write(self, markdown: str) -> None:
        """Add printable text to the message being shown."""

    def retract(self) -> None:
        """Drop what is not printed for good yet, and start afresh."""

    def end_message(self) -> None:
        """Show whatever is left of the message. Does nothing between messages."""

    def status(self, text: str) -> None:
        """Say how the work is going, if there is someone to see it."""
