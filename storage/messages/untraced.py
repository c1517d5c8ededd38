"""Replies whose sources are yet to be found. No erasure in their conversation goes ahead of that.

They are those from an import or from format 1, and those that drew on a summary or on facts.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from storage import clock, conversations
from storage.conversations import Conversation
from storage.database import Sql
from storage.messages import log, sources
from storage.messages.message import MessageKey, StoredMessage
from storage.messages.spans import Span, pack, unpack

# Of each span, only the latest messages are compared with a reply word by word.
MOST_IN_A_SPAN = 60


class Leads(NamedTuple):
    """Where to look for a reply's sources."""

    spans: Sequence[Span] = ()
    summary_spans: Sequence[Span] = ()
    """Those that reached it only as a summary."""
    whole_past: bool = False
    """For a reply that an earlier release stored, whose words may have come from further back."""


def add(sql: Sql, reply: MessageKey, leads: Leads) -> None:
    if any(leads):
        packed = pack(leads.spans), pack(leads.summary_spans)
        sql.run("INSERT INTO untraced_replies VALUES (?, ?, ?, ?, 0)", *reply, *packed)


def note_imported(sql: Sql, conversation: Conversation) -> None:
    """For the replies that have been added since `conversation` was locked."""
    sql.run(
        """INSERT INTO untraced_replies (conversation, seq, crosses)
        SELECT conversation, seq, CASE WHEN drew_on IS NULL THEN 0 ELSE 1 END FROM messages
        WHERE conversation = ? AND seq > ? AND kind = 'bot'""",
        conversation.key,
        conversation.last_seq,
    )


def bearing_on(sql: Sql, keys: list[int]) -> int | None:
    """A conversation with an untraced reply that may have come of messages in those of `keys`."""
    statement = "SELECT conversation FROM untraced_replies WHERE conversation IN ? LIMIT 1"
    for (key,) in sql.rows(statement, keys):
        return int(key)
    imported = sql.rows(
        """SELECT DISTINCT u.conversation, drew_on FROM untraced_replies u CROSS JOIN messages m
        WHERE u.crosses = 1 AND m.conversation = u.conversation AND m.seq = u.seq"""
    )
    wanted = set(map(str, keys))
    return next((key for key, drew_on in imported if wanted.intersection(drew_on.split())), None)


def conversation_keys(sql: Sql) -> list[int]:
    return [key for (key,) in sql.rows("SELECT DISTINCT conversation FROM untraced_replies")]


def oldest(sql: Sql, conversation: Conversation, limit: int) -> list[tuple[StoredMessage, Leads]]:
    rows = sql.rows(
        "SELECT seq, spans, summary_spans FROM untraced_replies WHERE conversation = ?"
        " ORDER BY seq LIMIT ?",
        conversation.key,
        limit,
    )
    replies = {reply.seq: reply for reply in log.by_seqs(sql, conversation, [r[0] for r in rows])}
    found = []
    for seq, spans, summary_spans in rows:
        # An imported reply may have held anything before it.
        held = [(-clock.FOREVER, replies[seq].time)] if spans is None else list(unpack(spans))
        leads = Leads(held, list(unpack(summary_spans or b"")), whole_past=summary_spans is None)
        found.append((replies[seq], leads))
    return found


def latest_in(sql: Sql, conversation: Conversation, span: Span) -> list[StoredMessage]:
    rest = "time BETWEEN ? AND ? ORDER BY time DESC, seq DESC LIMIT ?"
    return log.select(sql, conversation, rest, *span, MOST_IN_A_SPAN)


def erased_replies(sql: Sql, key: int) -> list[tuple[int, int]]:
    """The times and seqs of erased replies whose unstored sources can still be deleted."""
    rows = sql.rows(
        """SELECT DISTINCT m.time, seq
        FROM unstored_sources JOIN messages m USING (conversation, seq)
        WHERE conversation = ? AND erased_in_epoch IS NOT NULL AND addressed = 1 AND claimed = 0
        ORDER BY m.time""",
        key,
    )
    return [(time, seq) for time, seq in rows]


def settle(sql: Sql, key: int, found: Mapping[int, Collection[MessageKey]]) -> None:
    """Record each reply's sources, by its seq, unless another process was first."""
    wanted = sources.by_conversation({source for keys in found.values() for source in keys})
    now = {}
    for each in sorted({key, *wanted}):
        conversations.lock(sql, each)
        for first, seq in sources.current(sql, each, wanted.get(each, [])).items():
            now[MessageKey(each, first)] = MessageKey(each, seq)
    settled = sql.rows(
        "DELETE FROM untraced_replies WHERE conversation = ? AND seq IN ? RETURNING seq",
        key,
        list(found),
    )
    for (seq,) in settled:
        sources.add(sql, MessageKey(key, seq), [now.get(source, source) for source in found[seq]])
