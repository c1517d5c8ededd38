"""What keeps erased messages from coming back. Neither kind holds any text.

A tombstone bars one message ID, whether or not it was ever stored. A fence bars older history that
was never seen: a conversation's, one author's or one thread's.
"""

from collections.abc import Iterable
from typing import NamedTuple

from storage.conversations import Conversation
from storage.database import Sql

SCHEMA = (
    """CREATE TABLE tombstones (
        conversation BIGINT NOT NULL, id TEXT NOT NULL, PRIMARY KEY (conversation, id)
    )""",
    """CREATE TABLE fences (
        conversation BIGINT NOT NULL,
        space TEXT NOT NULL,
        author_id TEXT NOT NULL,
        thread TEXT NOT NULL,
        until BIGINT NOT NULL,
        PRIMARY KEY (space, conversation, author_id, thread)
    )""",
)

_WHOLE_SPACE = 0
_ANY = ""


class Fences(NamedTuple):
    until: dict[tuple[str, str], int]

    def bar(self, author_id: str, thread: str | None, time: int) -> bool:
        keys = ((_ANY, _ANY), (author_id, _ANY), (_ANY, thread or _ANY))
        return any(time <= self.until[key] for key in keys if key in self.until)


def bury(sql: Sql, conversation: Conversation, ids: Iterable[str]) -> None:
    sql.run_many(
        "INSERT INTO tombstones VALUES (?, ?) ON CONFLICT DO NOTHING",
        [(conversation.key, message_id) for message_id in ids],
    )


def bury_first(sql: Sql, conversation: Conversation, message_id: str) -> bool:
    """True once per ID: deduplicates a message that is acted on but not stored."""
    statement = "INSERT INTO tombstones VALUES (?, ?) ON CONFLICT DO NOTHING"
    return sql.run(statement, conversation.key, message_id) == 1


def edit_mark(message_id: str) -> str:
    """Buried for a message that was edited but never stored. It bars no message."""
    return f"{message_id} edited"


def buried(sql: Sql, conversation: Conversation, ids: list[str]) -> set[str]:
    rows = sql.rows(
        "SELECT id FROM tombstones WHERE conversation = ? AND id IN ?", conversation.key, ids
    )
    return {message_id for (message_id,) in rows}


def fence(
    sql: Sql,
    conversation: Conversation,
    until: int,
    *,
    author_id: str | None = None,
    thread: str | None = None,
    whole_space: bool = False,
) -> None:
    sql.run(
        "INSERT INTO fences VALUES (?, ?, ?, ?, ?)"
        " ON CONFLICT (space, conversation, author_id, thread) DO UPDATE SET until = excluded.until"
        " WHERE excluded.until > fences.until",
        _WHOLE_SPACE if whole_space else conversation.key,
        conversation.space,
        author_id or _ANY,
        thread or _ANY,
        until,
    )


def fences(sql: Sql, conversation: Conversation) -> Fences:
    rows = sql.rows(
        "SELECT author_id, thread, MAX(until) FROM fences"
        " WHERE space = ? AND conversation IN (?, ?) GROUP BY author_id, thread",
        conversation.space,
        conversation.key,
        _WHOLE_SPACE,
    )
    return Fences({(author_id, thread): until for author_id, thread, until in rows})
