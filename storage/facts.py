"""Derived rows."""

from collections.abc import Sequence

from storage.conversations import Conversation
from storage.database import Sql
from storage.log import Erasure

SCHEMA: tuple[str, ...] = ()


def drop_erased(sql: Sql, conversation: Conversation, erasures: Sequence[Erasure]) -> int:
    """Runs inside the erasing transaction, with `erasures` in time order. Returns a count."""
    return 0
