"""One message, from its event to its stored reply."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from functools import partial

from adapters.platform import Audience, Platform, PlatformError, Reply
from adapters.posts import Post
from bot.answering.answerer import Answerer, ModelAnswer
from bot.answering.asker import load_asker
from bot.answering.reading import describe, read_nearby
from bot.answering.record import reply_to_store
from bot.ingest.conversion import (
    LONGEST_MESSAGE,
    TOO_LONG,
    address_of,
    new_message_of,
    post_of,
)
from bot.ingest.message_files import read_files, save_description
from bot.limits import access
from bot.limits.meter import MeteredModel, Payer
from bot.limits.scopes import scope_for
from bot.output.wording import UNEXPECTED
from bot.runtime.queues import Queues
from bot.runtime.services import Services
from bot.runtime.tasks import Tasks
from memory.recall.cache import compute
from storage import clock, conversations, leases
from storage.conversations import Conversation
from storage.database import StorageError
from storage.leases import Job
from storage.messages import attached, log, questions
from storage.messages.appending import NewMessage
from storage.messages.questions import REPLY_JOB, LeaseHolder

logger = logging.getLogger(__name__)

# Past these, a question waits in the database, for `resume`, instead of in memory.
MOST_IN_FLIGHT = 2_000
MOST_IN_ONE_QUEUE = 200
STILL_WORTH_ANSWERING = 30 * clock.MINUTE
# In tokens. Finding the sources of a reply to a longer prompt would stall the other replies.
LONG_PROMPT = 10_000
_DIRECT = "direct"


@dataclass(slots=True)
class _PendingAnswer:
    platform: Platform
    post: Post
    new: NewMessage
    home: Conversation
    job: Job
    stored: bool = True
    resumed: bool = False

    @property
    def queue(self) -> tuple[int, str | None, str]:
        """One person's questions in one thread take turns, and wait for nobody else's."""
        return self.job.conversation, self.post.answer_thread, self.post.author.id


class Responder:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._queues = Queues()
        self._apologized: deque[tuple[str, str]] = deque(maxlen=MOST_IN_FLIGHT)
        self.in_flight = Tasks()
        self.accepting = True
        """False during shutdown, when new questions are only stored for the next process."""

    async def respond(self, platform: Platform, post: Post) -> None:
        try:
            question = await self._admit(platform, post)
        except StorageError as error:
            # Slack delivers a mention twice, and now the database cannot tell which came first.
            if (key := (post.place.conversation, post.id)) not in self._apologized:
                self._apologized.append(key)
                await _say(platform, post, f"I could not remember that. {error}")
            raise
        if question and (self._has_room(question) or not question.stored):
            await self._answer(question)

    async def resume(self, platform: Platform, job: Job) -> None:
        """Answer a question that a dead process left, or that there was no room for."""
        services, read = self._services, self._services.database.read
        conversation = await read(conversations.get, job.conversation)
        found = await read(log.by_ids, conversation, [job.subject])
        if not found or found[0].time < clock.now() - STILL_WORTH_ANSWERING:
            if await services.leases.take_over(job):
                await services.leases.finish(job)
            return
        post = post_of(conversation, found[0], await read(leases.progress, job) == _DIRECT)
        question = _PendingAnswer(
            platform, post, NewMessage.of(found[0]), conversation, job, resumed=True
        )
        if self._has_room(question):
            await self._answer(question)

    async def _admit(self, platform: Platform, post: Post) -> _PendingAnswer | None:
        """None if it needs no answer from here: a duplicate, or refused."""
        services, write = self._services, self._services.database.write
        address, new = address_of(post.place), new_message_of(post)
        if len(post.text) > LONGEST_MESSAGE:
            bot = platform.me.id, platform.me.name
            if await write(questions.admit_unstored, address, post.id, bot):
                await _say(platform, post, TOO_LONG)
            return None
        note = _DIRECT if post.place.direct else ""
        holder = LeaseHolder(services.leases.owner, services.leases.expiry(), note)
        rate = access.rate_of(services.settings, platform, post.author)
        # A terminal's question has nobody left to read its answer after a crash.
        admission = await write(
            questions.admit, address, new, None if access.is_local(platform) else holder, rate
        )
        if admission is None:
            return None
        if admission.pace != "allowed":
            services.counts["rate_limited"] += 1
            if admission.pace == "tell":
                await _say(platform, post, access.too_fast(services.settings))
            return None
        job = Job(admission.conversation.key, REPLY_JOB, post.id)
        return _PendingAnswer(platform, post, new, admission.conversation, job, admission.stored)

    def _has_room(self, question: _PendingAnswer) -> bool:
        return (
            self.accepting
            and len(self.in_flight) < MOST_IN_FLIGHT
            and self._queues.length(question.queue) < MOST_IN_ONE_QUEUE
        )

    async def _answer(self, question: _PendingAnswer) -> None:
        services = self._services
        # Its room is taken before any wait, or a backlog would all pass `_has_room` at once.
        with self.in_flight.joined(), self._queues.joined(question.queue) as turn:
            if question.resumed and not await services.leases.take_over(question.job):
                return
            with services.leases.holding(question.job):
                try:
                    async with _reply_in_turn(question, turn) as reply:
                        answer = await self._deliver(question, reply)
                except Exception:
                    # Whatever went wrong here would go wrong again on every retry.
                    await services.leases.finish(question.job)
                    raise
        if answer and question.stored:
            services.upkeep.wake(answer.plan.loaded.conversation)
            await self._remember_images(question, answer)

    async def _deliver(self, question: _PendingAnswer, reply: Reply) -> ModelAnswer | None:
        services, started = self._services, time.monotonic()
        answer = record = None
        try:
            answerer = await self._prepare(question, reply)
            answer = await answerer.answer()
        except StorageError as error:
            logger.error("%s", error)
            reply.write(f"I cannot reach my memory. {error}")
        except Exception:
            logger.exception("An answer failed.")
            reply.write(UNEXPECTED)
        try:
            await reply.finish()
            services.counts["replies"] += 1
        except PlatformError as error:
            services.counts["platform_failures"] += 1
            logger.warning("A reply was not delivered. %s", error)
        if answer and question.stored and reply.message_ids:
            choice = services.memory.choice(answer.plan.loaded.conversation)
            bot, thread = question.platform.me, question.post.answer_thread
            seconds = time.monotonic() - started
            record = await compute(
                partial(reply_to_store, answer, bot, reply.message_ids, thread, choice, seconds),
                heavy=answer.plan.prompt.tokens > LONG_PROMPT,
            )
        await services.database.write(
            questions.settle, question.job, services.leases.owner, reply.message_ids, record
        )
        return answer

    async def _prepare(self, question: _PendingAnswer, reply: Reply) -> Answerer:
        services, platform, post = self._services, question.platform, question.post
        remarks, new = [], question.new
        if question.resumed and any(piece.is_file for piece in attached.split(new.attached)):
            # Only the files' names were stored, and their addresses expire.
            if current := await _look_up(platform, post):
                post = replace(post, attachments=current.attachments, parts=current.parts)
            else:
                remarks.append("I could not fetch your files again, so I answered without them.")
        files = await read_files(services, platform, post)
        if post.attachments:
            new = new._replace(attached=files.text)
        audience = Audience(post.place, post.author, private=post.place.direct)
        scope, asker, nearby = await asyncio.gather(
            scope_for(services, platform, audience, question.home),
            load_asker(services, platform, post.author, question.home.space),
            read_nearby(services, platform, post),
        )
        asked = questions.Question(question.home.key, new, question.stored, nearby.messages)
        remarks += [*files.notes, *nearby.notes * scope.reads_history]
        return Answerer(services, asked, scope, asker, reply, files.images, remarks)

    async def _remember_images(self, asked: _PendingAnswer, answer: ModelAnswer) -> None:
        """Images are not stored, so what they showed is put into words once the reply is out."""
        if images := answer.plan.prompt.turns[-1].images:
            conversation, question, _ = answer.plan.loaded
            payer = Payer(
                conversation.key, "upkeep", access.limited_person(asked.platform, asked.post.author)
            )
            seen = await describe(MeteredModel(self._services.meter, answer.model, payer), images)
            if seen:
                await save_description(
                    self._services, conversation.id, question.id, question.attached, seen
                )


@asynccontextmanager
async def _reply_in_turn(question: _PendingAnswer, turn: asyncio.Lock) -> AsyncIterator[Reply]:
    replying = question.platform.reply(question.post, resume=question.resumed)
    if question.resumed:
        # Looking for its own unfinished answer any earlier, it could find another question's.
        async with turn, replying as reply:
            yield reply
    else:
        async with replying as reply, turn:
            yield reply


async def _look_up(platform: Platform, post: Post) -> Post | None:
    try:
        found = await platform.look_up(post.place, post.id)
    except PlatformError as error:
        logger.warning("Could not fetch a question again. %s", error)
        return None
    return found if isinstance(found, Post) else None


async def _say(platform: Platform, post: Post, line: str) -> None:
    async with platform.reply(post) as reply:
        reply.write(line)
        await reply.finish()
