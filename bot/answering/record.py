"""What is kept of an answer, so that it can be explained and, when its sources go, erased."""

from collections.abc import Sequence
from dataclasses import replace

from adapters.posts import Author
from bot.answering.answerer import ModelAnswer
from bot.answering.plan import Plan
from bot.ingest.conversion import storable
from memory.context import Quote
from memory.prompt import Prompt, build_prompt
from memory.types.base import Choice
from storage.messages.appending import NewMessage
from storage.messages.replies import NewReply, Report, Source

NOT_STORED = "(read for this answer only, and not stored)"


def record_of(
    answer: ModelAnswer,
    bot: Author,
    posted_ids: Sequence[str],
    thread: str | None,
    choice: Choice,
    seconds: float,
) -> NewReply:
    plan = answer.plan
    conversation, question, _ = plan.loaded
    first_id, *later_ids = posted_ids
    reply = NewMessage(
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
    borrowed = [quote.message for quote in plan.context.nearby if not quote.message.key]
    sources = [
        *(Source(message.id, message.author_id) for message in (*borrowed, *answer.cited)),
        *(Source(part_id, bot.id) for part_id in later_ids),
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
    return NewReply(reply, conversation.epoch, spans, sources, report)


def _without_borrowed_text(plan: Plan) -> Prompt:
    nearby = [q if q.message.key else Quote(q.message, NOT_STORED) for q in plan.context.nearby]
    persona = plan.loaded.conversation.persona
    return build_prompt(replace(plan.context, nearby=nearby), plan.question, persona)
