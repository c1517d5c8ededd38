"""Tokens spent each day, and how fast each person has been asking."""

import json
from collections.abc import Sequence
from typing import Literal, NamedTuple

from storage.clock import MINUTE
from storage.database import Sql

Purpose = Literal["replies", "upkeep"]
Pace = Literal["allowed", "tell", "ignore"]


class Rate(NamedTuple):
    person: str
    per_minute: int
    """0 is no limit."""


class Spent(NamedTuple):
    replies: int = 0
    upkeep: int = 0


def spend(
    sql: Sql, day: str, accounts: Sequence[str], purpose: Purpose, tokens: int
) -> dict[str, int]:
    """Add to each account, or refund with a negative number. Returns their new totals."""
    amounts = (tokens, 0) if purpose == "replies" else (0, tokens)
    rows = sql.rows(
        f"""INSERT INTO spending VALUES {", ".join(["(?, ?, ?, ?)"] * len(accounts))}
        ON CONFLICT (day, account) DO UPDATE SET
            replies = spending.replies + excluded.replies,
            upkeep = spending.upkeep + excluded.upkeep
        RETURNING account, replies + upkeep""",
        *(value for account in accounts for value in (day, account, *amounts)),
    )
    return dict(rows)


def spent(sql: Sql, day: str, account: str) -> Spent:
    statement = "SELECT replies, upkeep FROM spending WHERE day = ? AND account = ?"
    rows = sql.rows(statement, day, account)
    return Spent(*rows[0]) if rows else Spent()


def pace(sql: Sql, rate: Rate, now: int) -> Pace:
    """Count an answer if the last minute has room for it. A refusal is told once a minute."""
    person, per_minute = rate
    if not per_minute:
        return "allowed"
    ((answered, told_until),) = sql.rows(
        "INSERT INTO rates VALUES (?, '[]', ?, 0) ON CONFLICT (person)"
        " DO UPDATE SET last_asked = excluded.last_asked RETURNING answered, told_until",
        person,
        now,
    )
    times = [time for time in json.loads(answered) if time > now - MINUTE]
    if len(times) < per_minute:
        sql.run("UPDATE rates SET answered = ? WHERE person = ?", json.dumps([*times, now]), person)
        return "allowed"
    if told_until > now:
        return "ignore"
    sql.run("UPDATE rates SET told_until = ? WHERE person = ?", now + MINUTE, person)
    return "tell"


def prune(sql: Sql, oldest_day: str, now: int) -> None:
    sql.run("DELETE FROM spending WHERE day < ?", oldest_day)
    sql.run("DELETE FROM rates WHERE last_asked < ?", now - MINUTE)
