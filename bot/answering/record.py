"""What is kept of an answer, so that it can be explained and, when its sources go, erased."""

from collections.abc import Sequence
from dataclasses import replace

from adapters.posts import Author
from bot.answering.answerer import ModelAnswer
from bot.answering.plan import Plan
from bot.drafts import storable
from memory.context import Quote
from memory.prompt import Prompt, build_prompt
from memory.types.base import Choice
from storage.appending import Draft
from storage.replies import Record, Report, Tie

NOT_STORED = "(read for this answer only, and not stored)"


def record_of(
    answer: ModelAnswer,
    bot: Author,
    posted_ids: Sequence[str],
    thread: str | None,
    choice: Choice,
    seconds: float,
) -> Record:
    plan = answer.plan
    conversation, question, _ = plan.situation
    first_id, *later_ids = posted_ids
    reply = Draft(
        id=first_id,
        # Straight after its question, so that exchanges stay whole however answers overlap.
        time=question.time + 1,
        author_id=bot.id,
        author=storable(bot.name),
        kind="bot",
        text=storable(answer.text),
        thread=thread,
        reply_to=question.id,
        addressed=True,
    )
    borrowed = [quote.message for quote in plan.context.nearby if not quote.message.seq]
    ties = [
        *(Tie(message.id, message.author_id) for message in (*borrowed, *answer.cited)),
        *(Tie(part_id, bot.id) for part_id in later_ids),
    ]
    report = Report(
        memory_type=str(choice),
        model=answer.model.name,
        prompt=(_without_borrowed_text(plan) if borrowed else plan.prompt).as_text(),
        source_ids=[message.id for message in plan.prompt.citable.values()],
        cited_ids=[message.id for message in answer.cited],
        prompt_tokens=plan.prompt.tokens,
        total_tokens=answer.tokens,
        seconds=seconds,
    )
    spans = [*plan.context.spans(), (question.time, reply.time)]
    return Record(reply, conversation.epoch, spans, ties, report)


def _without_borrowed_text(plan: Plan) -> Prompt:
    nearby = [q if q.message.seq else Quote(q.message, NOT_STORED) for q in plan.context.nearby]
    persona = plan.situation.conversation.persona
    return build_prompt(replace(plan.context, nearby=nearby), plan.question, persona)
