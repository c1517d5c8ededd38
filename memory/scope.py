"""What one answer, search or command may read."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from storage.conversations import Conversation


@dataclass(frozen=True, slots=True)
class Scope:
    home: Conversation
    """Where it was asked."""
    others: Mapping[int, Conversation] = field(default_factory=dict)
    """By key."""

    def __getitem__(self, key: int) -> Conversation:
        return self.home if key == self.home.key else self.others[key]
