"""What goes with a message that is erased or edited. Each function is one transaction."""

from collections.abc import Sequence

from memory.erasure import dependents
from memory.recall.words import content_words
from storage import clock, conversations
from storage.conversations import Address, Conversation
from storage.database import Sql
from storage.messages import appending, cutoffs, erasing, log, replies, tombstones
from storage.messages.appending import NewMessage
from storage.messages.erasing import Receipt, Selection
from storage.messages.message import StoredMessage


def erase(sql: Sql, key: int, selection: Selection) -> Receipt:
    """Erase messages with all that came of them, and bar their return."""
    conversation = conversations.lock(sql, key)
    messages = erasing.selected(sql, conversation, selection)
    stored_ids = [message.id for message in messages]
    unstored_ids = _unstored_ids(sql, conversation, selection, stored_ids)
    _keep_out(sql, conversation, selection, [*stored_ids, *unstored_ids])
    if len(messages) == conversation.size:
        return erasing.remove(sql, conversation, messages, dependent_seqs=())

    made_from = _replies_made_from(sql, conversation, unstored_ids)
    # Nobody took back a reply that merely grew old, so later ones may keep its turns of phrase.
    withdrawn = [m for m in messages if m.kind != "bot"] if selection.before else messages
    dependent_seqs = {
        *replies.answering(sql, conversation, messages),
        *replies.made_from(sql, conversation, stored_ids),
        *_with_dependents(sql, conversation, [*withdrawn, *made_from]),
    }
    return erasing.remove(sql, conversation, messages, dependent_seqs)


def _unstored_ids(
    sql: Sql, conversation: Conversation, selection: Selection, stored_ids: Sequence[str]
) -> list[str]:
    """What is selected but not in the log, such as a thread that was read for one answer."""
    if selection.author_id is None:
        named = selection.ids or ()
    elif selection.ids is None:
        named = replies.source_ids(sql, conversation, selection.author_id)
    else:
        return []  # Nothing shows that these are the author's.
    return list(set(named).difference(stored_ids))


def _keep_out(sql: Sql, conversation: Conversation, selection: Selection, ids: list[str]) -> None:
    tombstones.add(sql, conversation, ids)
    if selection.ids is None:
        until, author_id = selection.before or clock.now(), selection.author_id
        cutoffs.add(sql, conversation, until, author_id=author_id, thread=selection.thread)


def _replies_made_from(
    sql: Sql, conversation: Conversation, unstored_ids: list[str]
) -> list[StoredMessage]:
    """The replies made from messages that were never stored: all that is known of their words."""
    tied = replies.made_from(sql, conversation, unstored_ids)
    standing = log.by_seqs(sql, conversation, list(tied))
    erased_earlier = list(tied.difference(reply.seq for reply in standing))
    later_replies = dependents.holders(sql, conversation, erased_earlier)
    replies.forget(sql, conversation, erased_earlier)
    return [*standing, *log.by_seqs(sql, conversation, later_replies)]


def _with_dependents(
    sql: Sql, conversation: Conversation, sources: Sequence[StoredMessage]
) -> list[int]:
    """The seqs of `sources` and of the replies that repeat them."""
    seqs = [source.seq for source in sources]
    repeating = dependents.trace(sql, conversation, sources)
    replies.forget(sql, conversation, seqs)
    return [*seqs, *repeating]


def replace(sql: Sql, key: int, new: NewMessage) -> None:
    """An edit: erase the old text, and put the new in its place."""
    conversation = conversations.lock(sql, key)
    if found := log.by_ids(sql, conversation, [new.id]):
        _replace_stored(sql, conversation, found[0], new)
    elif new.edited:  # A pin or a preview is no edit.
        tombstones.add(sql, conversation, [tombstones.edit_mark(new.id)])
        made_from = _replies_made_from(sql, conversation, [new.id])
        erasing.remove(sql, conversation, [], _with_dependents(sql, conversation, made_from))


def _replace_stored(
    sql: Sql, conversation: Conversation, old: StoredMessage, new: NewMessage
) -> None:
    unchanged = (old.text, old.attached) == (new.text, new.attached)
    overtaken = bool(old.edited and new.edited and new.edited < old.edited)
    if unchanged or overtaken:
        return
    kept_words = content_words(f"{new.text}\n{new.attached}")
    dependent_seqs = dependents.trace(sql, conversation, [old], except_words=kept_words)
    only_grew = new.text == old.text and len(new.attached) > len(old.attached)
    erasing.remove(sql, conversation, [old], dependent_seqs, keep_report=only_grew)
    in_place = new._replace(
        time=old.time, thread=old.thread, reply_to=old.reply_to, addressed=old.addressed
    )
    appending.insert(sql, conversation, [in_place], claimed=old.addressed)


def attach(sql: Sql, conversation_id: str, message_id: str, attached: str) -> None:
    """Give a stored message the text of its files, which takes a while to read."""
    conversation = conversations.enter(sql, Address(conversation_id))
    for message in log.by_ids(sql, conversation, [message_id]):
        # An edit may have removed the files meanwhile.
        if message.attached:
            replace(sql, conversation.key, NewMessage.of(message)._replace(attached=attached))
