"""Reads the messages that meet some criteria, in any number of conversations at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import starmap
from typing import Literal, NamedTuple

from storage.clock import FOREVER
from storage.database import Sql
from storage.messages.log import COLUMNS
from storage.messages.message import MessageKey, StoredMessage

ContentKind = Literal["link", "file"]

# Each begins with the condition of a partial index.
_HAS: dict[ContentKind, str] = {
    "link": "text LIKE '%://%'",
    "file": "attached <> '' AND (attached LIKE '%[file: %' OR attached LIKE '%[image: %')",
}


@dataclass(frozen=True, slots=True)
class Criteria:
    """What is None, or empty, does not narrow the search."""

    conversations: Sequence[int] | None = None
    start: int = -FOREVER
    end: int = FOREVER
    """The first moment that is too late."""
    authors: Sequence[str] | None = None
    has: frozenset[ContentKind] = frozenset()
    thread: str | None = None
    """The messages in it, without its root."""
    ids: Sequence[str] | None = None


class Count(NamedTuple):
    conversation: int
    author_id: str
    drew_on: str | None
    messages: int


def _where(criteria: Criteria) -> tuple[str, list[object]]:
    conditions = ["erased_in_epoch IS NULL", *(_HAS[it] for it in sorted(criteria.has))]
    parameters: list[object] = []
    for column, values in (
        ("conversation", criteria.conversations),
        ("author_id", criteria.authors),
        ("thread", None if criteria.thread is None else [criteria.thread]),
        ("id", criteria.ids),
    ):
        if values is not None:
            # With `=`, the planner knows that the index gives the order.
            conditions.append(f"{column} = ?" if len(values) == 1 else f"{column} IN ?")
            parameters.append(values[0] if len(values) == 1 else list(values))
    # Even open bounds steer the planner to an index by time. The `+ 0` keeps it on the one by ID.
    time = "time + 0" if criteria.ids else "time"
    conditions.append(f"{time} >= ? AND {time} < ?")
    parameters += [criteria.start, criteria.end]
    return " AND ".join(conditions), parameters


def _listing(criteria: Criteria, newest_first: bool) -> tuple[str, list[object]]:
    where, parameters = _where(criteria)
    direction = "DESC" if newest_first else "ASC"
    # An order would tempt the planner away from the index by ID.
    order = "" if criteria.ids else f"ORDER BY time {direction}, seq {direction}"
    return f"FROM messages WHERE {where} {order} LIMIT ?", parameters


def messages(
    sql: Sql, criteria: Criteria, limit: int, *, newest_first: bool
) -> list[StoredMessage]:
    listing, parameters = _listing(criteria, newest_first)
    rows = sql.rows(
        f"""SELECT {COLUMNS}
        FROM (SELECT conversation AS its_key, seq AS its_seq {listing}) found
        CROSS JOIN messages m
        LEFT JOIN people ON people.id = author_id
            AND people.space = (SELECT space FROM conversations WHERE key = its_key)
        WHERE conversation = its_key AND seq = its_seq""",
        *parameters,
        limit,
    )
    return sorted(starmap(StoredMessage, rows), key=lambda it: it.position, reverse=newest_first)


def newest_keys(sql: Sql, criteria: Criteria, limit: int) -> list[MessageKey]:
    listing, parameters = _listing(criteria, newest_first=True)
    rows = sql.rows(f"SELECT conversation, seq {listing}", *parameters, limit)
    return list(map(MessageKey._make, rows))


def counts(sql: Sql, criteria: Criteria) -> list[Count]:
    where, parameters = _where(criteria)
    rows = sql.rows(
        f"""SELECT conversation, author_id, drew_on, COUNT(*) FROM messages
        WHERE {where} GROUP BY conversation, author_id, drew_on""",
        *parameters,
    )
    return list(map(Count._make, rows))
