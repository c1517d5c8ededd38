"""Streams one answer, and copes with whatever the model does instead of answering."""

import logging
from collections.abc import Awaitable, Callable, Sequence
from contextlib import aclosing
from dataclasses import dataclass, field

from bot.answering.citations import Citations
from bot.answering.plan import Plan, plan_answer
from bot.meter import Payer
from bot.model.chat import RETRACTION, ChatModel, Usage
from bot.model.errors import ImagesUnsupported
from bot.services import Services
from bot.wording import quoted
from memory.model import ContextOverflow, Image, ModelError
from storage.log import Message
from storage.questions import Situation

logger = logging.getLogger(__name__)

OVERFLOW_RETRIES = 3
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


@dataclass(slots=True)
class Answerer:
    services: Services
    situate: Callable[[], Awaitable[Situation | None]]
    """Read anew for every attempt, so that no prompt holds what was erased during the last."""
    write: Callable[[str], None]
    person: str | None = None
    images: Sequence[Image] = ()
    remarks: list[str] = field(default_factory=list)
    """Lines for the asker, after the answer."""
    retract: Callable[[], None] = lambda: None

    async def answer(self) -> ModelAnswer | None:
        """None if the model gave no text, or if the question has been deleted."""
        at_most, overflows = None, 0
        while situation := await self.situate():
            model = await self.services.model_for(situation.conversation)
            plan = await plan_answer(self.services, model, situation, self.images, at_most)
            try:
                return await self._stream(model, plan)
            except ImagesUnsupported:
                self.images = ()
                self.remarks.append("This model cannot see images, so I answered without them.")
            except ModelError as error:
                overflows += 1
                if not isinstance(error, ContextOverflow) or overflows > OVERFLOW_RETRIES:
                    await self._quote_memory(situation, error)
                    break
                at_most = _smaller(plan, overflows)
        return None

    async def _stream(self, model: ChatModel, plan: Plan) -> ModelAnswer:
        conversation = plan.situation.conversation
        citations, used = Citations(conversation, plan.prompt.citable), Usage()
        payer = Payer(conversation.key, "replies", self.person)
        texts = self.services.meter.stream(
            model, payer, plan.prompt.turns, plan.answer_tokens, used
        )
        try:
            async with aclosing(texts):
                async for text in texts:
                    if text == RETRACTION:
                        self.retract()
                        citations = Citations(conversation, plan.prompt.citable)
                    self.write(citations.feed(text))
        except ModelError as error:
            if not citations.plain_text:
                raise
            self._note_failure(error)
            self.remarks.append(str(error))
        self.write(citations.flush())
        if not citations.plain_text:
            raise ModelError("The model gave an empty answer. Try again.")
        self._remark_on(plan, used)
        self._write_remarks(inside_fence=citations.inside_fence)
        return ModelAnswer(plan, model, citations.plain_text, citations.cited, used.tokens or 0)

    def _remark_on(self, plan: Plan, used: Usage) -> None:
        if used.cut_short:
            self.remarks.append("That is as long as an answer may be. Ask me to go on.")
        if plan.question_was_cut:
            self.remarks.append("Only the start of your message fits the model; all of it is kept.")
        if len(plan.prompt.turns[-1].images) < len(self.images):
            self.remarks.append("The model's window had no room for every image.")

    async def _quote_memory(self, situation: Situation, error: ModelError) -> None:
        self._note_failure(error)
        self.write(str(error))
        conversation, question, _ = situation
        hits = await self.services.memory.search(
            conversation, question.text, QUOTED_MATCHES, question.author_id, [question.seq]
        )
        if hits:
            matches = quoted(conversation, ((hit.message, hit.excerpt) for hit in hits))
            self.write(f"\n\nThe closest that I remember:\n{matches}")
        self._write_remarks(inside_fence=False)

    def _write_remarks(self, inside_fence: bool) -> None:
        if self.remarks:
            self.write("\n```" * inside_fence + "".join(f"\n\n({line})" for line in self.remarks))

    def _note_failure(self, error: ModelError) -> None:
        self.services.counts["model_failures"] += 1
        logger.warning("%s", error)


def _smaller(plan: Plan, overflows: int) -> int:
    halved = (plan.prompt.tokens + min(plan.answer_tokens, plan.prompt.tokens)) // 2
    return max(min(halved, COMMON_SMALL_WINDOW) if overflows > 1 else halved, SMALLEST_WINDOW)
