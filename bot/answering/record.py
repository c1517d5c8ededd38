"""What is kept of an answer, so that it can be explained and, when its sources go, erased."""

from collections.abc import Sequence

from adapters.posts import Author
from bot.answering.answerer import ModelAnswer
from bot.ingest.conversion import storable
from memory.types.base import Choice
from storage.messages.appending import NewMessage
from storage.messages.replies import NewReply, Report, Source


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
    elsewhere = {key for quote in answer.quotes for key in quote.message.conversations}
    elsewhere.discard(conversation.key)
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
        drew_on=" ".join(map(str, sorted(elsewhere))) or None,
    )
    borrowed = [quote.message for quote in plan.context.nearby if not quote.message.key]
    sources = [
        *(Source(message.id, message.author_id) for message in (*borrowed, *answer.cited)),
        *(Source(part_id, bot.id) for part_id in later_ids),
    ]
    report = Report(
        memory_type=str(choice),
        model=answer.model.name,
        prompt=plan.prompt_to_store().as_text(),
        source_ids=[message.id for message in plan.prompt.citable.values()],
        cited_ids=[message.id for message in answer.cited],
        prompt_tokens=plan.prompt.tokens,
        total_tokens=answer.tokens,
        seconds=seconds,
    )
    spans = [*plan.context.spans(), (question.time, reply.time)]
    return NewReply(reply, conversation.epoch, spans, sources, report)
