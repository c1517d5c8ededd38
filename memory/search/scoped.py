"""Reads of the log that give, and count, only what a scope allows."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import NamedTuple

from memory.scope import Scope
from storage import people
from storage.database import Sql
from storage.messages import log, matching, replies
from storage.messages.matching import Criteria
from storage.messages.message import MessageKey, StoredMessage

Link = tuple[str | None, str]
"""A channel's platform ID, if the link tells it, and a message's ID."""


class MessagePage(NamedTuple):
    messages: list[StoredMessage]
    """Oldest first."""
    next_time: int | None
    """If more remain, the time of the nearest of them."""

    @property
    def more(self) -> bool:
        return self.next_time is not None


def within(scope: Scope, criteria: Criteria) -> Criteria:
    keys = [conversation.key for conversation in scope.conversations]
    if criteria.conversations is not None:
        keys = sorted(set(keys).intersection(criteria.conversations))
    return replace(criteria, conversations=keys)


def page(
    sql: Sql,
    scope: Scope,
    criteria: Criteria,
    limit: int,
    newest: bool = False,
    exclude: Collection[MessageKey] = (),
) -> MessagePage:
    """The first `limit` that match, or with `newest` the last."""
    criteria, asked = within(scope, criteria), limit + 1
    while True:
        found = matching.messages(sql, criteria, asked, newest_first=newest)
        allowed = [it for it in found if scope.allows(it) and it.key not in exclude]
        if len(allowed) > limit or len(found) < asked:
            taken, rest = allowed[:limit], allowed[limit:]
            return MessagePage(taken[::-1] if newest else taken, rest[0].time if rest else None)
        asked *= 4


class MessageCounts(NamedTuple):
    by_author: Counter[str]
    """By label."""
    by_conversation: Counter[int]


def count(sql: Sql, scope: Scope, criteria: Criteria) -> MessageCounts:
    readable = {str(conversation.key) for conversation in scope.conversations}
    counts = MessageCounts(Counter(), Counter())
    by_space: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for key, author_id, drew_on, messages in matching.counts(sql, within(scope, criteria)):
        if drew_on is None or readable.issuperset(drew_on.split()):
            by_space[scope[key].space][author_id] += messages
            counts.by_conversation[key] += messages
    for space, by_id in by_space.items():
        for person in people.find(sql, space, list(by_id)).values():
            counts.by_author[person.label] += by_id[person.id]
    return counts


def linked(sql: Sql, scope: Scope, link: Link) -> StoredMessage | None:
    channel, message_id = link
    keys = [it.key for it in scope.conversations if not channel or it.id.endswith(f":{channel}")]
    found = page(sql, scope, Criteria(keys, ids=[message_id]), 1).messages
    if not found and scope.home.key in keys:
        found = replies.whole_message(sql, scope.home, message_id)
    return next(filter(scope.allows, found), None)


def around(sql: Sql, scope: Scope, message: StoredMessage, before: int, after: int) -> MessagePage:
    """A message with what came just before and after it: in its thread, if it has one."""
    if not scope.allows(message):
        return MessagePage([], None)
    conversation, position = scope[message.conversation], message.position
    earlier = log.preceding(sql, conversation, position, before, thread=message.thread)
    if message.thread and len(earlier) < before:
        earlier += log.by_ids(sql, conversation, [message.thread])
    later = log.following(sql, conversation, position, after + 1, message.thread or message.id)
    if not (later or message.thread):
        later = log.following(sql, conversation, position, after + 1)
    rest = list(filter(scope.allows, later[after:]))
    found = _in_order(filter(scope.allows, (*earlier, message, *later[:after])))
    return MessagePage(found, rest[0].time if rest else None)


def neighbours(
    sql: Sql, scope: Scope, messages: Iterable[StoredMessage], before: int, after: int
) -> list[StoredMessage]:
    pages = (around(sql, scope, message, before, after) for message in messages)
    return _in_order(message for page in pages for message in page.messages)


def _in_order(messages: Iterable[StoredMessage]) -> list[StoredMessage]:
    return sorted({it.key: it for it in messages}.values(), key=lambda it: it.position)
