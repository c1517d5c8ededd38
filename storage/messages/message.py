"""A message, and how it is known across conversations."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from storage.clock import FOREVER

Kind = Literal["person", "app", "bot", "note"]

Position = tuple[int, int]
"""A message's time and seq, which order the log."""

START: Position = (-FOREVER, 0)
END: Position = (FOREVER, 0)


class MessageKey(NamedTuple):
    conversation: int
    seq: int


@dataclass(slots=True)
class Message:
    """Any message that can go in a prompt, also one that was read for a single answer."""

    conversation: int
    id: str
    time: int
    author_id: str
    author: str
    label: str
    """The author's name as a model reads it; see `Person.label`."""
    kind: Kind
    text: str
    attached: str
    """What came with it, such as files and forwards; see `attached.py`."""
    thread: str | None
    reply_to: str | None
    addressed: bool
    """Part of an exchange with the bot: a question to it, or its reply."""
    edited: int | None
    drew_on: str | None
    """For a reply, the keys of the other conversations that its prompt held, with spaces."""

    @property
    def content(self) -> str:
        return f"{self.text}\n{self.attached}".lstrip("\n") if self.attached else self.text

    @property
    def conversations(self) -> set[int]:
        """All that one must be allowed to read, to be shown this."""
        return {self.conversation, *map(int, (self.drew_on or "").split())}

    @property
    def position(self) -> Position:
        return self.time, 0

    @property
    def key(self) -> MessageKey | None:
        """None unless it is stored."""
        return None


@dataclass(slots=True)
class StoredMessage(Message):
    seq: int
    """Counts a conversation's inserts in commit order. An edit takes a new one."""

    @property
    def position(self) -> Position:
        return self.time, self.seq

    @property
    def key(self) -> MessageKey:
        # Calling the class takes twice as long, and a prompt asks for thousands of keys.
        return tuple.__new__(MessageKey, (self.conversation, self.seq))
