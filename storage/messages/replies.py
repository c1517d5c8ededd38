"""Stores a reply with what it came of, unless some of its prompt has been erased meanwhile."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from storage import clock, conversations, people
from storage.conversations import Conversation
from storage.database import Sql
from storage.messages import appending, cutoffs, log, reports, sources, tombstones, untraced
from storage.messages.appending import NewMessage
from storage.messages.message import Message, MessageKey, StoredMessage
from storage.messages.reports import Report
from storage.messages.sources import UnstoredSource
from storage.messages.spans import Span, covering, holding


class NewReply(NamedTuple):
    reply: NewMessage
    report: Report
    shown: Sequence[Message]
    """The question, and every message that the model was shown."""
    epochs: Mapping[int, int]
    """Each conversation's, from before the prompt was read, where that is known."""
    sources: Collection[MessageKey]
    later_ids: Sequence[str] = ()
    """The IDs of the parts after the first, if the reply was too long for one message."""
    derived: Sequence[Span] = ()
    """What the prompt's summary and facts were made from."""
    leads: untraced.Leads = untraced.Leads()


def store(sql: Sql, key: int, new_reply: NewReply) -> bool:
    shown: dict[int, list[Message]] = {key: []}
    for message in new_reply.shown:
        shown.setdefault(message.conversation, []).append(message)
    locked = conversations.lock_each(sql, list(shown))
    home, has_expired = locked[key], False
    moved: dict[tuple[int, int], MessageKey] = {}
    for conversation in locked.values():
        if conversation.epoch == new_reply.epochs.get(conversation.key):
            continue
        stored = {m.key.seq: m.time for m in shown[conversation.key] if m.key}
        now = sources.current(sql, conversation.key, list(stored))
        erased = {seq: time for seq, time in stored.items() if seq not in now}
        times = list(erased.values())
        if conversation is home:
            if _lost_unstored(sql, home, new_reply):
                return False
            times += _erased_under_derived(sql, home, new_reply)
        # Growing old is not being taken back, so it stops only a reply that came of that message.
        if any(time >= _oldest_kept(conversation) for time in times) or any(
            (conversation.key, seq) in new_reply.sources for seq in erased
        ):
            return False
        has_expired |= bool(times)
        moved |= {(conversation.key, s): MessageKey(conversation.key, now[s]) for s in now}
    if not appending.append(sql, home, [new_reply.reply]).added:
        return False

    reply = MessageKey(key, home.last_seq + 1)
    parts = [UnstoredSource(part_id, new_reply.reply.author_id) for part_id in new_reply.later_ids]
    sources.add(sql, reply, [moved.get(source, source) for source in new_reply.sources])
    sources.add_unstored(sql, reply, [*_unstored(new_reply), *parts])
    untraced.add(sql, reply, new_reply.leads)
    if has_expired:
        reports.drop(sql, [key])
    else:
        held = {each: covering(messages) for each, messages in shown.items()}
        held[key] += [*new_reply.derived, (new_reply.reply.time, new_reply.reply.time)]
        reports.save(sql, key, new_reply.report, held)
    return True


def _oldest_kept(conversation: Conversation) -> int:
    days = conversation.retention_days
    return clock.now() - days * clock.DAY if days else -clock.FOREVER


def _unstored(new_reply: NewReply) -> list[UnstoredSource]:
    """All count as sources, since a reply that retells one has no way to cite it."""
    read = (message for message in new_reply.shown if not message.key)
    return [UnstoredSource(m.id, m.author_id, m.time, m.thread, m.edited) for m in read]


def _erased_under_derived(sql: Sql, home: Conversation, new_reply: NewReply) -> list[int]:
    rows = sql.stream(
        "SELECT time FROM messages"
        " WHERE conversation = ? AND erased_in_epoch > ? AND moved_to IS NULL",
        home.key,
        new_reply.epochs.get(home.key, 0),
    )
    return [time for (time,) in rows if holding(new_reply.derived, [time])]


def _lost_unstored(sql: Sql, home: Conversation, new_reply: NewReply) -> bool:
    if not (read := _unstored(new_reply)):
        return False
    ids, author_ids = [s.message_id for s in read], [s.author_id for s in read]
    limits, reply = cutoffs.of(sql, home), new_reply.reply
    return bool(
        tombstones.among(sql, home, [*ids, *map(tombstones.edit_mark, ids)])
        or any(author.opted_out for author in people.find(sql, home.space, author_ids).values())
        or any(limits.exclude(author_id, reply.thread, reply.time) for author_id in author_ids)
    )


def whole_message(sql: Sql, conversation: Conversation, message_id: str) -> list[StoredMessage]:
    """The message of that ID, or the reply of which it is a later part."""
    return log.by_ids(sql, conversation, [message_id]) or log.select(
        sql,
        conversation,
        """(seq, author_id) IN (
            SELECT seq, author_id FROM unstored_sources WHERE conversation = ? AND message_id = ?
        )""",
        conversation.key,
        message_id,
    )
