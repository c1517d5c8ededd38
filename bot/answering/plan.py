"""Divides a model's window between the question, memory and the answer."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import tzinfo

from adapters.links import linked_messages
from bot.model.chat import ChatModel
from bot.runtime.services import Services
from memory.context import Context, Quote
from memory.model import Image
from memory.prompts.prompt import IMAGE_TOKENS, Prompt, build_prompt, fixed_cost
from memory.scope import Scope
from memory.transcript import fitted
from memory.types.base import Choice
from storage.messages.message import StoredMessage
from storage.messages.questions import LoadedQuestion

# Token counts are estimates.
USABLE_SHARE = 0.95
LEAST_ANSWER_SHARE = 1 / 6
LARGEST_QUESTION_SHARE = 0.7
NOT_STORED = "(read for this answer only, and not stored)"
OWN_NOTE = "(their note about themselves, which is left out here)"


@dataclass(frozen=True, slots=True)
class Plan:
    loaded: LoadedQuestion
    scope: Scope
    """Its conversations are as they stood before anything was read for the prompt."""
    question: Quote
    context: Context
    prompt: Prompt
    answer_tokens: int
    window: int
    """The most that one request and its answer may take."""

    @property
    def question_was_cut(self) -> bool:
        return self.question.text != self.question.message.content

    def prompt_to_store(self) -> Prompt:
        """Anyone in the channel may ask to see it.

        So it lacks the asker's note about themselves, and what was only read from the platform.
        """
        about = self.context.about
        if not about and all(quote.message.key for quote in self.context.nearby):
            return self.prompt
        nearby = [q if q.message.key else Quote(q.message, NOT_STORED) for q in self.context.nearby]
        context = replace(
            self.context, nearby=nearby, about=about and about._replace(text=OWN_NOTE)
        )
        return build_prompt(context, self.question, self.scope.home.persona)


async def plan_answer(
    services: Services,
    model: ChatModel,
    loaded: LoadedQuestion,
    scope: Scope,
    zone: tzinfo,
    images: Sequence[Image] = (),
    at_most: int | None = None,
    choice: Choice | None = None,
    about: StoredMessage | None = None,
) -> Plan:
    """`at_most` bounds the whole call, when a server's window proves smaller than was thought."""
    conversation, message, nearby = loaded
    longest_answer = services.settings.reply_tokens
    window = int(min(model.context_tokens, at_most or model.context_tokens) * USABLE_SHARE)
    for_prompt = window - min(longest_answer, int(window * LEAST_ANSWER_SHARE))
    images = images[: for_prompt // 2 // IMAGE_TOKENS]
    for_text = for_prompt - IMAGE_TOKENS * len(images)
    bare = fixed_cost(Quote(message, ""), conversation.persona)
    question = fitted(message, max(int((for_text - bare) * LARGEST_QUESTION_SHARE), 64))
    room = max(for_text - fixed_cost(question, conversation.persona), 0)
    links = linked_messages(question.text)
    context = await services.memory.gather(scope, message, room, nearby, choice, zone, about, links)
    prompt = build_prompt(context, question, conversation.persona, images)
    # Budgets count neither the names of channels nor all the marks of gaps.
    while prompt.tokens > for_prompt and (recalled := context.recalled):
        context = replace(context, recalled=recalled[: len(recalled) * 9 // 10])
        prompt = build_prompt(context, question, conversation.persona, images)
    answer_tokens = max(min(longest_answer, window - prompt.tokens), min(longest_answer, 64))
    return Plan(loaded, scope, question, context, prompt, answer_tokens, window)
