"""What recall is asked, and what it answers."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import UTC, tzinfo

from memory.periods import Period
from storage import clock
from storage.messages.message import MessageKey, StoredMessage


@dataclass(frozen=True, slots=True)
class Query:
    text: str
    asker_id: str | None = None
    now: int = field(default_factory=clock.now)
    thread: str | None = None
    earlier: Sequence[str] = ()
    """The turns before it, oldest first."""
    exclude: Collection[MessageKey] = ()
    """The question itself, and what is in the prompt already."""
    zone: tzinfo = UTC
    authors: Collection[str] | None = None
    """With this or the next two set, only the messages that meet them all are results."""
    period: Period | None = None
    among: Collection[MessageKey] | None = None


@dataclass(frozen=True, slots=True)
class Hit:
    message: StoredMessage
    excerpt: str
    """All of its content, or of a long one the parts that matched."""
    score: float
    """Comparable only within one search."""
