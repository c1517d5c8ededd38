"""Queries for what goes with erased messages, which both an erasure and its preview use.

Each takes and gives a query for conversations and seqs.
"""

from typing import NamedTuple

from storage import conversations
from storage.database import Sql
from storage.messages import log
from storage.messages.erasing import Selection, SqlQuery
from storage.messages.message import StoredMessage


def of_seqs(key: int, seqs: list[int]) -> SqlQuery:
    return SqlQuery(
        "SELECT conversation, seq FROM messages WHERE conversation = ? AND seq IN ?", [key, seqs]
    )


def with_replies(messages: SqlQuery, erasure: str = "") -> SqlQuery:
    """Adds the replies that came of them, at any remove and in any conversation.

    It goes no further where it meets the queue of `erasure`, which will be followed in its turn.
    """
    return SqlQuery(
        f"""WITH RECURSIVE going (conversation, seq) AS (
            {messages.text}
            UNION SELECT u.conversation, u.seq FROM ({messages.text}) AS given
            CROSS JOIN messages m CROSS JOIN unstored_sources u
            WHERE m.conversation = given.conversation AND m.seq = given.seq
                AND u.conversation = m.conversation AND u.message_id = m.id
            UNION SELECT s.conversation, s.seq FROM going JOIN reply_sources s
                ON s.source_conversation = going.conversation AND s.source_seq = going.seq
            WHERE NOT EXISTS (
                SELECT 1 FROM erasure_queue q
                WHERE erasure = ? AND q.conversation = s.conversation AND q.seq = s.seq
            )
        ) SELECT conversation, seq FROM going""",
        [*messages.parameters, *messages.parameters, erasure],
    )


def made_only_from(messages: SqlQuery, before: int) -> SqlQuery:
    """The replies that came of them, and of nothing that is stored and as new as `before`."""
    return SqlQuery(
        f"""SELECT s.conversation, s.seq FROM ({messages.text}) AS given CROSS JOIN reply_sources s
        WHERE s.source_conversation = given.conversation AND s.source_seq = given.seq
        AND s.conversation = given.conversation AND NOT EXISTS (
            SELECT 1 FROM reply_sources other CROSS JOIN messages m
            WHERE other.conversation = s.conversation AND other.seq = s.seq
                AND m.conversation = other.source_conversation AND m.seq = other.source_seq
                AND m.erased_in_epoch IS NULL AND m.time >= ?
        )""",
        [*messages.parameters, before],
    )


class Preview(NamedTuple):
    messages: int
    replies: int
    """The bot's own."""
    replies_elsewhere: int
    """How many of those are in other conversations."""
    latest: list[StoredMessage]
    """Some of each, oldest first."""


def preview(sql: Sql, keys: list[int], selection: Selection, sample: int) -> Preview:
    """What would go if `selection` were erased from those conversations."""
    stored = selection.stored(keys)
    if selection.before is None:
        going = with_replies(_union(stored, selection.unstored(keys)))
    else:
        going = _union(stored, made_only_from(stored, selection.before))
    rows = sql.stream(
        f"""SELECT m.conversation, m.seq, kind = 'bot' FROM ({going.text}) AS gone
        CROSS JOIN messages m WHERE m.conversation = gone.conversation AND m.seq = gone.seq
        AND erased_in_epoch IS NULL ORDER BY time DESC""",
        *going.parameters,
    )
    counts, elsewhere, latest, selected = [0, 0], 0, [], set(keys)
    for key, seq, is_reply in rows:
        counts[is_reply] += 1
        elsewhere += key not in selected
        if counts[is_reply] <= sample:
            latest += log.by_seqs(sql, conversations.get(sql, key), [seq])
    return Preview(counts[False], counts[True], elsewhere, latest[::-1])


def _union(first: SqlQuery, second: SqlQuery) -> SqlQuery:
    return SqlQuery(f"{first.text} UNION {second.text}", [*first.parameters, *second.parameters])
