"""The one path by which anything leaves memory: deletions, edits, requests and retention."""

from collections.abc import Callable, Iterable, Sequence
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


def matching(
    sql: Sql, conversation: Conversation, matches: Callable[[str], bool], author_id: str | None
) -> list[Message]:
    """By their content. It reads the whole log, so it builds only the messages that match."""
    rows = sql.stream(
        "SELECT seq, text, attached FROM messages WHERE conversation = ?"
        " AND erased_in_epoch IS NULL AND author_id = COALESCE(?, author_id) ORDER BY seq",
        conversation.key,
        author_id,
    )
    seqs = [seq for seq, text, attached in rows if matches(f"{text}\n{attached}")]
    return log.by_seqs(sql, conversation, seqs)


def erase(sql: Sql, key: int, selection: Selection, words_of: WordsOf) -> Receipt:
    """Erase messages with all that came of them, and bar their return."""
    conversation = conversations.lock(sql, key)
    messages = selected(sql, conversation, selection)
    stored_ids = [message.id for message in messages]
    unstored_ids = _unstored_ids(sql, conversation, selection, stored_ids)
    _bar_return(sql, conversation, selection, [*stored_ids, *unstored_ids])
    if len(messages) == conversation.size:
        return _remove(sql, conversation, messages, dependants=())

    stand_ins = _stand_ins_for(sql, conversation, unstored_ids)
    # Nobody took back a reply that merely grew old, so later ones may keep its turns of phrase.
    withdrawn = [m for m in messages if m.kind != "bot"] if selection.before else messages
    dependants = {
        *replies.answering(sql, conversation, messages),
        *replies.tied_to(sql, conversation, stored_ids),
        *_with_echoes(sql, conversation, [*withdrawn, *stand_ins], words_of),
    }
    return _remove(sql, conversation, messages, dependants)


def _unstored_ids(
    sql: Sql, conversation: Conversation, selection: Selection, stored_ids: Sequence[str]
) -> list[str]:
    """What is selected but not in the log, such as a thread that was read for one answer."""
    if selection.author_id is None:
        named = selection.ids or ()
    elif selection.ids is None:
        named = replies.tied_ids(sql, conversation, selection.author_id)
    else:
        return []  # Nothing shows that these are the author's.
    return list(set(named).difference(stored_ids))


def _bar_return(sql: Sql, conversation: Conversation, selection: Selection, ids: list[str]) -> None:
    barriers.bury(sql, conversation, ids)
    if selection.ids is None:
        until, author_id = selection.before or clock.now(), selection.author_id
        barriers.fence(sql, conversation, until, author_id=author_id, thread=selection.thread)


def _stand_ins_for(sql: Sql, conversation: Conversation, unstored_ids: list[str]) -> list[Message]:
    """The replies made from messages that were never stored: all that is known of their words."""
    tied = replies.tied_to(sql, conversation, unstored_ids)
    standing = log.by_seqs(sql, conversation, list(tied))
    erased_earlier = list(tied.difference(reply.seq for reply in standing))
    heirs = echoes.holders(sql, conversation, erased_earlier)
    replies.forget(sql, conversation, erased_earlier)
    return [*standing, *log.by_seqs(sql, conversation, heirs)]


def _with_echoes(
    sql: Sql, conversation: Conversation, sources: Sequence[Message], words_of: WordsOf
) -> list[int]:
    """The seqs of `sources` and of the replies that repeat them."""
    seqs = [source.seq for source in sources]
    repeating = echoes.trace(sql, conversation, sources, words_of)
    replies.forget(sql, conversation, seqs)
    return [*seqs, *repeating]


def replace(sql: Sql, key: int, draft: Draft, words_of: WordsOf) -> None:
    """An edit: erase the old text, and put the new in its place."""
    conversation = conversations.lock(sql, key)
    if found := log.by_ids(sql, conversation, [draft.id]):
        _replace_stored(sql, conversation, found[0], draft, words_of)
    elif draft.edited:  # A pin or a preview is no edit.
        barriers.bury(sql, conversation, [barriers.edit_mark(draft.id)])
        stand_ins = _stand_ins_for(sql, conversation, [draft.id])
        _remove(sql, conversation, [], _with_echoes(sql, conversation, stand_ins, words_of))


def _replace_stored(
    sql: Sql, conversation: Conversation, old: Message, draft: Draft, words_of: WordsOf
) -> None:
    unchanged = (old.text, old.attached) == (draft.text, draft.attached)
    overtaken = bool(old.edited and draft.edited and draft.edited < old.edited)
    if unchanged or overtaken:
        return
    kept_words = words_of(f"{draft.text}\n{draft.attached}")
    dependants = echoes.trace(sql, conversation, [old], words_of, except_words=kept_words)
    only_grew = draft.text == old.text and len(draft.attached) > len(old.attached)
    _remove(sql, conversation, [old], dependants, keep_report=only_grew)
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
    dependants: Iterable[int],
    *,
    keep_report: bool = False,
) -> Receipt:
    """Blank `messages` and the replies of those seqs, and drop all that was made from either."""
    other_seqs = set(dependants).difference(message.seq for message in messages)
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
    replies.keep_only_unstored_ties(sql, conversation, seqs)
    sql.run(
        """UPDATE messages SET erased_in_epoch = ?, id = '', author_id = '', kind = '',
            thread = NULL, reply_to = NULL, text = '', attached = ''
        WHERE conversation = ? AND seq IN ?""",
        epoch,
        conversation.key,
        seqs,
    )
    barriers.bury(sql, conversation, [reply.id for reply in repeats])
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
