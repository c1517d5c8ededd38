"""Erasures under way. All that one has left to do is in the database, so it outlasts a crash.

An erasure's parts say what it has yet to select, and its queue what it has yet to remove.
"""

import json
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import NamedTuple

from storage import clock
from storage.conversations import Conversation
from storage.database import Sql
from storage.messages.erasing import Selection, SqlQuery

# These bound one transaction. Messages that lie far apart each cost a block of the search index.
MOST_AT_ONCE = 100
WIDEST_STRETCH = 2_000


class ErasurePart(NamedTuple):
    erasure: str
    number: int
    conversation: int
    selection: Selection
    began: int
    last_seq: int
    """What is said after an erasure has begun is not selected."""
    selected: bool
    """Whether all of its messages have been queued."""


def add(sql: Sql, erasure: str, conversation: Conversation, selection: Selection) -> None:
    key, selections = conversation.key, [selection]
    if ids := selection.ids:
        starts = range(0, len(ids), MOST_AT_ONCE)
        selections = [replace(selection, ids=ids[at : at + MOST_AT_ONCE]) for at in starts]
    sql.run_many(
        "INSERT INTO erasure_parts VALUES (?, ?, ?, ?, ?, ?, 0)",
        [
            (erasure, number, key, json.dumps(asdict(part)), clock.now(), conversation.last_seq)
            for number, part in enumerate(selections)
        ],
    )


def erasures(sql: Sql, key: int | None = None) -> list[str]:
    """Those under way in one conversation, or in all."""
    statement = "SELECT DISTINCT erasure FROM erasure_parts"
    rows = sql.rows(f"{statement} WHERE conversation = ?", key) if key else sql.rows(statement)
    return [erasure for (erasure,) in rows]


def first_part(sql: Sql, erasure: str) -> ErasurePart | None:
    rows = sql.rows(
        "SELECT number, conversation, selection, began, last_seq, selected FROM erasure_parts"
        " WHERE erasure = ? ORDER BY number LIMIT 1",
        erasure,
    )
    for number, key, selection, *rest in rows:
        return ErasurePart(erasure, number, key, Selection(**json.loads(selection)), *rest)
    return None


def mark_selected(sql: Sql, part: ErasurePart) -> None:
    statement = "UPDATE erasure_parts SET selected = 1 WHERE erasure = ? AND number = ?"
    sql.run(statement, part.erasure, part.number)


def drop(sql: Sql, part: ErasurePart) -> None:
    sql.run("DELETE FROM erasure_parts WHERE erasure = ? AND number = ?", part.erasure, part.number)


def next_selected(sql: Sql, part: ErasurePart) -> list[int]:
    """The seqs of its next messages. The index that finds them loses each as it is erased."""
    text, parameters = part.selection.stored([part.conversation])
    if part.selection.ids is None:
        # An edit stores a message anew, so one that is older than the erasure counts too.
        text += " AND (seq + 0 <= ? OR time + 0 < ?) ORDER BY time LIMIT ?"
        parameters = [*parameters, part.last_seq, part.began, MOST_AT_ONCE]
    return [seq for _, seq in sql.rows(text, *parameters)]


def enqueue(sql: Sql, erasure: str, key: int, seqs: Sequence[int]) -> None:
    sql.run_many(
        "INSERT INTO erasure_queue VALUES (?, ?, ?) ON CONFLICT DO NOTHING",
        [(erasure, key, seq) for seq in seqs],
    )


def enqueue_found(sql: Sql, erasure: str, query: SqlQuery) -> None:
    """`query` gives conversations and seqs."""
    sql.run(
        f"INSERT INTO erasure_queue SELECT ?, conversation, seq FROM ({query.text}) AS found"
        " WHERE TRUE ON CONFLICT DO NOTHING",
        erasure,
        *query.parameters,
    )


def peek(sql: Sql, erasure: str) -> tuple[int, list[int]] | None:
    """A conversation, and the next seqs in the queue, which are all of that conversation."""
    rows = sql.rows(
        "SELECT conversation, seq FROM erasure_queue WHERE erasure = ?"
        " ORDER BY conversation, seq LIMIT ?",
        erasure,
        MOST_AT_ONCE,
    )
    if not rows:
        return None
    key, first = rows[0]
    return key, [seq for each, seq in rows if each == key and seq < first + WIDEST_STRETCH]


def dequeue(sql: Sql, erasure: str, key: int, seqs: list[int]) -> None:
    statement = "DELETE FROM erasure_queue WHERE erasure = ? AND conversation = ? AND seq IN ?"
    sql.run(statement, erasure, key, seqs)
