"""What one answer, search or command may read."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from storage.conversations import Conversation
from storage.messages.message import Message


@dataclass(frozen=True, slots=True)
class Scope:
    home: Conversation
    """Where it was asked."""
    others: Mapping[int, Conversation] = field(default_factory=dict)
    """By key."""
    reads_history: bool = True
    """False for someone whom the platform does not show the home conversation's past."""
    incomplete: bool = False
    """True if other channels are left out only because the platform could not be asked."""

    @property
    def conversations(self) -> list[Conversation]:
        """All that may be read, the home conversation first."""
        return [*[self.home] * self.reads_history, *self.others.values()]

    def seen_from(self, key: int) -> "Scope":
        """The same conversations, with another of them as the home."""
        return Scope(self[key], {it.key: it for it in self.conversations if it.key != key})

    def allows(self, message: Message) -> bool:
        """A reply that drew on other channels is only for those who may read them all."""
        if message.drew_on is None:
            return self._includes(message.conversation)
        return all(map(self._includes, message.conversations))

    def _includes(self, key: int) -> bool:
        return self.reads_history if key == self.home.key else key in self.others

    def __getitem__(self, key: int) -> Conversation:
        return self.home if key == self.home.key else self.others[key]
