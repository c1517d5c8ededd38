"""Adds messages to the log: each once, and none that was erased or opted out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from storage import clock, conversations, people
from storage.conversations import Address, Conversation
from storage.database import Sql
from storage.messages import cutoffs, tombstones, untraced
from storage.messages.message import Kind, Message


class NewMessage(NamedTuple):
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
    drew_on: str | None = None

    @classmethod
    def of(cls, message: Message) -> "NewMessage":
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


def append(sql: Sql, conversation: Conversation, new_messages: Sequence[NewMessage]) -> Tally:
    """The caller has just locked `conversation`."""
    rows = sql.rows(
        "SELECT id FROM messages WHERE conversation = ? AND erased_in_epoch IS NULL AND id IN ?",
        conversation.key,
        [new.id for new in new_messages],
    )
    known = {message_id for (message_id,) in rows}
    unknown = list({new.id: new for new in new_messages if new.id not in known}.values())
    fresh = admissible(sql, conversation, unknown)
    insert(sql, conversation, fresh)
    return Tally(len(fresh), len(new_messages) - len(unknown), len(unknown) - len(fresh))


def append_history(sql: Sql, address: Address, new_messages: Sequence[NewMessage]) -> Tally:
    """Add what was said earlier, from an export file or from the platform's history."""
    conversation = conversations.enter(sql, address)
    wanted = within_cutoffs(sql, conversation, new_messages)
    tally = append(sql, conversation, wanted)
    if any(new.kind == "bot" for new in wanted):
        untraced.note_imported(sql, conversation)
    tally.skipped += len(new_messages) - len(wanted)
    return tally


def append_one(sql: Sql, address: Address, new: NewMessage) -> bool:
    return append(sql, conversations.enter(sql, address), [new]).added == 1


def overhear(sql: Sql, address: Address, new_messages: Sequence[NewMessage]) -> int:
    """Add messages that were not addressed to the bot, if it is listening. Returns how many."""
    if not conversations.is_listening(sql, address):
        return 0
    # The address may bring the news that the channel has turned private.
    conversation = conversations.enter(sql, address)
    return append(sql, conversation, new_messages).added if conversation.listening_since else 0


def admissible(
    sql: Sql, conversation: Conversation, new_messages: Sequence[NewMessage]
) -> list[NewMessage]:
    if not new_messages:
        return []
    erased = tombstones.among(sql, conversation, [new.id for new in new_messages])
    authors = people.find(sql, conversation.space, list({new.author_id for new in new_messages}))

    def is_welcome(new: NewMessage) -> bool:
        author = authors.get(new.author_id)
        if author is None:
            return True
        # An export shows the bot as just another app, with quotes of what has since been erased.
        return not author.opted_out and (new.kind == "bot" or not author.is_bot)

    return [new for new in new_messages if new.id not in erased and is_welcome(new)]


def within_cutoffs(
    sql: Sql, conversation: Conversation, new_messages: Sequence[NewMessage]
) -> Sequence[NewMessage]:
    if conversation.retention_days:
        oldest = clock.now() - conversation.retention_days * clock.DAY
        new_messages = [new for new in new_messages if new.time >= oldest]
    limits = cutoffs.of(sql, conversation)
    if not limits.until:
        return new_messages
    return [new for new in new_messages if not limits.exclude(new.author_id, new.thread, new.time)]


def insert(
    sql: Sql,
    conversation: Conversation,
    new_messages: Sequence[NewMessage],
    *,
    claimed: bool = False,
) -> None:
    if not new_messages:
        return
    ((last_seq,),) = sql.rows(
        "UPDATE conversations SET last_seq = last_seq + ?, size = size + ? WHERE key = ?"
        " RETURNING last_seq",
        len(new_messages),
        len(new_messages),
        conversation.key,
    )
    sql.load(
        """messages (conversation, seq, time, id, author_id, kind, thread, reply_to,
            addressed, claimed, edited, text, attached, drew_on)""",
        [
            (
                *(conversation.key, seq, new.time, new.id, new.author_id, new.kind),
                *(new.thread, new.reply_to, int(new.addressed), int(claimed), new.edited),
                *(new.text, new.attached, new.drew_on),
            )
            for seq, new in enumerate(new_messages, last_seq - len(new_messages) + 1)
        ],
    )
    _upsert_authors(sql, conversation.space, new_messages)


def _upsert_authors(sql: Sql, space: str, new_messages: Sequence[NewMessage]) -> None:
    latest = {new.author_id: new for new in sorted(new_messages, key=lambda new: new.time)}
    known = people.find(sql, space, list(latest))
    names = {(person.id, person.name) for person in known.values()}
    # Otherwise namesakes in two channels could take one label, and two batches could deadlock.
    if len(latest) > 1 or any((new.author_id, new.author) not in names for new in latest.values()):
        sql.lock(f"people of {space}")
    for author_id, new in latest.items():
        is_bot = new.kind == "bot"
        people.upsert(sql, space, author_id, new.author, new.time, known.get(author_id), is_bot)


def unstored(
    sql: Sql, conversation: Conversation, new_messages: Sequence[NewMessage]
) -> list[Message]:
    """As messages that can go in a prompt without entering the log."""
    names = {new.author_id: new.author for new in new_messages}
    labels = people.labels_for(sql, conversation.space, names)
    return [
        Message(conversation.key, label=labels[new.author_id], **new._asdict())
        for new in new_messages
    ]


def borrow(
    sql: Sql, conversation: Conversation, new_messages: Sequence[NewMessage]
) -> list[Message]:
    """What was read from the platform for one answer, less what was erased or opted out."""
    wanted = admissible(sql, conversation, new_messages)
    return unstored(sql, conversation, within_cutoffs(sql, conversation, wanted))
