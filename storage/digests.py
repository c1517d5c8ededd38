"""Who gets a daily digest, and when the next one is due."""

from typing import NamedTuple

from storage.database import Sql


class Subscription(NamedTuple):
    person: str
    conversation: int
    """Where it was asked for, which decides the server that it covers."""
    conversation_id: str
    time: str
    """HH:MM in the person's zone."""
    due: int
    covered_until: int | None


_SELECT = """
    SELECT person, key, id, digest_time, digest_due, digested_until
    FROM preferences JOIN conversations ON key = digest_conversation
"""


def find(sql: Sql, person: str) -> Subscription | None:
    rows = sql.rows(f"{_SELECT} WHERE person = ?", person)
    return Subscription(*rows[0]) if rows else None


def due_by(sql: Sql, time: int) -> list[Subscription]:
    rows = sql.rows(f"{_SELECT} WHERE digest_due <= ? ORDER BY digest_due", time)
    return list(map(Subscription._make, rows))


def subscribe(sql: Sql, person: str, conversation: int, time: str, due: int) -> None:
    sql.run(
        """INSERT INTO preferences (person, digest_conversation, digest_time, digest_due)
        VALUES (?, ?, ?, ?) ON CONFLICT (person) DO UPDATE SET digest_due = excluded.digest_due,
            digest_conversation = excluded.digest_conversation,
            digest_time = excluded.digest_time""",
        *(person, conversation, time, due),
    )


def unsubscribe(sql: Sql, person: str) -> bool:
    """False if they had no digest."""
    statement = """UPDATE preferences SET digest_conversation = NULL, digest_time = NULL,
        digest_due = NULL, digested_until = NULL WHERE person = ? AND digest_due IS NOT NULL"""
    return sql.run(statement, person) == 1


def advance(
    sql: Sql, seen: Subscription, due: int, covered_until: int | None
) -> Subscription | None:
    """None if it has changed since it was `seen`, so of several processes only one succeeds."""
    changed = sql.run(
        "UPDATE preferences SET digest_due = ?, digested_until = ?"
        " WHERE person = ? AND digest_due = ?",
        *(due, covered_until, seen.person, seen.due),
    )
    return seen._replace(due=due, covered_until=covered_until) if changed else None
