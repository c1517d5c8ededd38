"""Which messages each reply came of, so that erasing one of them can take the reply too.

A source that is not in the log is known by its ID. That is one which was only read for an answer,
one which grew too old to keep, or a later part of a long reply.
"""

from collections.abc import Collection, Iterable
from itertools import groupby
from typing import NamedTuple

from storage.database import Sql
from storage.messages.message import Message, MessageKey


class UnstoredSource(NamedTuple):
    message_id: str
    author_id: str
    time: int | None = None
    """Unknown for a part of a reply, and for what format 1 recorded."""
    thread: str | None = None
    edited: int | None = None


def add(sql: Sql, reply: MessageKey, sources: Iterable[MessageKey]) -> None:
    sql.run_many(
        "INSERT INTO reply_sources VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING",
        [(*source, *reply) for source in sources],
    )


def add_unstored(sql: Sql, reply: MessageKey, sources: Collection[UnstoredSource]) -> None:
    if sources:
        sql.run_many(
            "INSERT INTO unstored_sources VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
            [(reply.conversation, id_, reply.seq, *rest) for id_, *rest in sources],
        )


def unstored_author(sql: Sql, conversation: int, message_id: str) -> str | None:
    rows = sql.rows(
        "SELECT author_id FROM unstored_sources WHERE conversation = ? AND message_id = ? LIMIT 1",
        *(conversation, message_id),
    )
    return rows[0][0] if rows else None


def unstored_between(sql: Sql, conversation: int, start: int, end: int) -> list[Message]:
    """Without their words, to be checked against the platform. `end` is the first time too late."""
    rows = sql.rows(
        """SELECT message_id, time, author_id, thread, MIN(COALESCE(edited, 0))
        FROM unstored_sources WHERE conversation = ? AND time >= ? AND time < ?
        GROUP BY message_id, time, author_id, thread ORDER BY time DESC""",
        *(conversation, start, end),
    )
    return [
        Message(
            conversation, id_, time, by, "", "", "person", "", "", thread, None, False, edited, None
        )
        for id_, time, by, thread, edited in rows
    ]


def replies_from(sql: Sql, source: MessageKey) -> list[MessageKey]:
    rows = sql.rows(
        "SELECT conversation, seq FROM reply_sources"
        " WHERE source_conversation = ? AND source_seq = ?",
        *source,
    )
    return list(map(MessageKey._make, rows))


def by_conversation(keys: Iterable[MessageKey]) -> dict[int, list[int]]:
    """Their seqs, with the conversations in the order in which they are locked."""
    groups = groupby(sorted(keys), key=lambda key: key.conversation)
    return {conversation: [key.seq for key in group] for conversation, group in groups}


def current(sql: Sql, conversation: int, seqs: list[int]) -> dict[int, int]:
    """Where each of those messages is now, unless it has been erased or edited."""
    rows = sql.rows(
        """WITH RECURSIVE moves (first_seq, seq, erased_in_epoch, moved_to) AS (
            SELECT seq, seq, erased_in_epoch, moved_to FROM messages
            WHERE conversation = ? AND seq IN ?
            UNION ALL SELECT first_seq, m.seq, m.erased_in_epoch, m.moved_to
            FROM moves JOIN messages m ON m.conversation = ? AND m.seq = moves.moved_to
        ) SELECT first_seq, seq FROM moves WHERE erased_in_epoch IS NULL""",
        *(conversation, seqs, conversation),
    )
    return dict(rows)


def move(sql: Sql, old: MessageKey, seq: int, *, same_words: bool) -> None:
    """Follow a message that has been stored anew. `same_words` says that it has lost none."""
    if same_words:
        sql.run("UPDATE messages SET moved_to = ? WHERE conversation = ? AND seq = ?", seq, *old)
    for statement in (
        "UPDATE reply_sources SET source_seq = ? WHERE source_conversation = ? AND source_seq = ?",
        "UPDATE reply_sources SET seq = ? WHERE conversation = ? AND seq = ?",
        "UPDATE unstored_sources SET seq = ? WHERE conversation = ? AND seq = ?",
        "UPDATE untraced_replies SET seq = ? WHERE conversation = ? AND seq = ?",
        "UPDATE erasure_queue SET seq = ? WHERE conversation = ? AND seq = ?",
    ):
        sql.run(statement, seq, *old)


def cut(sql: Sql, conversation: int, seqs: list[int]) -> None:
    """For messages whose replies are all queued for erasure."""
    statement = "DELETE FROM reply_sources WHERE source_conversation = ? AND source_seq IN ?"
    sql.run(statement, conversation, seqs)


def keep_ids(sql: Sql, conversation: int, seqs: list[int]) -> None:
    """For messages that are about to expire, and that their authors can still take back.

    The bot's own get no time, since the edits that streamed them would look like a change.
    """
    sql.run(
        """INSERT INTO unstored_sources
        SELECT conversation, id, seq, author_id, CASE WHEN kind <> 'bot' THEN time END,
            thread, edited
        FROM messages m
        WHERE conversation = ? AND seq IN ? AND erased_in_epoch IS NULL AND EXISTS (
            SELECT 1 FROM reply_sources
            WHERE source_conversation = m.conversation AND source_seq = m.seq
        ) ON CONFLICT DO NOTHING""",
        conversation,
        seqs,
    )


def prune(sql: Sql, conversation: int, seqs: list[int]) -> list[MessageKey]:
    """Forget those of the erased messages that no reply came of. Returns their erased sources.

    The others stay on record, as the way from their own sources to the replies that remain.
    """
    # Adding 0 keeps the planner on these few seqs, and off the index of all erasures.
    rows = sql.rows(
        """SELECT seq FROM messages m WHERE conversation = ? AND seq IN ?
        AND erased_in_epoch + 0 IS NOT NULL AND NOT EXISTS (
            SELECT 1 FROM reply_sources
            WHERE source_conversation = m.conversation AND source_seq = m.seq
        )""",
        conversation,
        seqs,
    )
    these = conversation, [seq for (seq,) in rows]
    erased_sources = sql.rows(
        """SELECT DISTINCT source_conversation, source_seq FROM reply_sources s
        WHERE conversation = ? AND seq IN ? AND (
            SELECT erased_in_epoch FROM messages m
            WHERE m.conversation = s.source_conversation AND m.seq = s.source_seq
        ) IS NOT NULL""",
        *these,
    )
    for table in ("reply_sources", "unstored_sources", "untraced_replies"):
        sql.run(f"DELETE FROM {table} WHERE conversation = ? AND seq IN ?", *these)
    return list(map(MessageKey._make, erased_sources))
