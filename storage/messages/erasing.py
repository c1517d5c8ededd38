"""Selects messages, and removes them with their summaries, facts and index entries."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from storage.conversations import Conversation
from storage.database import Sql
from storage.derived import facts, index, summaries
from storage.messages import log, reports, tombstones
from storage.messages.log import Erasure
from storage.messages.message import StoredMessage


class SqlQuery(NamedTuple):
    text: str
    parameters: Sequence[object]


@dataclass(frozen=True, slots=True)
class Selection:
    """The messages that meet every condition given. With none, that is all of them."""

    ids: Sequence[str] | None = None
    author_id: str | None = None
    thread: str | None = None
    before: int | None = None
    """Selects messages that have grown old. As nobody took them back, later replies stay."""

    def stored(self, keys: list[int]) -> SqlQuery:
        """A query for the conversation and seq of each, in the conversations of `keys`."""
        return _where(
            "SELECT conversation, seq FROM messages WHERE erased_in_epoch IS NULL",
            {
                **_among(keys),
                "id IN ?": None if self.ids is None else list(self.ids),
                "author_id = ?": self.author_id,
                "thread = ?": self.thread,
                "time < ?": self.before,
            },
        )

    def unstored(self, keys: list[int], columns: str = "conversation, seq") -> SqlQuery:
        """The same for the sources that are not in the log. They never grow old."""
        return _where(
            f"SELECT {columns} FROM unstored_sources WHERE {self.before is None}",
            {
                **_among(keys),
                "message_id IN ?": None if self.ids is None else list(self.ids),
                "author_id = ?": self.author_id,
                "thread = ?": self.thread,
            },
        )


def _among(keys: list[int]) -> dict[str, object]:
    """With an equality, the planner can read one conversation in the order of an index."""
    return {"conversation = ?": keys[0]} if len(keys) == 1 else {"conversation IN ?": keys}


def _where(start: str, conditions: dict[str, object]) -> SqlQuery:
    given = {condition: value for condition, value in conditions.items() if value is not None}
    return SqlQuery(" AND ".join([start, *given]), list(given.values()))


class Receipt(NamedTuple):
    messages: int = 0
    replies: int = 0
    """The bot's own."""
    summaries: int = 0
    facts: int = 0

    def plus(self, other: "Receipt") -> "Receipt":
        return Receipt(*(mine + theirs for mine, theirs in zip(self, other, strict=True)))


def matching(
    sql: Sql,
    conversation: Conversation,
    matches: Callable[[str], bool],
    allows: Callable[[StoredMessage], bool],
    author_id: str | None,
) -> list[str]:
    """The IDs of messages, by their content. It reads the whole log, and builds few messages.

    An author's include the replies to which they gave words that are not in the log.
    """
    key = conversation.key
    rows = sql.stream(
        """SELECT id, kind, text, attached FROM messages
        WHERE conversation = ? AND erased_in_epoch IS NULL AND (
            author_id = COALESCE(?, author_id)
            OR seq IN (SELECT seq FROM unstored_sources WHERE conversation = ? AND author_id = ?)
            OR seq IN (
                SELECT s.seq FROM unstored_sources u JOIN reply_sources s
                    ON s.source_conversation = u.conversation AND s.source_seq = u.seq
                WHERE u.conversation = ? AND s.conversation = u.conversation AND author_id = ?
            )
        ) ORDER BY seq""",
        *(key, author_id) * 3,
    )
    return [
        message_id
        for message_id, kind, text, attached in rows
        if matches(f"{text}\n{attached}")
        and (kind != "bot" or allows(*log.by_ids(sql, conversation, [message_id])))
    ]


def remove(sql: Sql, conversation: Conversation, seqs: list[int]) -> Receipt:
    """Erase those messages for good. The caller has just locked `conversation`."""
    rows = sql.rows(
        "SELECT seq, time, id, kind FROM messages"
        " WHERE conversation = ? AND seq IN ? AND erased_in_epoch IS NULL",
        conversation.key,
        seqs,
    )
    if not rows:
        return Receipt()
    erasures, ids = [Erasure(seq, time) for seq, time, _, _ in rows], [row[2] for row in rows]
    tombstones.add(sql, conversation, ids)
    forget_files(sql, conversation, ids)
    reports.drop_holding(sql, conversation.key, sorted(erasure.time for erasure in erasures))
    replies = sum(kind == "bot" for *_, kind in rows)
    return Receipt(len(rows) - replies, replies, *blank(sql, conversation, erasures))


def forget_files(sql: Sql, conversation: Conversation, ids: list[str]) -> None:
    statement = "DELETE FROM message_files WHERE conversation = ? AND message_id IN ?"
    sql.run(statement, conversation.key, ids)


def blank(sql: Sql, conversation: Conversation, erasures: Sequence[Erasure]) -> tuple[int, int]:
    """Empty those rows, and drop what was derived from them. Counts the summaries and facts."""
    sql.run(
        """UPDATE messages SET erased_in_epoch = ?, id = '', author_id = '', kind = '',
            thread = NULL, reply_to = NULL, text = '', attached = '', drew_on = NULL
        WHERE conversation = ? AND seq IN ?""",
        raise_epoch(sql, conversation, len(erasures)),
        conversation.key,
        [erasure.seq for erasure in erasures],
    )
    index.drop_erased(sql, conversation, erasures)
    return (
        summaries.drop_erased(sql, conversation, erasures),
        facts.drop_erased(sql, conversation, erasures),
    )


def raise_epoch(sql: Sql, conversation: Conversation, erased: int = 0) -> int:
    """This makes a reply in flight look at its prompt again, before it is stored."""
    ((epoch,),) = sql.rows(
        "UPDATE conversations SET epoch = epoch + 1, size = size - ? WHERE key = ? RETURNING epoch",
        erased,
        conversation.key,
    )
    return int(epoch)
