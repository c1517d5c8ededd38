"""What each of the bot's replies was made from."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import NamedTuple

from storage import clock, people
from storage.conversations import Conversation
from storage.database import Sql
from storage.database.padding import pad, unpad
from storage.messages import appending, cutoffs, log, tombstones
from storage.messages.appending import NewMessage
from storage.messages.message import START, StoredMessage
from storage.messages.spans import Span, holding, pack, unpack

# A reply has its question's time, so one that waited its turn may have held later messages.
_LONGEST_WAIT = clock.DAY


class Source(NamedTuple):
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


class NewReply(NamedTuple):
    reply: NewMessage
    epoch: int
    """The conversation's, when the prompt was gathered."""
    spans: Sequence[Span]
    """What the prompt held."""
    sources: Sequence[Source]
    report: Report


class StoredReply(NamedTuple):
    seq: int
    time: int
    text: str
    erased: bool
    packed_spans: bytes | None
    """None for an imported reply, which may have held anything before it."""

    @property
    def spans(self) -> Iterable[Span]:
        if self.packed_spans is None:
            return [(-clock.FOREVER, self.time)]
        return unpack(self.packed_spans)


def store(sql: Sql, conversation: Conversation, record: NewReply) -> bool:
    """Store a reply, unless something that its prompt held has been erased since.

    The caller has just locked `conversation`.
    """
    reply, _, spans, sources, report = record
    if _is_outdated(sql, conversation, record):
        return False
    if not appending.append(sql, conversation, [reply]).added:
        return False
    key, seq, held = conversation.key, conversation.last_seq + 1, pack(spans)
    sql.run("INSERT INTO reply_prompts VALUES (?, ?, ?, ?)", key, seq, reply.time, held)
    sql.run_many(
        "INSERT INTO reply_ties VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING",
        [(key, source.message_id, seq, source.author_id) for source in sources],
    )
    sql.run(
        "INSERT INTO last_answers VALUES (?, ?, ?) ON CONFLICT (conversation)"
        " DO UPDATE SET spans = excluded.spans, report = excluded.report",
        key,
        held,
        pad(json.dumps(asdict(report)).encode()),
    )
    return True


def _is_outdated(sql: Sql, conversation: Conversation, record: NewReply) -> bool:
    reply, epoch, spans, sources, _ = record
    if conversation.epoch == epoch:
        return False
    erased_times = sorted(erasure.time for erasure in log.erased_after(sql, conversation, epoch))
    authors = people.find(sql, conversation.space, [source.author_id for source in sources])
    source_ids = [source.message_id for source in sources]
    limits = cutoffs.of(sql, conversation)
    return bool(
        holding(spans, erased_times)
        or tombstones.among(
            sql, conversation, [*source_ids, *map(tombstones.edit_mark, source_ids)]
        )
        or any(author.opted_out for author in authors.values())
        or any(limits.exclude(source.author_id, reply.thread, reply.time) for source in sources)
    )


def last_report(sql: Sql, conversation: Conversation) -> Report | None:
    rows = sql.rows("SELECT report FROM last_answers WHERE conversation = ?", conversation.key)
    return Report(**json.loads(unpad(rows[0][0]))) if rows else None


def drop_last_report(sql: Sql, conversation: Conversation, erased_times: Sequence[int]) -> None:
    """Drop it if it held any of the sorted `erased_times`."""
    rows = sql.rows("SELECT spans FROM last_answers WHERE conversation = ?", conversation.key)
    if rows and holding(unpack(rows[0][0]), erased_times):
        sql.run("DELETE FROM last_answers WHERE conversation = ?", conversation.key)


def answering(
    sql: Sql, conversation: Conversation, questions: Sequence[StoredMessage]
) -> list[int]:
    """The seqs of the replies to `questions`."""
    if not questions:
        return []
    times = [question.time for question in questions]
    rows = sql.rows(
        """SELECT seq FROM messages WHERE conversation = ? AND erased_in_epoch IS NULL
        AND addressed = 1 AND time BETWEEN ? AND ? AND kind = 'bot' AND reply_to IN ?""",
        *(conversation.key, min(times), max(times) + _LONGEST_WAIT),
        [question.id for question in questions],
    )
    return [seq for (seq,) in rows]


def made_from(sql: Sql, conversation: Conversation, message_ids: list[str]) -> set[int]:
    """The seqs of replies, some of which may have been erased already."""
    statement = "SELECT reply_seq FROM reply_ties WHERE conversation = ? AND message_id IN ?"
    return {seq for (seq,) in sql.rows(statement, conversation.key, message_ids)}


def source_ids(sql: Sql, conversation: Conversation, author_id: str) -> list[str]:
    """The IDs of a person's messages that any reply is tied to."""
    statement = "SELECT message_id FROM reply_ties WHERE conversation = ? AND author_id = ?"
    return [message_id for (message_id,) in sql.rows(statement, conversation.key, author_id)]


def whole_message(sql: Sql, conversation: Conversation, message_id: str) -> list[StoredMessage]:
    """The message of that ID, or the reply of which it is a later part."""
    return log.by_ids(sql, conversation, [message_id]) or log.select(
        sql,
        conversation,
        """(seq, author_id) IN (
            SELECT reply_seq, author_id FROM reply_ties WHERE conversation = ? AND message_id = ?
        )""",
        conversation.key,
        message_id,
    )


def times_of(sql: Sql, conversation: Conversation, seqs: list[int]) -> list[int]:
    """Sorted."""
    statement = "SELECT time FROM reply_prompts WHERE conversation = ? AND seq IN ?"
    return sorted(time for (time,) in sql.rows(statement, conversation.key, seqs))


def since(sql: Sql, conversation: Conversation, time: int) -> Iterator[StoredReply]:
    """All that could have held a message of that time, each after all that its prompt held."""
    key, earliest = conversation.key, time - _LONGEST_WAIT
    # `+ 0` keeps the planner on the indexes by time.
    ((first_seq,),) = sql.rows(
        """SELECT MIN(seq + 0) FROM (
            SELECT seq FROM reply_prompts WHERE conversation = ? AND time >= ?
            UNION ALL SELECT seq FROM messages
            WHERE conversation = ? AND erased_in_epoch IS NULL AND addressed = 1 AND time >= ?
        ) AS later""",
        *(key, earliest, key, earliest),
    )
    rows = sql.stream(
        """SELECT seq, m.time, text, erased_in_epoch IS NOT NULL, spans
        FROM messages m LEFT JOIN reply_prompts USING (conversation, seq)
        WHERE conversation = ? AND seq >= ? AND addressed = 1
            AND (kind = 'bot' OR spans IS NOT NULL) ORDER BY seq""",
        key,
        first_seq,
    )
    return map(StoredReply._make, rows)


def keep_only_unstored_sources(sql: Sql, conversation: Conversation, seqs: list[int]) -> None:
    """For replies about to be erased. What they only read may yet be deleted, and be traced."""
    sql.run(
        """DELETE FROM reply_ties AS sources WHERE conversation = ? AND reply_seq IN ? AND (
            EXISTS (
                SELECT 1 FROM messages m WHERE m.conversation = sources.conversation
                AND erased_in_epoch IS NULL AND id = message_id
            ) OR author_id = (
                SELECT m.author_id FROM messages m WHERE m.conversation = sources.conversation
                AND seq = reply_seq
            )
        )""",
        conversation.key,
        seqs,
    )


def forget(sql: Sql, conversation: Conversation, seqs: list[int]) -> None:
    """For replies whose own dependents are gone, so that nothing can have passed through them."""
    key = conversation.key
    sql.run("DELETE FROM reply_prompts WHERE conversation = ? AND seq IN ?", key, seqs)
    sql.run("DELETE FROM reply_ties WHERE conversation = ? AND reply_seq IN ?", key, seqs)


def prune(sql: Sql, conversation: Conversation) -> None:
    """Drop the records of erased replies that can lead from nothing to nothing still stored."""
    key, oldest = conversation.key, log.following(sql, conversation, START, 1)
    if not oldest:
        sql.run("DELETE FROM reply_ties WHERE conversation = ?", key)
    sql.run(
        """DELETE FROM reply_prompts AS prompts WHERE conversation = ? AND time < ? AND NOT EXISTS (
            SELECT 1 FROM reply_ties WHERE conversation = prompts.conversation AND reply_seq = seq
        )""",
        key,
        oldest[0].time - _LONGEST_WAIT if oldest else clock.FOREVER,
    )
