"""The message log, and every way of reading it."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from storage.clock import FOREVER
from storage.conversations import Conversation
from storage.database import Sql

SCHEMA = (
    # Rows are only appended, and erasing shrinks one in place. SQLite then never moves a row, so
    # it leaves no stale copy of one (see sealing.py). Never delete from this table or grow a row.
    """CREATE TABLE messages (
        conversation BIGINT NOT NULL,
        seq BIGINT NOT NULL,
        erased_in_epoch BIGINT,
        time BIGINT NOT NULL,
        id TEXT NOT NULL,
        author_id TEXT NOT NULL,
        kind TEXT NOT NULL,
        thread TEXT,
        reply_to TEXT,
        addressed INTEGER NOT NULL,
        claimed INTEGER NOT NULL,
        edited BIGINT,
        text TEXT NOT NULL,
        attached TEXT NOT NULL,
        PRIMARY KEY (conversation, seq)
    )""",
    """CREATE UNIQUE INDEX messages_by_id ON messages (conversation, id)
        WHERE erased_in_epoch IS NULL""",
    """CREATE INDEX messages_by_time ON messages (conversation, time, seq)
        WHERE erased_in_epoch IS NULL""",
    """CREATE INDEX messages_by_thread ON messages (conversation, thread, time, seq)
        WHERE erased_in_epoch IS NULL AND thread IS NOT NULL""",
    """CREATE INDEX exchanges_by_time ON messages (conversation, time, seq)
        WHERE erased_in_epoch IS NULL AND addressed = 1""",
    """CREATE INDEX notes_by_time ON messages (conversation, time, seq)
        WHERE erased_in_epoch IS NULL AND kind = 'note'""",
    """CREATE INDEX erasures ON messages (conversation, erased_in_epoch, time)
        WHERE erased_in_epoch IS NOT NULL""",
)

Kind = Literal["person", "app", "bot", "note"]
Position = tuple[int, int]
"""A message's time and seq, which order the log."""
START: Position = (-FOREVER, 0)
END: Position = (FOREVER, 0)


class Message(NamedTuple):
    seq: int
    """Counts a conversation's inserts in commit order. An edit takes a new one."""
    id: str
    time: int
    author_id: str
    author: str
    label: str
    """The author's name as a model reads it; see `Person.label`."""
    kind: Kind
    text: str
    attached: str
    """The text of its files."""
    thread: str | None
    reply_to: str | None
    addressed: bool
    """Part of an exchange with the bot: a question to it, or its reply."""
    edited: int | None

    @property
    def content(self) -> str:
        return f"{self.text}\n{self.attached}".lstrip("\n") if self.attached else self.text

    @property
    def position(self) -> Position:
        return self.time, self.seq


class Erasure(NamedTuple):
    seq: int
    time: int


_SELECT = """
    SELECT seq, m.id, time, author_id, name, label, kind, text, attached, thread, reply_to,
        addressed = 1, edited
    FROM messages m LEFT JOIN people ON people.space = ? AND people.id = author_id
    WHERE conversation = ? AND erased_in_epoch IS NULL AND
"""


def select(sql: Sql, conversation: Conversation, rest: str, *parameters: object) -> list[Message]:
    """Messages by a condition. For storage's own use, as `rest` is SQL."""
    rows = sql.rows(_SELECT + rest, conversation.space, conversation.key, *parameters)
    return list(map(Message._make, rows))


def by_ids(sql: Sql, conversation: Conversation, ids: list[str]) -> list[Message]:
    return select(sql, conversation, "m.id IN ?", ids)


def by_seqs(sql: Sql, conversation: Conversation, seqs: list[int]) -> list[Message]:
    return select(sql, conversation, "seq IN ?", seqs)


def added_after(sql: Sql, conversation: Conversation, seq: int, limit: int) -> list[Message]:
    """In the order that they were stored, which is how a cache catches up."""
    return select(sql, conversation, "seq > ? ORDER BY seq LIMIT ?", seq, limit)


def erased_after(sql: Sql, conversation: Conversation, epoch: int) -> list[Erasure]:
    rows = sql.rows(
        "SELECT seq, time FROM messages WHERE conversation = ? AND erased_in_epoch > ?",
        conversation.key,
        epoch,
    )
    return list(map(Erasure._make, rows))


def following(sql: Sql, conversation: Conversation, after: Position, limit: int) -> list[Message]:
    """Oldest first."""
    rest = "(time, seq) > (?, ?) ORDER BY time, seq LIMIT ?"
    return select(sql, conversation, rest, *after, limit)


def preceding(
    sql: Sql,
    conversation: Conversation,
    before: Position,
    limit: int,
    *,
    thread: str | None = None,
    exchanges_only: bool = False,
) -> list[Message]:
    """Newest first."""
    rest = "(time, seq) < (?, ?) ORDER BY time DESC, seq DESC LIMIT ?"
    if exchanges_only:
        rest = f"addressed = 1 AND {rest}"
    if thread is None:
        return select(sql, conversation, rest, *before, limit)
    return select(sql, conversation, f"thread = ? AND {rest}", thread, *before, limit)


def walk_back(
    sql: Sql,
    conversation: Conversation,
    before: Position = END,
    *,
    thread: str | None = None,
    exchanges_only: bool = False,
) -> Iterator[Message]:
    """Newest first, in growing pages, so that a reader who stops early pays for little."""
    limit = 24
    while True:
        page = preceding(
            sql, conversation, before, limit, thread=thread, exchanges_only=exchanges_only
        )
        yield from page
        if len(page) < limit:
            return
        before, limit = page[-1].position, min(limit * 2, 1000)


def notes(sql: Sql, conversation: Conversation, limit: int) -> list[Message]:
    """Newest first."""
    return select(sql, conversation, "kind = 'note' ORDER BY time DESC, seq DESC LIMIT ?", limit)


def last_spoke(sql: Sql, conversation: Conversation, author_id: str) -> int | None:
    rest = "author_id = ? AND kind = 'person' ORDER BY time DESC, seq DESC LIMIT 1"
    found = select(sql, conversation, rest, author_id)
    return found[0].time if found else None


def latest_since(sql: Sql, conversation: Conversation, time: int, limit: int) -> list[Message]:
    """Oldest first."""
    rest = "time >= ? ORDER BY time DESC, seq DESC LIMIT ?"
    return select(sql, conversation, rest, time, limit)[::-1]


def questions_since(sql: Sql, conversation: Conversation, time: int, limit: int) -> list[Message]:
    """Newest first, and only those that were put to this bot: none from an import."""
    rest = "addressed = 1 AND claimed = 1 AND time >= ? ORDER BY time DESC, seq DESC LIMIT ?"
    return select(sql, conversation, rest, time, limit)


def count_before(sql: Sql, conversation: Conversation, time: int) -> int:
    count: int = sql.rows(
        "SELECT COUNT(*) FROM messages"
        " WHERE conversation = ? AND erased_in_epoch IS NULL AND time < ?",
        conversation.key,
        time,
    )[0][0]
    return count


def count_by(sql: Sql, space: str, author_id: str) -> int:
    count: int = sql.rows(
        "SELECT COUNT(*) FROM conversations JOIN messages ON conversation = key"
        " WHERE space = ? AND author_id = ? AND erased_in_epoch IS NULL",
        space,
        author_id,
    )[0][0]
    return count
