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
        sql.run("INSERT INTO untraced_replies VALUES (?, ?, ?, ?)", *reply, *packed)


def note_imported(sql: Sql, conversation: Conversation) -> None:
    """For the replies that have been added since `conversation` was locked."""
    sql.run(
        "INSERT INTO untraced_replies (conversation, seq) SELECT conversation, seq FROM messages"
        " WHERE conversation = ? AND seq > ? AND kind = 'bot'",
        conversation.key,
        conversation.last_seq,
    )


def exist(sql: Sql, key: int) -> bool:
    return bool(sql.rows("SELECT 1 FROM untraced_replies WHERE conversation = ? LIMIT 1", key))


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
        """SELECT DISTINCT time, seq FROM unstored_sources JOIN messages USING (conversation, seq)
        WHERE conversation = ? AND erased_in_epoch IS NOT NULL AND addressed = 1 AND claimed = 0
        ORDER BY time""",
        key,
    )
    return [(time, seq) for time, seq in rows]


def settle(sql: Sql, key: int, found: Mapping[int, Collection[int]]) -> None:
    """Record the seqs of each reply's sources, unless another process was first."""
    conversations.lock(sql, key)
    settled = sql.rows(
        "DELETE FROM untraced_replies WHERE conversation = ? AND seq IN ? RETURNING seq",
        key,
        list(found),
    )
    now = sources.current(sql, key, list({seq for seqs in found.values() for seq in seqs}))
    for (reply_seq,) in settled:
        keys = [MessageKey(key, now.get(seq, seq)) for seq in found[reply_seq]]
        sources.add(sql, MessageKey(key, reply_seq), keys)
