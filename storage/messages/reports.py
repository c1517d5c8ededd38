"""What `/memory why` tells of a conversation's last answer, until any of its prompt is erased."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields

from storage import conversations
from storage.conversations import Conversation
from storage.database import Sql
from storage.database.padding import pad, unpad
from storage.messages import log, sources
from storage.messages.message import MessageKey, StoredMessage
from storage.messages.spans import Span, holding, pack, unpack

Messages = Mapping[MessageKey, StoredMessage]


@dataclass(frozen=True, slots=True)
class Report:
    memory_type: str
    model: str
    prompt: str
    sources: list[MessageKey]
    """The messages that it could have cited."""
    cited: list[MessageKey]
    prompt_tokens: int
    total_tokens: int
    seconds: float
    drew_on: list[int] = field(default_factory=list)
    """The other conversations that one must be allowed to read, to be shown this."""
    searches: list[str] = field(default_factory=list)


def save(sql: Sql, key: int, report: Report, held: Mapping[int, Sequence[Span]]) -> None:
    """`held` is what the prompt held of each conversation."""
    values = {each.name: getattr(report, each.name) for each in fields(report)}
    sql.run(
        "INSERT INTO last_answers VALUES (?, ?, ?) ON CONFLICT (conversation)"
        " DO UPDATE SET spans = excluded.spans, report = excluded.report",
        *(key, pack(held[key]), pad(json.dumps(values).encode())),
    )
    sql.run("DELETE FROM last_answer_spans WHERE conversation = ?", key)
    if others := [(key, other, pack(spans)) for other, spans in held.items() if other != key]:
        sql.run_many("INSERT INTO last_answer_spans VALUES (?, ?, ?)", others)


def last(sql: Sql, conversation: Conversation) -> tuple[Report, Messages] | None:
    """With the messages that it names, as they are now."""
    rows = sql.rows("SELECT report FROM last_answers WHERE conversation = ?", conversation.key)
    if not rows:
        return None
    values = json.loads(unpad(rows[0][0]))
    for name in ("sources", "cited"):
        values[name] = list(map(MessageKey._make, values[name]))
    report, messages = Report(**values), {}
    for key, seqs in sources.by_conversation([*report.sources, *report.cited]).items():
        first_seqs = {now: first for first, now in sources.current(sql, key, seqs).items()}
        for message in log.by_seqs(sql, conversations.get(sql, key), list(first_seqs)):
            messages[MessageKey(key, first_seqs[message.seq])] = message
    return report, messages


def drop_holding(sql: Sql, key: int, erased_times: Sequence[int]) -> None:
    """Drop the reports, of any conversation, that held this one's sorted `erased_times`."""
    rows = sql.rows(
        "SELECT conversation, spans FROM last_answers WHERE conversation = ? UNION ALL"
        " SELECT conversation, spans FROM last_answer_spans WHERE source_conversation = ?",
        *(key, key),
    )
    if holders := [holder for holder, spans in rows if holding(unpack(spans), erased_times)]:
        drop(sql, holders)


def drop(sql: Sql, keys: list[int]) -> None:
    for table in ("last_answers", "last_answer_spans"):
        sql.run(f"DELETE FROM {table} WHERE conversation IN ?", keys)
