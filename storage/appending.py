"""Adds messages to the log: each once, and none that was erased or opted out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from storage import barriers, clock, conversations, people
from storage.conversations import Address, Conversation
from storage.database import Sql
from storage.log import Kind


class Draft(NamedTuple):
    """A message that has no place in the log yet."""

    id: str
    time: int
    author_id: str
    author: str
    kind: Kind
    text: str
    attached: str = ""
    thread: str | None = None
    reply_to: str | None = None
    addressed: bool = False
    edited: int | None = None


@dataclass(slots=True)
class Tally:
    added: int = 0
    known: int = 0
    skipped: int = 0

    def include(self, other: "Tally") -> None:
        self.added += other.added
        self.known += other.known
        self.skipped += other.skipped


def append(sql: Sql, conversation: Conversation, drafts: Sequence[Draft]) -> Tally:
    """The caller has just locked `conversation`."""
    rows = sql.rows(
        "SELECT id FROM messages WHERE conversation = ? AND erased_in_epoch IS NULL AND id IN ?",
        conversation.key,
        [draft.id for draft in drafts],
    )
    known = {message_id for (message_id,) in rows}
    unknown = list({draft.id: draft for draft in drafts if draft.id not in known}.values())
    fresh = admissible(sql, conversation, unknown)
    insert(sql, conversation, fresh)
    return Tally(len(fresh), len(drafts) - len(unknown), len(unknown) - len(fresh))


def append_history(sql: Sql, address: Address, drafts: Sequence[Draft]) -> Tally:
    """Add what was said earlier, from an export file or from the platform's history."""
    conversation = conversations.enter(sql, address)
    wanted = unfenced(sql, conversation, drafts)
    tally = append(sql, conversation, wanted)
    tally.skipped += len(drafts) - len(wanted)
    return tally


def overhear(sql: Sql, address: Address, drafts: Sequence[Draft]) -> None:
    """Add messages that were not addressed to the bot, if it is listening."""
    if conversations.is_listening(sql, address):
        append(sql, conversations.enter(sql, address), drafts)


def admissible(sql: Sql, conversation: Conversation, drafts: Sequence[Draft]) -> list[Draft]:
    if not drafts:
        return []
    buried = barriers.buried(sql, conversation, [draft.id for draft in drafts])
    authors = people.find(sql, conversation.space, list({draft.author_id for draft in drafts}))

    def is_welcome(draft: Draft) -> bool:
        author = authors.get(draft.author_id)
        if author is None:
            return True
        # An export shows the bot as just another app, with quotes of what has since been erased.
        return not author.opted_out and (draft.kind == "bot" or not author.is_bot)

    return [draft for draft in drafts if draft.id not in buried and is_welcome(draft)]


def unfenced(sql: Sql, conversation: Conversation, drafts: Sequence[Draft]) -> Sequence[Draft]:
    if conversation.retention_days:
        oldest = clock.now() - conversation.retention_days * clock.DAY
        drafts = [draft for draft in drafts if draft.time >= oldest]
    fences = barriers.fences(sql, conversation)
    if not fences.until:
        return drafts
    return [draft for draft in drafts if not fences.bar(draft.author_id, draft.thread, draft.time)]


def insert(
    sql: Sql, conversation: Conversation, drafts: Sequence[Draft], *, claimed: bool = False
) -> None:
    if not drafts:
        return
    ((last_seq,),) = sql.rows(
        "UPDATE conversations SET last_seq = last_seq + ?, size = size + ? WHERE key = ?"
        " RETURNING last_seq",
        len(drafts),
        len(drafts),
        conversation.key,
    )
    sql.run_many(
        """INSERT INTO messages (conversation, seq, time, id, author_id, kind, thread, reply_to,
            addressed, claimed, edited, text, attached)
        VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)""",
        [
            (
                *(conversation.key, seq, draft.time, draft.id, draft.author_id, draft.kind),
                *(draft.thread, draft.reply_to, int(draft.addressed), int(claimed), draft.edited),
                *(draft.text, draft.attached),
            )
            for seq, draft in enumerate(drafts, last_seq - len(drafts) + 1)
        ],
    )
    _meet_authors(sql, conversation.space, drafts)


def _meet_authors(sql: Sql, space: str, drafts: Sequence[Draft]) -> None:
    latest = {draft.author_id: draft for draft in sorted(drafts, key=lambda draft: draft.time)}
    known = people.find(sql, space, list(latest))
    for author_id, draft in latest.items():
        is_bot = draft.kind == "bot"
        people.meet(sql, space, author_id, draft.author, draft.time, known.get(author_id), is_bot)


def claim(sql: Sql, conversation: Conversation, question: Draft) -> bool:
    """Store a question. True for the one caller, in any process, who is to answer it.

    The message may be in the log already, put there by a backfill that ran ahead of its event.
    """
    if append(sql, conversation, [question]).skipped:
        return barriers.bury_first(sql, conversation, question.id)
    claimed = sql.run(
        "UPDATE messages SET claimed = 1, addressed = 1"
        " WHERE conversation = ? AND id = ? AND erased_in_epoch IS NULL AND claimed = 0",
        conversation.key,
        question.id,
    )
    return claimed == 1
