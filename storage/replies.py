"""What each of the bot's replies was made from."""

import json
from collections.abc import Iterator, Sequence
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
    text: str
    spans: Sequence[Sequence[int]]


def store(sql: Sql, conversation: Conversation, record: Record) -> bool:
    """Store a reply, unless something that its prompt held has been erased since."""
    reply, epoch, spans, ties, report = record
    if _is_outdated(sql, conversation, epoch, spans, ties):
        return False
    if not appending.append(sql, conversation, [reply]).added:
        return False
    held = json.dumps(spans)
    sql.run("INSERT INTO reply_prompts VALUES (?, ?, ?)", conversation.key, reply.id, held)
    sql.run_many(
        "INSERT INTO reply_ties VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING",
        [(conversation.key, tie.message_id, reply.id, tie.author_id) for tie in ties],
    )
    sql.run(
        "INSERT INTO last_answers VALUES (?, ?, ?) ON CONFLICT (conversation)"
        " DO UPDATE SET spans = excluded.spans, report = excluded.report",
        conversation.key,
        held,
        seal(json.dumps(asdict(report)).encode()),
    )
    return True


def _is_outdated(
    sql: Sql, conversation: Conversation, epoch: int, spans: Sequence[Span], ties: Sequence[Tie]
) -> bool:
    if conversation.epoch == epoch:
        return False
    erased_times = sorted(erasure.time for erasure in log.erased_after(sql, conversation, epoch))
    authors = people.find(sql, conversation.space, [tie.author_id for tie in ties])
    return bool(
        within(spans, erased_times)
        or barriers.buried(sql, conversation, [tie.message_id for tie in ties])
        or any(author.opted_out for author in authors.values())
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


def since(sql: Sql, conversation: Conversation, time: int) -> Iterator[tuple[Reply, str | None]]:
    """Replies that could have held a message of that time, each with its question's ID."""
    rows = sql.stream(
        """SELECT id, text, spans, time, reply_to FROM messages m LEFT JOIN reply_prompts prompts
            ON prompts.conversation = m.conversation AND reply_id = id
        WHERE m.conversation = ? AND erased_in_epoch IS NULL AND addressed = 1 AND time >= ?
            AND kind = 'bot'""",
        conversation.key,
        time,
    )
    for reply_id, text, spans, reply_time, question_id in rows:
        # An imported reply has no record, so it may have held anything before it.
        held = json.loads(spans) if spans else [(-FOREVER, reply_time)]
        yield Reply(reply_id, text, held), question_id


def forget(sql: Sql, conversation: Conversation, reply_ids: list[str]) -> None:
    for table in ("reply_prompts", "reply_ties"):
        statement = f"DELETE FROM {table} WHERE conversation = ? AND reply_id IN ?"
        sql.run(statement, conversation.key, reply_ids)
