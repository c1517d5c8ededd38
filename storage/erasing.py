"""The one path by which anything leaves memory: deletions, edits, requests and retention."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from storage import (
    appending,
    barriers,
    clock,
    conversations,
    echoes,
    facts,
    index,
    log,
    replies,
    summaries,
)
from storage.appending import Draft
from storage.conversations import Address, Conversation
from storage.database import Sql
from storage.echoes import WordsOf
from storage.log import Erasure, Message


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


def selected(sql: Sql, conversation: Conversation, selection: Selection) -> list[Message]:
    conditions: dict[str, object] = {
        "m.id IN ?": None if selection.ids is None else list(selection.ids),
        "author_id = ?": selection.author_id,
        "thread = ?": selection.thread,
        "time < ?": selection.before,
    }
    given = {condition: value for condition, value in conditions.items() if value is not None}
    return log.select(sql, conversation, " AND ".join(given) or "TRUE", *given.values())


def erase(sql: Sql, key: int, selection: Selection, words_of: WordsOf) -> Receipt:
    """Erase messages with all that came of them, and bar their return."""
    conversation = conversations.lock(sql, key)
    messages = selected(sql, conversation, selection)
    ids = [message.id for message in messages]
    # A platform's deletion names IDs alone, and may be of messages that were never stored.
    if selection.ids is not None and selection.author_id is None:
        ids = list(selection.ids)
    stored_ids = {message.id for message in messages}
    citing = replies.tied_to(sql, conversation, list(stored_ids))
    # Of a message that was read but never stored, the replies made from it are all that is known.
    made_from = replies.tied_to(sql, conversation, list(set(ids) - stored_ids))
    if selection.ids is None:
        until = selection.before or clock.now()
        author_id = selection.author_id
        barriers.fence(sql, conversation, until, author_id=author_id, thread=selection.thread)
        if author_id:
            made_from += set(replies.tied_to_author(sql, conversation, author_id)) - set(citing)
    dependants = {*citing, *made_from}
    if len(messages) < conversation.size:
        sources = [*messages, *log.by_ids(sql, conversation, made_from)]
        dependants.update(
            echoes.trace(
                sql, conversation, sources, words_of, questions=stored_ids, condemned=set(citing)
            )
        )
    repeats = log.by_ids(sql, conversation, list(dependants - set(ids)))
    barriers.bury(sql, conversation, ids)
    return _remove(sql, conversation, messages, repeats)


def replace(sql: Sql, key: int, draft: Draft, words_of: WordsOf) -> None:
    """An edit: erase the old text, and put the new in its place."""
    conversation = conversations.lock(sql, key)
    found = log.by_ids(sql, conversation, [draft.id])
    if not found:
        # It may have been read for a reply without being stored. A pin or a preview is no edit.
        if draft.edited:
            barriers.bury(sql, conversation, [barriers.edit_mark(draft.id)])
            tied = log.by_ids(sql, conversation, replies.tied_to(sql, conversation, [draft.id]))
            echo_ids = echoes.trace(sql, conversation, tied, words_of)
            _remove(sql, conversation, [], [*tied, *log.by_ids(sql, conversation, echo_ids)])
        return
    (old,) = found
    unchanged = (old.text, old.attached) == (draft.text, draft.attached)
    overtaken = bool(old.edited and draft.edited and draft.edited < old.edited)
    if unchanged or overtaken:
        return
    kept_words = words_of(f"{draft.text}\n{draft.attached}")
    echo_ids = echoes.trace(sql, conversation, [old], words_of, except_words=kept_words)
    only_grew = draft.text == old.text and len(draft.attached) > len(old.attached)
    _remove(sql, conversation, [old], log.by_ids(sql, conversation, echo_ids), only_grew)
    in_place = draft._replace(
        time=old.time, thread=old.thread, reply_to=old.reply_to, addressed=old.addressed
    )
    appending.insert(sql, conversation, [in_place], claimed=old.addressed)


def attach(
    sql: Sql, conversation_id: str, message_id: str, attached: str, words_of: WordsOf
) -> None:
    """Give a stored message the text of its files, which takes a while to read."""
    conversation = conversations.enter(sql, Address(conversation_id))
    for message in log.by_ids(sql, conversation, [message_id]):
        # An edit may have removed the files meanwhile.
        if message.attached:
            replace(sql, conversation.key, Draft.of(message)._replace(attached=attached), words_of)


def _remove(
    sql: Sql,
    conversation: Conversation,
    messages: Sequence[Message],
    repeats: Sequence[Message],
    keep_report: bool = False,
) -> Receipt:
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
    sql.run(
        """UPDATE messages SET erased_in_epoch = ?, id = '', author_id = '', kind = '',
            thread = NULL, reply_to = NULL, text = '', attached = ''
        WHERE conversation = ? AND seq IN ?""",
        epoch,
        conversation.key,
        [message.seq for message in gone],
    )
    barriers.bury(sql, conversation, [reply.id for reply in repeats])
    replies.forget(sql, conversation, [message.id for message in gone if message.kind == "bot"])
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
