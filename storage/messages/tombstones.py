"""A tombstone keeps one message ID out of the log, whether or not it was ever stored."""

from collections.abc import Iterable

from storage.conversations import Conversation
from storage.database import Sql

_INSERT = "INSERT INTO tombstones VALUES (?, ?) ON CONFLICT DO NOTHING"


def add(sql: Sql, conversation: Conversation, ids: Iterable[str]) -> None:
    sql.run_many(_INSERT, [(conversation.key, message_id) for message_id in ids])


def add_once(sql: Sql, conversation: Conversation, message_id: str) -> bool:
    """True only the first time, so a message that is never stored is still acted on just once."""
    return sql.run(_INSERT, conversation.key, message_id) == 1


def edit_mark(message_id: str) -> str:
    """The tombstone that records an edit of a message which was never stored."""
    return f"{message_id} edited"


def among(sql: Sql, conversation: Conversation, ids: list[str]) -> set[str]:
    """Those of `ids` that have a tombstone."""
    rows = sql.rows(
        "SELECT id FROM tombstones WHERE conversation = ? AND id IN ?", conversation.key, ids
    )
    return {message_id for (message_id,) in rows}
