"""Every reason to forget, each a selection of messages handed to the one erasing path."""

import re
from collections.abc import Callable, Sequence
from functools import reduce

from memory.erasure import policy
from storage import clock, conversations, memberships, people
from storage.conversations import Address, Conversation
from storage.database import Database, Sql
from storage.messages import cutoffs, erasing, log, replies
from storage.messages.appending import NewMessage
from storage.messages.erasing import Receipt, Selection
from storage.messages.message import StoredMessage

# Letters of the scripts that put spaces between words, where "cat" must not match "category".
_SPACED_LETTER = r"[0-9a-z\u00c0-\u052f]"


class Forgetting:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def erase(self, address: Address, selection: Selection) -> Receipt:
        return await self._database.write(_erase, address, selection)

    async def edit(self, conversation: Conversation, new: NewMessage) -> None:
        await self._database.write(policy.replace, conversation.key, new)

    async def attach(self, conversation_id: str, message_id: str, attached: str) -> None:
        await self._database.write(policy.attach, conversation_id, message_id, attached)

    async def erase_thread(self, conversation_id: str, thread: str) -> None:
        await self.erase(Address(conversation_id), Selection(thread=thread))

    async def erase_channel(self, conversation_id: str) -> None:
        await self._database.write(_erase_channel, Address(conversation_id))

    async def erase_space(self, space: str) -> None:
        for conversation in await self._database.read(conversations.in_space, space):
            await self._database.write(_close, conversation)
        await self._database.write(_leave, space)

    async def opt_out(self, address: Address, person_id: str) -> Receipt:
        return await self._database.write(_opt_out, address, person_id)

    async def opt_in(self, address: Address, person_id: str) -> bool:
        """False if they had not opted out."""
        return await self._database.write(_opt_in, address, person_id)

    async def expire(self, conversation: Conversation) -> Receipt:
        """Erase what is older than the conversation's retention."""
        if not conversation.retention_days:
            return Receipt()
        cutoff = clock.now() - conversation.retention_days * clock.DAY
        if not await self._database.read(log.preceding, conversation, (cutoff, 0), 1):
            return Receipt()
        return await self.erase(Address(conversation.id), Selection(before=cutoff))

    async def count_older(self, conversation: Conversation, time: int) -> int:
        return await self._database.read(log.count_before, conversation, time)

    async def count_by(self, space: str, author_id: str) -> int:
        return await self._database.read(log.count_by, space, author_id)

    async def selected(
        self, conversation: Conversation, selection: Selection
    ) -> list[StoredMessage]:
        return await self._database.read(erasing.selected, conversation, selection)

    async def linked(self, conversation: Conversation, message_id: str) -> list[StoredMessage]:
        """The message of that ID, or the long reply that it is a later part of."""
        return await self._database.read(replies.whole_message, conversation, message_id)

    async def containing(
        self, conversation: Conversation, words: Sequence[str], author_id: str | None
    ) -> list[StoredMessage]:
        """The messages that hold every one of `words`, whole, in any letter case."""
        matches = _having_all([word.casefold() for word in words])
        return await self._database.read(erasing.matching, conversation, matches, author_id)


def _erase(sql: Sql, address: Address, selection: Selection) -> Receipt:
    return policy.erase(sql, conversations.enter(sql, address).key, selection)


def _erase_channel(sql: Sql, address: Address) -> None:
    channel = conversations.enter(sql, address)
    for conversation in conversations.in_space(sql, channel.space):
        if channel.id in (conversation.id, conversation.parent):
            _close(sql, conversation)


def _close(sql: Sql, conversation: Conversation) -> None:
    policy.erase(sql, conversation.key, Selection())
    conversations.reset(sql, conversation.key)


def _leave(sql: Sql, space: str) -> None:
    people.forget_space(sql, space)
    memberships.end(sql, space)


def _opt_out(sql: Sql, address: Address, person_id: str) -> Receipt:
    space = conversations.space_of(address.id)
    conversations.lock_space(sql, space)
    receipts = [
        policy.erase(sql, conversation.key, Selection(author_id=person_id))
        for conversation in conversations.in_space(sql, space)
    ]
    people.set_opted_out(sql, space, person_id, True)
    return reduce(Receipt.plus, receipts, Receipt())


def _opt_in(sql: Sql, address: Address, person_id: str) -> bool:
    conversation = conversations.enter(sql, address)
    person = people.find(sql, conversation.space, [person_id]).get(person_id)
    if not (person and person.opted_out):
        return False
    people.set_opted_out(sql, conversation.space, person_id, False)
    # What they said while opted out stays out, whatever is backfilled later.
    cutoffs.add(sql, conversation, clock.now(), author_id=person_id, whole_space=True)
    return True


def _having_all(words: Sequence[str]) -> Callable[[str], bool]:
    longest, patterns = max(words, key=len), [_whole(word) for word in words]

    def matches(content: str) -> bool:
        folded = content.casefold()
        # A plain search rules most messages out, many times faster than a pattern can.
        return longest in folded and all(pattern.search(folded) for pattern in patterns)

    return matches


def _whole(word: str) -> re.Pattern[str]:
    before = f"(?<!{_SPACED_LETTER})" if re.match(_SPACED_LETTER, word[0]) else ""
    after = f"(?!{_SPACED_LETTER})" if re.match(_SPACED_LETTER, word[-1]) else ""
    return re.compile(before + re.escape(word) + after)
