"""What goes with a message that is erased or edited. Each function is one short transaction."""

from collections.abc import Callable
from typing import Literal, NamedTuple
from uuid import uuid4

from memory.erasure.repeats import ReplyWording
from storage import clock, conversations
from storage.conversations import Conversation
from storage.database import Sql
from storage.messages import (
    appending,
    attached,
    cutoffs,
    dependents,
    erasing,
    log,
    pending,
    reports,
    sources,
    tombstones,
    untraced,
)
from storage.messages.appending import NewMessage
from storage.messages.erasing import Receipt, Selection
from storage.messages.log import Erasure
from storage.messages.message import MessageKey, StoredMessage
from storage.messages.pending import MOST_AT_ONCE, ErasurePart

MOST_ROUNDS = 8
MOST_PRUNINGS = 50


class ErasureProgress(NamedTuple):
    state: Literal["done", "more", "untraced"]
    """With "untraced", nothing more can be done until that conversation's replies are traced."""
    conversation: int = 0
    receipt: Receipt = Receipt()


def begin(sql: Sql, key: int, selection: Selection, erasure: str) -> None:
    """From here on the conversation is closed to readers, and the messages cannot come back."""
    conversation = conversations.lock(sql, key)
    if selection.ids is None:
        until, author_id = selection.before or clock.now(), selection.author_id
        cutoffs.add(sql, conversation, until, author_id=author_id, thread=selection.thread)
    pending.add(sql, erasure, conversation, selection)


def erase(sql: Sql, key: int, selection: Selection, erasure: str | None = None) -> ErasureProgress:
    """Begin an erasure, and do its first slice. That is the whole of most."""
    erasure = erasure or uuid4().hex
    begin(sql, key, selection, erasure)
    return work(sql, erasure, conversations.get(sql, key))


def work(sql: Sql, erasure: str, locked: Conversation | None = None) -> ErasureProgress:
    """Do one slice. It locks a single conversation, so it cannot deadlock with a reply."""
    receipt = Receipt()
    for _ in range(MOST_ROUNDS):
        if (part := pending.first_part(sql, erasure)) is None:
            return ErasureProgress("done", receipt=receipt)
        key, seqs = pending.peek(sql, erasure) or (part.conversation, [])
        if locked is None:
            # Another process may have done this slice while this one waited for the lock.
            locked = conversations.lock(sql, key)
            continue
        if key != locked.key or receipt.messages + receipt.replies >= MOST_AT_ONCE // 2:
            break
        if waiting := untraced.bearing_on(sql, [key]):
            return ErasureProgress("untraced", waiting, receipt)
        if seqs:
            receipt = receipt.plus(_remove(sql, part, locked, seqs))
        elif part.selected:
            pending.drop(sql, part)
        else:
            _select(sql, part, locked)
    return ErasureProgress("more", receipt=receipt)


def _select(sql: Sql, part: ErasurePart, conversation: Conversation) -> None:
    """Queue the part's next messages, and after the last of them, those that are not stored."""
    seqs = pending.next_selected(sql, part)
    pending.enqueue(sql, part.erasure, conversation.key, seqs)
    if part.selection.ids is not None or len(seqs) < MOST_AT_ONCE:
        selection, keys = part.selection, [conversation.key]
        pending.enqueue_found(sql, part.erasure, selection.unstored(keys))
        text, parameters = selection.unstored(keys, "DISTINCT message_id")
        ids = [message_id for (message_id,) in sql.rows(text, *parameters)]
        # With an author, nothing shows that the IDs of messages which are not stored are theirs.
        ids += selection.ids if selection.ids and selection.author_id is None else ()
        tombstones.add(sql, conversation, ids)
        erasing.forget_files(sql, conversation, ids)
        erasing.raise_epoch(sql, conversation)
        pending.mark_selected(sql, part)


def _remove(sql: Sql, part: ErasurePart, conversation: Conversation, seqs: list[int]) -> Receipt:
    key, before = conversation.key, part.selection.before
    if before is None:
        _queue_replies(sql, part.erasure, key, seqs)
    else:
        only_from_these = dependents.made_only_from(dependents.of_seqs(key, seqs), before)
        pending.enqueue_found(sql, part.erasure, only_from_these)
        sources.keep_ids(sql, key, seqs)
    receipt = erasing.remove(sql, conversation, seqs)
    pending.dequeue(sql, part.erasure, key, seqs)
    _prune(sql, key, seqs)
    return receipt


def _queue_replies(sql: Sql, erasure: str, key: int, seqs: list[int]) -> None:
    going = dependents.with_replies(dependents.of_seqs(key, seqs), erasure)
    pending.enqueue_found(sql, erasure, going)
    sources.cut(sql, key, seqs)


def _prune(sql: Sql, key: int, seqs: list[int]) -> None:
    """What a very long chain of expired replies leaves behind is only IDs."""
    waiting = [(key, seqs)]
    for _ in range(MOST_PRUNINGS):
        if waiting:
            waiting += sources.by_conversation(sources.prune(sql, *waiting.pop())).items()


def edit(sql: Sql, key: int, new: NewMessage, erasure: str) -> ErasureProgress:
    """Put a message's new version in the place of its old one."""
    conversation = conversations.lock(sql, key)
    for old in log.by_ids(sql, conversation, [new.id]):
        if old.edited and new.edited and new.edited < old.edited:
            return ErasureProgress("done")
        new = new._replace(attached=attached.after_edit(old.attached, new.attached))
        return _replace(sql, conversation, old, new, erasure)
    if not new.edited:  # A pin or a preview is no edit.
        return ErasureProgress("done")
    if waiting := untraced.bearing_on(sql, [key]):
        return ErasureProgress("untraced", waiting)
    tombstones.add(sql, conversation, [tombstones.edit_mark(new.id)])
    erasing.raise_epoch(sql, conversation)
    pending.enqueue_found(sql, erasure, Selection(ids=[new.id]).unstored([key]))
    return erase(sql, key, Selection(ids=[]), erasure)


def attach(
    sql: Sql, conversation_id: str, message_id: str, change: Callable[[str], str], erasure: str
) -> ErasureProgress:
    """Change the text that came with a stored message."""
    if found := conversations.find(sql, conversation_id):
        conversation = conversations.lock(sql, found.key)
        for old in log.by_ids(sql, conversation, [message_id]):
            new = NewMessage.of(old)._replace(attached=change(old.attached))
            return _replace(sql, conversation, old, new, erasure)
    return ErasureProgress("done")


def _replace(
    sql: Sql, conversation: Conversation, old: StoredMessage, new: NewMessage, erasure: str
) -> ErasureProgress:
    if (old.text, old.attached) == (new.text, new.attached):
        return ErasureProgress("done")
    key, kept = conversation.key, attached.split(new.attached)
    lost = [
        piece
        for piece in attached.split(old.attached)
        if not any(piece.header == header and piece.body in body for header, body in kept)
    ]
    taken_back = new.text != old.text or any(piece.is_file for piece in lost)
    if (taken_back or lost) and (waiting := untraced.bearing_on(sql, [key])):
        return ErasureProgress("untraced", waiting)
    if taken_back:
        _queue_replies(sql, erasure, key, [old.seq])
    elif lost:
        _queue_repeats(sql, erasure, old.key, attached.joined(lost), f"{new.text}\n{new.attached}")

    erasing.blank(sql, conversation, [Erasure(old.seq, old.time)])
    in_place = NewMessage.of(old)._replace(
        author=new.author, text=new.text, attached=new.attached, edited=new.edited or old.edited
    )
    appending.insert(sql, conversation, [in_place], claimed=old.addressed)
    seq, only_gained = conversation.last_seq + 1, not (taken_back or lost)
    sources.move(sql, old.key, seq, same_words=only_gained)
    if only_gained:
        return ErasureProgress("done")
    # The queue follows a message too, but this erasure is only of its old version.
    pending.dequeue(sql, erasure, key, [seq])
    reports.drop_holding(sql, key, [old.time])
    return erase(sql, key, Selection(ids=[]), erasure)


def _queue_repeats(sql: Sql, erasure: str, source: MessageKey, lost: str, kept: str) -> None:
    """When a preview or a forward goes from a message, only the replies that repeated it go."""
    for key, seqs in sources.by_conversation(sources.replies_from(sql, source)).items():
        replies = log.by_seqs(sql, conversations.get(sql, key), seqs)
        repeats = [r.seq for r in replies if ReplyWording(r.text, kept).sources({source: lost})]
        pending.enqueue(sql, erasure, key, repeats)
