"""The message log, and every way of reading it."""

from collections.abc import Iterator
from itertools import starmap
from typing import NamedTuple

from storage.conversations import Conversation
from storage.database import Sql
from storage.messages.message import END, Position, StoredMessage


class Erasure(NamedTuple):
    seq: int
    time: int


# The fields of a `StoredMessage`, from `messages m` joined to `people`.
COLUMNS = """conversation, m.id, time, author_id, name, label, kind, text, attached, thread,
    reply_to, addressed = 1, edited, drew_on, seq"""
_SELECT = f"""
    SELECT {COLUMNS}
    FROM messages m LEFT JOIN people ON people.space = ? AND people.id = author_id
    WHERE conversation = ? AND erased_in_epoch IS NULL AND
"""


def select(
    sql: Sql, conversation: Conversation, rest: str, *parameters: object
) -> list[StoredMessage]:
    """Messages by a condition. For storage's own use, as `rest` is SQL."""
    rows = sql.rows(_SELECT + rest, conversation.space, conversation.key, *parameters)
    return list(starmap(StoredMessage, rows))


def by_ids(sql: Sql, conversation: Conversation, ids: list[str]) -> list[StoredMessage]:
    return select(sql, conversation, "m.id IN ?", ids)


def by_seqs(sql: Sql, conversation: Conversation, seqs: list[int]) -> list[StoredMessage]:
    return select(sql, conversation, "seq IN ?", seqs)


def added_after(sql: Sql, conversation: Conversation, seq: int, limit: int) -> list[StoredMessage]:
    """In the order that they were stored, which is how a cache catches up."""
    return select(sql, conversation, "seq > ? ORDER BY seq LIMIT ?", seq, limit)


def erased_after(sql: Sql, conversation: Conversation, epoch: int) -> list[Erasure]:
    rows = sql.rows(
        "SELECT seq, time FROM messages WHERE conversation = ? AND erased_in_epoch > ?",
        conversation.key,
        epoch,
    )
    return list(map(Erasure._make, rows))


def following(
    sql: Sql, conversation: Conversation, after: Position, limit: int, thread: str | None = None
) -> list[StoredMessage]:
    """Oldest first."""
    rest = "(time, seq) > (?, ?) ORDER BY time, seq LIMIT ?"
    if thread is None:
        return select(sql, conversation, rest, *after, limit)
    return select(sql, conversation, f"thread = ? AND {rest}", thread, *after, limit)


def preceding(
    sql: Sql,
    conversation: Conversation,
    before: Position,
    limit: int,
    *,
    thread: str | None = None,
    exchanges_only: bool = False,
) -> list[StoredMessage]:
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
) -> Iterator[StoredMessage]:
    """Newest first, in growing pages, so that a reader who stops early pays for little."""
    limit = 40
    while True:
        page = preceding(
            sql, conversation, before, limit, thread=thread, exchanges_only=exchanges_only
        )
        yield from page
        if len(page) < limit:
            return
        before, limit = page[-1].position, min(limit * 2, 512)


def notes(sql: Sql, conversation: Conversation, limit: int) -> list[StoredMessage]:
    """Newest first."""
    return select(sql, conversation, "kind = 'note' ORDER BY time DESC, seq DESC LIMIT ?", limit)


def notes_of_each(sql: Sql, conversation: Conversation, limit: int) -> list[StoredMessage]:
    """Newest first. If there are too many, those who wrote the most lose their oldest."""
    # Without MATERIALIZED, SQLite reads the whole channel in order of author.
    rest = """seq IN (
        WITH notes AS MATERIALIZED (
            SELECT seq, author_id, time FROM messages
            WHERE conversation = ? AND erased_in_epoch IS NULL AND kind = 'note' ORDER BY time DESC
        )
        SELECT seq FROM notes
        ORDER BY ROW_NUMBER() OVER (PARTITION BY author_id ORDER BY time DESC), time DESC LIMIT ?
    )"""
    found = select(sql, conversation, rest, conversation.key, limit)
    return sorted(found, key=lambda note: note.position, reverse=True)


def last_spoke(sql: Sql, conversation: Conversation, author_id: str) -> int | None:
    rest = "author_id = ? AND kind = 'person' ORDER BY time DESC, seq DESC LIMIT 1"
    found = select(sql, conversation, rest, author_id)
    return found[0].time if found else None


def questions_since(
    sql: Sql, conversation: Conversation, time: int, limit: int
) -> list[StoredMessage]:
    """Newest first, and only those that were put to this bot: none from an import."""
    rest = "addressed = 1 AND claimed = 1 AND time >= ? ORDER BY time DESC, seq DESC LIMIT ?"
    return select(sql, conversation, rest, time, limit)
