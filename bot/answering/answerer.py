"""Streams one answer, and copes with whatever the model does instead of answering."""

import logging
from collections.abc import Collection, Sequence
from contextlib import aclosing
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from typing import Protocol

from bot.answering.asker import Asker
from bot.answering.citations import Citations
from bot.answering.plan import Plan, plan_answer
from bot.answering.searching import Searching
from bot.limits.embeddings import charged_to
from bot.limits.meter import SHORTEST_USEFUL_REPLY, CapReached, Payer
from bot.limits.scopes import INCOMPLETE
from bot.model.chat import ChatModel, Usage
from bot.model.errors import EMPTY, ImagesUnsupported
from bot.model.events import Retraction, Text, ToolRequest
from bot.output.wording import quoted
from bot.runtime.services import Services
from bot.tools.toolbox import Toolbox, whole_messages
from memory.context import Quote
from memory.model import SMALLEST_WINDOW, ContextOverflow, Erased, Image, ModelError, Turn
from memory.prompts.timeline import Markers
from memory.recall import Query
from memory.scope import Scope
from memory.types import auto
from storage import conversations
from storage.database import Sql
from storage.messages import profiles, questions
from storage.messages.message import Message, StoredMessage
from storage.messages.questions import LoadedQuestion, Question

logger = logging.getLogger(__name__)

MOST_RETRIES = 3
# If a halved prompt overflows too, the server is probably a local one with the usual window.
COMMON_SMALL_WINDOW = 4_096
QUOTED_MATCHES = 5
SEARCHING = "Searching…"


@dataclass(frozen=True, slots=True)
class ModelAnswer:
    plan: Plan
    model: ChatModel
    text: str
    """The model's own words, without links or remarks."""
    cited: Sequence[Message]
    tokens: int
    found: Sequence[Quote] = ()
    """What the model's own searches gave it."""
    searches: Sequence[str] = ()
    tallied: Collection[int] = ()
    """The keys of the conversations that its searches counted."""

    @property
    def quotes(self) -> list[Quote]:
        """Every message that the model was shown, besides the question."""
        return [*self.plan.context.quotes(), *self.found]


class Output(Protocol):
    """The part of a platform's `Reply` that an answer is written to."""

    def write(self, text: str) -> None: ...

    def retract(self) -> None: ...

    def status(self, text: str) -> None: ...


@dataclass(slots=True)
class Answerer:
    services: Services
    question: Question
    scope: Scope
    asker: Asker
    output: Output
    images: Sequence[Image] = ()
    remarks: list[str] = field(default_factory=list)
    """Lines for the asker, after the answer."""
    _rounds_used: int = field(default=0, init=False)

    async def answer(self) -> ModelAnswer | None:
        """None if the model gave no text, or if the question has been deleted."""
        with charged_to(self._payer):
            return await self._answer()

    @property
    def _payer(self) -> Payer:
        return Payer(self.scope.home.key, "replies", self.asker.person)

    async def _answer(self) -> ModelAnswer | None:
        if self.scope.incomplete:
            self.remarks.append(INCOMPLETE)
        at_most, failures, restarts = None, 0, 0
        # Loaded anew for every attempt, so that no prompt holds what was erased during the last.
        while loaded := await self.services.database.quick_read(questions.load, self.question):
            if loaded.conversation.erasing:
                await self.services.forgetting.wait_for(loaded.conversation)
                continue
            self.scope = replace(self.scope, home=loaded.conversation)
            model = await self.services.model_for(loaded.conversation)
            plan = await plan_answer(
                self.services,
                model,
                loaded,
                self.scope,
                self.asker.zone,
                self.images,
                at_most,
                about=self.asker.about,
            )
            try:
                return await self._attempt(model, plan)
            except Erased:
                restarts += 1
                await self._renew(drop_others=restarts > MOST_RETRIES)
            except ImagesUnsupported:
                self.images = ()
                self.remarks.append("This model cannot see images, so I answered without them.")
            except ModelError as error:
                failures += 1
                if not (at_most := await self._smaller_size(plan, error, failures)):
                    await self._quote_memory(loaded, error)
                    break
        return None

    async def _smaller_size(self, plan: Plan, error: ModelError, failures: int) -> int | None:
        """The tokens that another attempt may take, if one that is smaller could succeed."""
        if failures > MOST_RETRIES:
            return None
        if isinstance(error, ContextOverflow):
            halved = (plan.prompt.tokens + min(plan.answer_tokens, plan.prompt.tokens)) // 2
            limit = COMMON_SMALL_WINDOW if failures > 1 else halved
            return max(min(halved, limit), SMALLEST_WINDOW)
        if isinstance(error, CapReached):
            # A huge window can hold more than a cap. Half of what is left allows a follow-up.
            affordable = (await self.services.meter.left_today(self._payer) or 0) // 2
            return affordable if COMMON_SMALL_WINDOW <= affordable < plan.prompt.tokens else None
        return None

    async def _attempt(self, model: ChatModel, plan: Plan) -> ModelAnswer:
        searching, tokens = self._searching(model, plan), 0
        while True:
            used = Usage()
            outcome = await self._stream(model, plan, searching, used)
            tokens += used.tokens or 0
            if isinstance(outcome, Citations):
                break
            self._rounds_used += 1
            searching.toolbox.held |= whole_messages(plan.context.quotes())
            self.output.status(SEARCHING)
            await searching.run(outcome, await self.services.meter.left_today(self._payer))
        found, searches = searching.toolbox.found, searching.toolbox.searches
        self._remark_on(plan, used, has_listed=searching.toolbox.has_listed)
        self._write_remarks(inside_fence=outcome.inside_fence)
        text, tallied = outcome.plain_text, searching.toolbox.tallied
        return ModelAnswer(plan, model, text, outcome.cited, tokens, found, searches, tallied)

    def _searching(self, model: ChatModel, plan: Plan) -> Searching:
        services, scope, question = self.services, self.scope, plan.question.message
        is_offered = model.takes_tools and services.memory.choice(scope.home).type is auto.TYPE
        rounds = services.settings.search_rounds - self._rounds_used if is_offered else 0
        ignored = [question.key] if question.key else []
        markers, zone = Markers(plan.prompt.citable), self.asker.zone
        toolbox = Toolbox(
            services.reader, scope, zone, markers, question.author_id, {*ignored}, ignored
        )
        return Searching(list(plan.prompt.turns), toolbox, plan.window, rounds, plan.prompt.tokens)

    async def _stream(
        self, model: ChatModel, plan: Plan, searching: Searching, used: Usage
    ) -> Citations | Turn:
        """One request. Gives the answer that was written, or else the turn that calls tools."""
        citable = searching.toolbox.markers.citable
        citations = Citations(self.scope, citable, self.asker.zone)
        longest = min(plan.answer_tokens, max(searching.answer_room, SHORTEST_USEFUL_REPLY))
        quotes = chain(plan.context.quotes(), searching.toolbox.found)
        events = self.services.meter.stream(
            *(model, self._payer, searching.turns, longest, used),
            tools=searching.tools,
            must_answer=searching.has_searched and not searching.tools,
            intact=partial(self._is_intact, keys={quote.message.conversation for quote in quotes}),
        )
        request = None
        try:
            async with aclosing(events):
                async for event in events:
                    match event:
                        case Text(text):
                            self.output.write(citations.feed(text))
                        case Retraction():
                            self.output.retract()
                            citations = Citations(self.scope, citable, self.asker.zone)
                        case ToolRequest(turn):
                            request = turn
        except ModelError as error:
            if not citations.plain_text:
                raise
            self._note_failure(error)
            self.remarks.append(str(error))
        if request:
            return request
        self.output.write(citations.flush())
        if not citations.plain_text:
            raise ModelError(EMPTY)
        return citations

    def _is_intact(self, sql: Sql, keys: Collection[int]) -> bool:
        """`keys` are the conversations that the prompt quotes."""
        seen = [self.scope.home, *(it for it in self.scope.others.values() if it.key in keys)]
        return conversations.none_erased_from(sql, seen) and self._about(sql) == self.asker.about

    def _about(self, sql: Sql) -> StoredMessage | None:
        """The asker's note as it now stands, since it is kept outside the scope."""
        about = self.asker.about
        return about and profiles.note_of(sql, self.scope.home.space, about.author_id)

    async def _renew(self, drop_others: bool) -> None:
        """Bring the note and the other conversations up to date, less any that is being erased."""
        read = self.services.database.read
        self.asker = self.asker._replace(about=await read(self._about))
        now = await read(conversations.by_keys, [] if drop_others else list(self.scope.others))
        self.scope = replace(self.scope, others={k: it for k, it in now.items() if not it.erasing})

    def _remark_on(self, plan: Plan, used: Usage, has_listed: bool) -> None:
        if used.cut_short:
            self.remarks.append("That is as long as an answer may be. Ask me to go on.")
        # The model may have read the rest for itself.
        if plan.context.shortfall and not has_listed:
            self.remarks.append(plan.context.shortfall)
        if plan.question_was_cut:
            self.remarks.append("Only the start of your message fits the model; all of it is kept.")
        if len(plan.prompt.turns[-1].images) < len(self.images):
            self.remarks.append("The model's window had no room for every image.")

    async def _quote_memory(self, loaded: LoadedQuestion, error: ModelError) -> None:
        self._note_failure(error)
        self.output.write(str(error))
        question = loaded.question
        query = Query(
            question.text,
            question.author_id,
            exclude=[question.key] if question.key else [],
            zone=self.asker.zone,
        )
        hits = await self.services.reader.search(self.scope, query, QUOTED_MATCHES)
        if hits:
            matches = quoted(
                self.scope, ((hit.message, hit.excerpt) for hit in hits), self.asker.zone
            )
            self.output.write(f"\n\nThe closest that I remember:\n{matches}")
        self._write_remarks(inside_fence=False)

    def _write_remarks(self, inside_fence: bool) -> None:
        if self.remarks:
            self.output.write(
                "\n```" * inside_fence + "".join(f"\n\n({line})" for line in self.remarks)
            )

    def _note_failure(self, error: ModelError) -> None:
        self.services.counts["model_failures"] += 1
        logger.warning("%s", error)
