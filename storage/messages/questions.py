"""A question's life in the database: claimed by one process, then settled."""

from collections.abc import Sequence
from typing import NamedTuple

from storage import clock, conversations, leases, people, usage
from storage.conversations import Address, Conversation
from storage.database import Sql
from storage.leases import Job
from storage.messages import appending, log, replies, tombstones
from storage.messages.appending import NewMessage
from storage.messages.message import Message
from storage.usage import Pace

REPLY_JOB = "reply"


class LeaseHolder(NamedTuple):
    owner: str
    expires: int
    note: str
    """For whoever takes over if this process dies."""


class Admission(NamedTuple):
    conversation: Conversation
    stored: bool
    """False for someone who has opted out."""
    pace: Pace


class Question(NamedTuple):
    conversation: int
    message: NewMessage
    stored: bool
    nearby: Sequence[NewMessage] = ()
    """Its thread and the message that it replies to, as the platform gave them."""


class LoadedQuestion(NamedTuple):
    conversation: Conversation
    question: Message
    nearby: list[Message]


def admit(
    sql: Sql, address: Address, question: NewMessage, holder: LeaseHolder | None, rate: usage.Rate
) -> Admission | None:
    """Store a question. None for all but the one caller, in any process, who is to answer it."""
    conversation = conversations.enter(sql, address)
    stored = not appending.append(sql, conversation, [question]).skipped
    claim = _claim if stored else tombstones.add_once
    if not claim(sql, conversation, question.id):
        return None
    now = clock.now()
    pace = usage.pace(sql, rate, now)
    if pace == "allowed" and stored:
        conversations.mark_asked(sql, conversation.key, now)
        if holder:
            job = Job(conversation.key, REPLY_JOB, question.id)
            leases.take(sql, job, holder.owner, now, holder.expires, holder.note)
    return Admission(conversation, stored, pace)


def _claim(sql: Sql, conversation: Conversation, question_id: str) -> bool:
    """True for the first to ask. Inserting cannot tell, as a backfill may have stored it."""
    claimed = sql.run(
        "UPDATE messages SET claimed = 1, addressed = 1"
        " WHERE conversation = ? AND id = ? AND erased_in_epoch IS NULL AND claimed = 0",
        conversation.key,
        question_id,
    )
    return claimed == 1


def admit_unstored(sql: Sql, address: Address, message_id: str, bot: tuple[str, str]) -> bool:
    """True once for a message that is answered but never stored, such as a command.

    Nor is that answer stored, so the bot's ID and name are noted, to keep it out of imports.
    """
    conversation = conversations.enter(sql, address)
    people.upsert(sql, conversation.space, *bot, clock.now(), known=None, is_bot=True)
    return tombstones.add_once(sql, conversation, message_id)


def load(sql: Sql, asked: Question) -> LoadedQuestion | None:
    """A question as things now stand, with what it responds to. None if it has been deleted."""
    key, question, stored, read_nearby = asked
    conversation = conversations.get(sql, key)
    ids = [question.id, *(new.id for new in read_nearby)]
    known: dict[str, Message] = {
        message.id: message for message in log.by_ids(sql, conversation, ids)
    }
    if not stored:
        (known[question.id],) = appending.unstored(sql, conversation, [question])
    if question.id not in known:
        return None
    nearby: list[Message] = list(
        replies.whole_message(sql, conversation, question.reply_to) if question.reply_to else []
    )
    # The bot's own words come from the log alone: on the platform they may quote what was erased.
    if unknown := [new for new in read_nearby if new.id not in known and new.kind != "bot"]:
        nearby += appending.borrow(sql, conversation, unknown)
    nearby.sort(key=lambda m: (m.id == question.reply_to, m.id == question.thread, m.time))
    return LoadedQuestion(conversation, known[question.id], nearby[::-1])


def settle(
    sql: Sql, job: Job, owner: str, posted_ids: Sequence[str], new_reply: replies.NewReply | None
) -> None:
    """Close a question. What was posted for it but is not stored must never be imported."""
    if not (new_reply and replies.store(sql, job.conversation, new_reply)):
        tombstones.add(sql, conversations.lock(sql, job.conversation), posted_ids)
    leases.finish(sql, job, owner)
