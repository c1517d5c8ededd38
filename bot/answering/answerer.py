"""Streams one answer, and copes with whatever the model does instead of answering."""

import logging
from collections.abc import Sequence
from contextlib import aclosing
from dataclasses import dataclass, field, replace
from typing import Protocol

from bot.answering.asker import Asker
from bot.answering.citations import Citations
from bot.answering.plan import Plan, plan_answer
from bot.limits.embeddings import charged_to
from bot.limits.meter import CapReached, Payer
from bot.limits.scopes import INCOMPLETE
from bot.model.chat import ChatModel, Usage
from bot.model.errors import ImagesUnsupported
from bot.model.events import Retraction, Text
from bot.output.wording import quoted
from bot.runtime.services import Services
from memory.context import Quote
from memory.model import ContextOverflow, Image, ModelError
from memory.recall import Query
from memory.scope import Scope
from storage.messages import questions
from storage.messages.message import Message
from storage.messages.questions import LoadedQuestion, Question

logger = logging.getLogger(__name__)

MOST_RETRIES = 3
SMALLEST_WINDOW = 512
# If a halved prompt overflows too, the server is probably a local one with the usual window.
COMMON_SMALL_WINDOW = 4_096
QUOTED_MATCHES = 5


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
        at_most, failures = None, 0
        # Loaded anew for every attempt, so that no prompt holds what was erased during the last.
        while loaded := await self.services.database.read(questions.load, self.question):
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
                return await self._stream(model, plan)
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

    async def _stream(self, model: ChatModel, plan: Plan) -> ModelAnswer:
        citations, used = Citations(self.scope, plan.prompt.citable), Usage()
        events = self.services.meter.stream(
            model, self._payer, plan.prompt.turns, plan.answer_tokens, used
        )
        try:
            async with aclosing(events):
                async for event in events:
                    if isinstance(event, Retraction):
                        self.output.retract()
                        citations = Citations(self.scope, plan.prompt.citable)
                    elif isinstance(event, Text):
                        self.output.write(citations.feed(event.text))
        except ModelError as error:
            if not citations.plain_text:
                raise
            self._note_failure(error)
            self.remarks.append(str(error))
        self.output.write(citations.flush())
        if not citations.plain_text:
            raise ModelError("The model gave an empty answer. Try again.")
        self._remark_on(plan, used)
        self._write_remarks(inside_fence=citations.inside_fence)
        return ModelAnswer(plan, model, citations.plain_text, citations.cited, used.tokens or 0)

    def _remark_on(self, plan: Plan, used: Usage) -> None:
        if used.cut_short:
            self.remarks.append("That is as long as an answer may be. Ask me to go on.")
        if plan.context.shortfall:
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
            question.text, question.author_id, exclude=[question.key] if question.key else []
        )
        hits = await self.services.reader.search(self.scope, query, QUOTED_MATCHES)
        if hits:
            matches = quoted(self.scope, ((hit.message, hit.excerpt) for hit in hits))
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
