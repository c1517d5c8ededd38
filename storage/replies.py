"""What each of the bot's replies was made from."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import NamedTuple

from storage import appending, barriers, log, people
from storage.appending import Draft
from storage.clock import FOREVER
from storage.conversations import Conversation
from storage.database import Sql
from storage.log import Message
from storage.sealing import seal, unseal
from storage.spans import Span, within

SCHEMA = (
    """CREATE TABLE reply_prompts (
        conversation BIGINT NOT NULL,
        reply_id TEXT NOT NULL,
        spans TEXT NOT NULL,
        PRIMARY KEY (conversation, reply_id)
    )""",
    """CREATE TABLE reply_ties (
        conversation BIGINT NOT NULL,
        message_id TEXT NOT NULL,
        reply_id TEXT NOT NULL,
        author_id TEXT NOT NULL,
        PRIMARY KEY (conversation, message_id, reply_id)
    )""",
    "CREATE INDEX ties_by_reply ON reply_ties (conversation, reply_id)",
    """CREATE TABLE last_answers (
        conversation BIGINT PRIMARY KEY, spans TEXT NOT NULL, report BLOB NOT NULL
    )""",
)


class Tie(NamedTuple):
    """A message whose erasure takes a reply with it, whatever the reply says.

    That is one which the reply cites, one read for it but never stored (so that there are no words
    to compare), or a later part of the reply itself.
    """

    message_id: str
    author_id: str


@dataclass(frozen=True, slots=True)
class Report:
    """What `/memory why` tells."""

    memory_type: str
    model: str
    prompt: str
    source_ids: list[str]
    cited_ids: list[str]
    prompt_tokens: int
    total_tokens: int
    seconds: float


class Record(NamedTuple):
    reply: Draft
    epoch: int
    """The conversation's, when the prompt was gathered."""
    spans: Sequence[Span]
    """What the prompt held."""
    ties: Sequence[Tie]
    report: Report


class Reply(NamedTuple):
    id: str
    time: int
    text: str
    question_id: str | None
    spans: Sequence[Sequence[int]]
    recorded: bool
    """False for an imported reply, which may have held anything before it."""


def store(sql: Sql, conversation: Conversation, record: Record) -> bool:
    """Store a reply, unless something that its prompt held has been erased since."""
    reply, _, spans, ties, report = record
    if _is_outdated(sql, conversation, record):
        return False
    if not appending.append(sql, conversation, [reply]).added:
        return False
    held = json.dumps(spans)
    sql.run("INSERT INTO reply_prompts VALUES (?, ?, ?)", conversation.key, reply.id, held)
    _tie(sql, conversation, reply.id, ties)
    sql.run(
        "INSERT INTO last_answers VALUES (?, ?, ?) ON CONFLICT (conversation)"
        " DO UPDATE SET spans = excluded.spans, report = excluded.report",
        conversation.key,
        held,
        seal(json.dumps(asdict(report)).encode()),
    )
    return True


def _tie(sql: Sql, conversation: Conversation, reply_id: str, ties: Iterable[Tie]) -> None:
    sql.run_many(
        "INSERT INTO reply_ties VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING",
        [(conversation.key, tie.message_id, reply_id, tie.author_id) for tie in ties],
    )


def add_sources(
    sql: Sql,
    conversation: Conversation,
    reply_id: str,
    spans: Sequence[Sequence[int]],
    ties: Iterable[Tie],
) -> None:
    """`spans` include those that the reply had."""
    statement = "UPDATE reply_prompts SET spans = ? WHERE conversation = ? AND reply_id = ?"
    sql.run(statement, json.dumps(spans), conversation.key, reply_id)
    _tie(sql, conversation, reply_id, ties)


def _is_outdated(sql: Sql, conversation: Conversation, record: Record) -> bool:
    reply, epoch, spans, ties, _ = record
    if conversation.epoch == epoch:
        return False
    erased_times = sorted(erasure.time for erasure in log.erased_after(sql, conversation, epoch))
    authors = people.find(sql, conversation.space, [tie.author_id for tie in ties])
    tied_ids = [tie.message_id for tie in ties]
    fences = barriers.fences(sql, conversation)
    return bool(
        within(spans, erased_times)
        or barriers.buried(sql, conversation, [*tied_ids, *map(barriers.edit_mark, tied_ids)])
        or any(author.opted_out for author in authors.values())
        or any(fences.bar(tie.author_id, reply.thread, reply.time) for tie in ties)
    )


def last_report(sql: Sql, conversation: Conversation) -> Report | None:
    rows = sql.rows("SELECT report FROM last_answers WHERE conversation = ?", conversation.key)
    return Report(**json.loads(unseal(rows[0][0]))) if rows else None


def drop_last_report(sql: Sql, conversation: Conversation, erased_times: Sequence[int]) -> None:
    """Drop it if it held any of the sorted `erased_times`."""
    rows = sql.rows("SELECT spans FROM last_answers WHERE conversation = ?", conversation.key)
    if rows and within(json.loads(rows[0][0]), erased_times):
        sql.run("DELETE FROM last_answers WHERE conversation = ?", conversation.key)


def tied_to(sql: Sql, conversation: Conversation, message_ids: list[str]) -> list[str]:
    statement = "SELECT reply_id FROM reply_ties WHERE conversation = ? AND message_id IN ?"
    return [reply_id for (reply_id,) in sql.rows(statement, conversation.key, message_ids)]


def tied_to_author(sql: Sql, conversation: Conversation, author_id: str) -> list[str]:
    statement = "SELECT reply_id FROM reply_ties WHERE conversation = ? AND author_id = ?"
    return [reply_id for (reply_id,) in sql.rows(statement, conversation.key, author_id)]


def ties_to_unstored(sql: Sql, conversation: Conversation, reply_id: str) -> list[Tie]:
    """To what was read for a reply without entering the log, apart from its own later parts."""
    rows = sql.rows(
        """SELECT message_id, author_id FROM reply_ties ties WHERE conversation = ? AND reply_id = ?
        AND NOT EXISTS (
            SELECT 1 FROM messages m WHERE m.conversation = ties.conversation
            AND erased_in_epoch IS NULL AND id IN (message_id, reply_id)
            AND m.author_id = ties.author_id
        )""",
        conversation.key,
        reply_id,
    )
    return list(map(Tie._make, rows))


def whole_message(sql: Sql, conversation: Conversation, message_id: str) -> list[Message]:
    """The message of that ID, or the reply of which it is a later part."""
    return log.by_ids(sql, conversation, [message_id]) or log.select(
        sql,
        conversation,
        """(m.id, author_id) IN (
            SELECT reply_id, author_id FROM reply_ties WHERE conversation = ? AND message_id = ?
        )""",
        conversation.key,
        message_id,
    )


def since(sql: Sql, conversation: Conversation, time: int) -> Iterator[Reply]:
    """In the order that they were stored, so each after all that its prompt held."""
    rows = sql.stream(
        """SELECT id, text, spans, time, reply_to FROM messages m LEFT JOIN reply_prompts prompts
            ON prompts.conversation = m.conversation AND reply_id = id
        WHERE m.conversation = ? AND erased_in_epoch IS NULL AND addressed = 1 AND time >= ?
            AND kind = 'bot' ORDER BY seq + 0""",
        conversation.key,
        time,
    )
    for reply_id, text, spans, reply_time, question_id in rows:
        held = json.loads(spans) if spans else [(-FOREVER, reply_time)]
        yield Reply(reply_id, reply_time, text, question_id, held, bool(spans))


def forget(sql: Sql, conversation: Conversation, reply_ids: list[str]) -> None:
    for table in ("reply_prompts", "reply_ties"):
        statement = f"DELETE FROM {table} WHERE conversation = ? AND reply_id IN ?"
        sql.run(statement, conversation.key, reply_ids)
