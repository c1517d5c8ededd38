"""Every reason to forget, each a selection of messages handed to the one erasing path."""

import asyncio
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from uuid import uuid4

from memory.erasure import policy
from memory.erasure.policy import ErasureProgress
from memory.erasure.tracing import Tracer
from memory.scope import Scope
from storage import clock, conversations, memberships, people
from storage.conversations import Address, Conversation
from storage.database import Database, Sql
from storage.messages import cutoffs, dependents, erasing, log, pending, sources, untraced
from storage.messages.appending import NewMessage
from storage.messages.dependents import Preview
from storage.messages.erasing import Receipt, Selection

PREVIEWED = 5
# Between two slices, the database is left to others for this long.
PAUSE_SECONDS = 0.001
WAIT_SECONDS = 0.02

# Letters of the scripts that put spaces between words, where "cat" must not match "category".
_SPACED_LETTER = r"[0-9a-z\u00c0-\u052f]"


class Forgetting:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._tracer = Tracer(database)
        self._requests: set[str] = set()
        """Those that this process is working on. Each erasure's name starts with its request's."""

    async def erase(self, address: Address, selection: Selection) -> Receipt:
        """Erase messages with all that came of them. It is on disk when this returns."""
        with self._request() as name:
            progress = await self._database.write(_erase, address, selection, name)
            receipt = await self._finish(name, progress)
        await self._database.flush()
        return receipt

    async def edit(self, conversation: Conversation, new: NewMessage) -> None:
        await self._change(lambda sql, name: policy.edit(sql, conversation.key, new, name))

    async def attach(
        self, conversation_id: str, message_id: str, change: Callable[[str], str]
    ) -> None:
        """Set what came with a message. `change` is given the stored text, in the transaction."""
        await self._change(
            lambda sql, name: policy.attach(sql, conversation_id, message_id, change, name)
        )

    async def erase_thread(self, conversation_id: str, thread: str) -> None:
        await self.erase(Address(conversation_id), Selection(thread=thread))

    async def erase_channel(self, conversation_id: str) -> None:
        await self._erase_in_many(lambda sql, name: _close_channel(sql, conversation_id, name))

    async def erase_space(self, space: str) -> None:
        await self._erase_in_many(lambda sql, name: _leave(sql, space, name))

    async def opt_out(self, address: Address, person_id: str) -> Receipt:
        return await self._erase_in_many(lambda sql, name: _opt_out(sql, address, person_id, name))

    async def opt_in(self, address: Address, person_id: str) -> bool:
        """False if they had not opted out."""
        return await self._database.write(_opt_in, address, person_id)

    async def expire(self, conversation: Conversation) -> Receipt:
        """Erase what is older than the conversation's retention, or was left by a crash."""
        await self.wait_for(conversation)
        if not conversation.retention_days:
            return Receipt()
        cutoff = clock.now() - conversation.retention_days * clock.DAY
        if not await self._database.read(log.preceding, conversation, (cutoff, 0), 1):
            return Receipt()
        return await self.erase(Address(conversation.id), Selection(before=cutoff))

    async def wait_for(self, conversation: Conversation | None = None) -> None:
        """Wait until no erasure is under way in a conversation, or else in any of them."""
        key = conversation.key if conversation else None
        while names := await self._database.read(pending.erasures, key):
            if not await self._resume(names):
                await asyncio.sleep(WAIT_SECONDS)

    async def finish_pending(self) -> None:
        """Finish the erasures that a crash cut short, and trace the replies that need it."""
        await self._resume(await self._database.read(pending.erasures))
        for key in await self._database.read(untraced.conversation_keys):
            await self._tracer.trace(key)

    async def preview(self, conversation: Conversation, selection: Selection) -> Preview:
        return await self._preview([conversation.key], selection)

    async def preview_opt_out(self, conversation: Conversation, person_id: str) -> Preview:
        found = await self._database.read(conversations.in_space, conversation.space)
        return await self._preview([each.key for each in found], Selection(author_id=person_id))

    async def author_of(self, conversation: Conversation, message_id: str) -> str | None:
        """None unless that message is stored, or a stored reply came of it."""
        for message in await self._database.read(log.by_ids, conversation, [message_id]):
            return message.author_id
        return await self._database.read(sources.unstored_author, conversation.key, message_id)

    async def containing(
        self, scope: Scope, words: Sequence[str], author_id: str | None
    ) -> list[str]:
        """The IDs of the messages that hold every one of `words`, whole, in any letter case."""
        matches = _having_all([word.casefold() for word in words])
        return await self._database.read(
            erasing.matching, scope.home, matches, scope.allows, author_id
        )

    async def _preview(self, keys: list[int], selection: Selection) -> Preview:
        while key := await self._database.read(untraced.bearing_on, keys):
            await self._tracer.trace(key)
        return await self._database.read(dependents.preview, keys, selection, PREVIEWED)

    @contextmanager
    def _request(self, name: str | None = None) -> Iterator[str]:
        name = name or uuid4().hex
        self._requests.add(name)
        try:
            yield name
        finally:
            self._requests.discard(name)

    async def _change(self, change: Callable[[Sql, str], ErasureProgress]) -> None:
        with self._request() as name:
            while (progress := await self._database.write(change, name)).state == "untraced":
                await self._tracer.trace(progress.conversation)
            await self._finish(name, progress)

    async def _erase_in_many(self, begin: Callable[[Sql, str], list[Conversation]]) -> Receipt:
        """The smallest go first, as each conversation's questions wait until it is done."""
        receipt = Receipt()
        with self._request() as name:
            begun = await self._database.write(begin, name)
            for conversation in sorted(begun, key=lambda each: each.size):
                receipt = receipt.plus(await self._finish(_name_in(conversation, name)))
        await self._database.flush()
        return receipt

    async def _resume(self, names: Sequence[str]) -> bool:
        """Finish one or more of those erasures, or return False if all are in hand."""
        resumed = False
        for name in names:
            if self._requests.isdisjoint((name, name.partition(" ")[0])):
                with self._request(name):
                    await self._finish(name)
                resumed = True
        return resumed

    async def _finish(self, name: str, progress: ErasureProgress | None = None) -> Receipt:
        progress = progress or await self._database.write(policy.work, name)
        receipt = progress.receipt
        while progress.state != "done":
            if progress.state == "untraced":
                await self._tracer.trace(progress.conversation)
            else:
                await asyncio.sleep(PAUSE_SECONDS)
            progress = await self._database.write(policy.work, name)
            receipt = receipt.plus(progress.receipt)
        return receipt


def _name_in(conversation: Conversation, request: str) -> str:
    return f"{request} {conversation.key}"


def _erase(sql: Sql, address: Address, selection: Selection, name: str) -> ErasureProgress:
    return policy.erase(sql, conversations.enter(sql, address).key, selection, name)


def _close_channel(sql: Sql, conversation_id: str, request: str) -> list[Conversation]:
    channel = conversations.enter(sql, Address(conversation_id))
    in_space = conversations.in_space(sql, channel.space)
    return _close(sql, [each for each in in_space if channel.id in (each.id, each.parent)], request)


def _leave(sql: Sql, space: str, request: str) -> list[Conversation]:
    closed = _close(sql, conversations.in_space(sql, space), request)
    people.forget_space(sql, space)
    memberships.end(sql, space)
    return closed


def _close(sql: Sql, closing: list[Conversation], request: str) -> list[Conversation]:
    for conversation in closing:
        policy.begin(sql, conversation.key, Selection(), _name_in(conversation, request))
        conversations.reset(sql, conversation.key)
    return closing


def _opt_out(sql: Sql, address: Address, person_id: str, request: str) -> list[Conversation]:
    space = conversations.space_of(address.id)
    conversations.lock_space(sql, space)
    in_space = conversations.in_space(sql, space)
    for each in in_space:
        policy.begin(sql, each.key, Selection(author_id=person_id), _name_in(each, request))
    people.set_opted_out(sql, space, person_id, True)
    return in_space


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
