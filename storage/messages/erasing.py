"""Selects messages, and removes them with their summaries, facts and index entries."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from storage.conversations import Conversation
from storage.database import Sql
from storage.derived import facts, index, summaries
from storage.messages import log, replies, tombstones
from storage.messages.log import Erasure
from storage.messages.message import StoredMessage


@dataclass(frozen=True, slots=True)
class Selection:
    """The messages that meet every condition given. With none, that is all of them."""

    ids: Sequence[str] | None = None
    author_id: str | None = None
    thread: str | None = None
    before: int | None = None


class Receipt(NamedTuple):
    messages: int = 0
    replies: int = 0
    """The bot's, which answered or repeated them."""
    summaries: int = 0
    facts: int = 0

    def plus(self, other: "Receipt") -> "Receipt":
        return Receipt(*(mine + theirs for mine, theirs in zip(self, other, strict=True)))


def selected(sql: Sql, conversation: Conversation, selection: Selection) -> list[StoredMessage]:
    conditions: dict[str, object] = {
        "m.id IN ?": None if selection.ids is None else list(selection.ids),
        "author_id = ?": selection.author_id,
        "thread = ?": selection.thread,
        "time < ?": selection.before,
    }
    given = {condition: value for condition, value in conditions.items() if value is not None}
    return log.select(sql, conversation, " AND ".join(given) or "TRUE", *given.values())


def matching(
    sql: Sql, conversation: Conversation, matches: Callable[[str], bool], author_id: str | None
) -> list[StoredMessage]:
    """By their content. It reads the whole log, so it builds only the messages that match."""
    rows = sql.stream(
        "SELECT seq, text, attached FROM messages WHERE conversation = ?"
        " AND erased_in_epoch IS NULL AND author_id = COALESCE(?, author_id) ORDER BY seq",
        conversation.key,
        author_id,
    )
    seqs = [seq for seq, text, attached in rows if matches(f"{text}\n{attached}")]
    return log.by_seqs(sql, conversation, seqs)


def remove(
    sql: Sql,
    conversation: Conversation,
    messages: Sequence[StoredMessage],
    dependent_seqs: Iterable[int],
    *,
    keep_report: bool = False,
) -> Receipt:
    """Blank `messages` and the replies of those seqs, and drop all that was made from either."""
    other_seqs = set(dependent_seqs).difference(message.seq for message in messages)
    repeats = log.by_seqs(sql, conversation, list(other_seqs))
    gone = sorted([*messages, *repeats], key=lambda message: message.time)
    epoch = conversation.epoch + 1
    # Raised even when nothing was stored, so that a reply in flight looks at its sources again.
    sql.run(
        "UPDATE conversations SET epoch = ?, size = size - ? WHERE key = ?",
        epoch,
        len(gone),
        conversation.key,
    )
    if not gone:
        return Receipt()
    seqs = [message.seq for message in gone]
    replies.keep_only_unstored_sources(sql, conversation, seqs)
    sql.run(
        """UPDATE messages SET erased_in_epoch = ?, id = '', author_id = '', kind = '',
            thread = NULL, reply_to = NULL, text = '', attached = ''
        WHERE conversation = ? AND seq IN ?""",
        epoch,
        conversation.key,
        seqs,
    )
    tombstones.add(sql, conversation, [reply.id for reply in repeats])
    replies.prune(sql, conversation)
    if not keep_report:
        replies.drop_last_report(sql, conversation, [message.time for message in gone])
    erasures = [Erasure(message.seq, message.time) for message in gone]
    index.drop_erased(sql, conversation, erasures)
    return Receipt(
        messages=len(messages),
        replies=len(repeats),
        summaries=summaries.drop_erased(sql, conversation, erasures),
        facts=facts.drop_erased(sql, conversation, erasures),
    )
