"""Adds messages to the log: each once, and none that was erased or opted out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from storage import barriers, clock, conversations, people
from storage.conversations import Address, Conversation
from storage.database import Sql
from storage.log import Kind, Message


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

    @classmethod
    def of(cls, message: Message) -> "Draft":
        return cls(*(getattr(message, field) for field in cls._fields))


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


def append_one(sql: Sql, address: Address, draft: Draft) -> bool:
    return append(sql, conversations.enter(sql, address), [draft]).added == 1


def overhear(sql: Sql, address: Address, drafts: Sequence[Draft]) -> int:
    """Add messages that were not addressed to the bot, if it is listening. Returns how many."""
    if not conversations.is_listening(sql, address):
        return 0
    return append(sql, conversations.enter(sql, address), drafts).added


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
    sql.load(
        """messages (conversation, seq, time, id, author_id, kind, thread, reply_to,
            addressed, claimed, edited, text, attached)""",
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
    names = {(person.id, person.name) for person in known.values()}
    # Otherwise namesakes in two channels could take one label, and two batches could deadlock.
    if len(latest) > 1 or any((d.author_id, d.author) not in names for d in latest.values()):
        sql.lock(f"people of {space}")
    for author_id, draft in latest.items():
        is_bot = draft.kind == "bot"
        people.meet(sql, space, author_id, draft.author, draft.time, known.get(author_id), is_bot)


def unstored(sql: Sql, conversation: Conversation, drafts: Sequence[Draft]) -> list[Message]:
    """Drafts as messages that can go in a prompt without entering the log. Their seq is 0."""
    names = {draft.author_id: draft.author for draft in drafts}
    labels = people.labels_for(sql, conversation.space, names)
    return [Message(seq=0, label=labels[draft.author_id], **draft._asdict()) for draft in drafts]


def borrow(sql: Sql, conversation: Conversation, drafts: Sequence[Draft]) -> list[Message]:
    """What was read from the platform for one answer, less what was erased or opted out."""
    wanted = admissible(sql, conversation, drafts)
    return unstored(sql, conversation, unfenced(sql, conversation, wanted))
