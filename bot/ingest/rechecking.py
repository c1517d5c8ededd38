"""Asks the platform whether stored messages have been edited or deleted.

Neither platform tells of what was deleted or edited while the bot was away. So the latest questions
are checked first, and then everything, slowly. A message is erased only when the platform says of
that very message that it is gone: an error, or its absence from a page, proves nothing.
"""

import asyncio
import heapq
import logging
import random
from collections import Counter
from collections.abc import Sequence

from adapters.platform import Platform, PlatformError
from adapters.posts import Place, Post
from bot.ingest import changes
from bot.ingest.conversion import place_of
from bot.ingest.history import RECHECKED_AGE
from bot.limits import access
from bot.output.wording import url_of
from bot.runtime.services import Services
from bot.runtime.tasks import logging_failure
from storage import clock, conversations
from storage.conversations import Conversation
from storage.database import Sql
from storage.leases import Job
from storage.messages import log, sources
from storage.messages.message import Message, MessageKey

logger = logging.getLogger(__name__)

RECHECK_JOB = "recheck"
MOST_RECHECKED = 500
BATCH = 100
# After this many failures, the rest of a thread's messages in one batch are passed over.
MOST_DOUBTS = 3
# Slack allows fifty requests a minute, which replies need too.
UNPAUSED = 10
PAUSE_SECONDS = 3


async def recheck(services: Services, platform: Platform) -> None:
    await _Recheck(services, platform).run()


class _Recheck:
    def __init__(self, services: Services, platform: Platform) -> None:
        self._services = services
        self._platform = platform
        self._requests = 0
        self._checked: set[MessageKey | None] = set()

    async def run(self) -> None:
        began, read = clock.now(), self._services.database.read
        served = [c for c in await read(conversations.in_use) if self._platform.serves(c.id)]
        # These are the likeliest to have changed, and to be in the next prompt.
        for conversation, question in await read(_latest_questions, served):
            await logging_failure(self._check(conversation, [question], by_page=False))
            self._checked.add(question.key)
        if served := [conversation for conversation in served if conversation.size]:
            await self._check_all(served, began)

    async def _check_all(self, served: Sequence[Conversation], began: int) -> None:
        leases, keys = self._services.leases, [conversation.key for conversation in served]
        # Processes take turns, as they share the platform's limits.
        job = Job(min(keys), RECHECK_JOB)
        while not await leases.take(job):  # noqa: ASYNC110
            await asyncio.sleep(PAUSE_SECONDS)
        async with leases.doing(job):
            # A pass that is resumed is followed by a whole one, as it began before the break.
            resumed = await self._services.database.read(conversations.being_rechecked, keys)
            passes = {key: 1 + (key in resumed) for key in keys}
            while passes:
                # In a fixed order, a bot that often restarts would never reach the last channels.
                for key in random.sample(list(passes), len(passes)):
                    if not await self._check_batch(key, began):
                        passes[key] -= 1
                passes = {key: left for key, left in passes.items() if left}

    async def _check_batch(self, key: int, began: int) -> bool:
        """Check the next older messages of a conversation. False once it has no more."""
        database = self._services.database
        conversation, batch, reached = await database.read(_next_batch, key, began)
        place = place_of(conversation)
        # Only where the bot listens may it read other messages than those that it holds.
        listens = conversation.listening_since and access.serves_place(
            self._services.settings, place
        )
        unchecked = [it for it in batch if it.key is None or it.key not in self._checked]
        await logging_failure(self._check(conversation, unchecked, by_page=bool(listens)))
        await database.write(conversations.configure, key, "rechecked_until", reached)
        return reached is not None

    async def _check(
        self, conversation: Conversation, newest_first: Sequence[Message], *, by_page: bool
    ) -> None:
        seen: dict[str, Post] = {}
        doubts: Counter[str | None] = Counter()
        for message in newest_first:
            # The platform never had a note, or a question that was asked from a terminal.
            if not url_of(conversation, message):
                continue
            # On Discord, only a DM is a space of its own.
            place = place_of(conversation, message.thread, not conversation.in_server)
            if message.id not in seen and doubts[message.thread] >= MOST_DOUBTS:
                continue
            if by_page and message.id not in seen:
                seen |= {post.id: post for post in await self._page(place, message.id)}
            if message.id in seen:
                await changes.compare(self._services, message, seen[message.id])
            elif not await self._look_up(conversation, place, message):
                doubts[message.thread] += 1

    async def _page(self, place: Place, message_id: str) -> Sequence[Post]:
        await self._pause()
        try:
            return await self._platform.page_until(place, message_id)
        except PlatformError as error:
            logger.debug("A page of %s could not be rechecked. %s", place.conversation, error)
            return ()

    async def _look_up(self, conversation: Conversation, place: Place, message: Message) -> bool:
        """False if the platform gave no clear answer, or if the whole thread is gone."""
        services = self._services
        await self._pause()
        try:
            found = await self._platform.look_up(place, message.id)
            if found == "message" and message.edited and not message.addressed:
                # Without its content, Discord gives any edited message as gone. This then raises.
                await self._platform.prepare_to_listen(place)
        except PlatformError as error:
            logger.debug("A message in %s could not be rechecked. %s", conversation.id, error)
            return False
        if isinstance(found, Post):
            await changes.compare(services, message, found)
        elif found == "message":
            await changes.erase_messages(services, conversation.id, [message.id])
        # An import may be the archive of a channel that was deleted long ago.
        elif await services.database.read(conversations.was_used_live, conversation.key):
            if message.thread:
                await changes.erase_thread(services, conversation.id, message.thread)
            else:
                await changes.erase_channel(services, conversation.id)
        return found != "place"

    async def _pause(self) -> None:
        self._requests += 1
        if self._requests > UNPAUSED:
            await asyncio.sleep(PAUSE_SECONDS)


def _latest_questions(
    sql: Sql, served: Sequence[Conversation]
) -> list[tuple[Conversation, Message]]:
    oldest = clock.now() - RECHECKED_AGE
    questions = (
        (conversation, question)
        for conversation in served
        for question in log.questions_since(sql, conversation, oldest, MOST_RECHECKED)
    )
    return heapq.nlargest(MOST_RECHECKED, questions, key=lambda asked: asked[1].time)


def _next_batch(sql: Sql, key: int, began: int) -> tuple[Conversation, list[Message], int | None]:
    """Newest first, with the time to go on from. Messages of one instant stay together.

    It includes the messages that are not stored, but that replies came of.
    """
    conversation = conversations.get(sql, key)
    until = conversations.being_rechecked(sql, [key]).get(key, began)
    batch: list[Message] = []
    for message in log.walk_back(sql, conversation, (until, 0)):
        if len(batch) >= BATCH and message.time < batch[-1].time:
            break
        batch.append(message)
    reached = batch[-1].time if len(batch) >= BATCH else None
    batch += sources.unstored_between(sql, key, reached or -clock.FOREVER, until)
    return conversation, batch, reached
