"""What is kept of an answer, so that it can be explained and, when its sources go, erased."""

from collections.abc import Iterable, Sequence

from adapters.posts import Author
from bot.answering.answerer import ModelAnswer
from bot.ingest.conversion import storable
from memory.erasure.recording import sources_of
from memory.types.base import Choice
from storage.messages.appending import NewMessage
from storage.messages.message import Message, MessageKey
from storage.messages.replies import NewReply
from storage.messages.reports import Report


def reply_to_store(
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
    quotes, context = answer.quotes, plan.context
    # The asker's note about themselves is in no channel, and any answer may show it.
    in_channels = [quote.message for quote in quotes if quote is not context.about]
    drawn_on = {key for m in in_channels for key in m.conversations}.union(answer.tallied)
    elsewhere = sorted(drawn_on - {conversation.key})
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
        drew_on=" ".join(map(str, elsewhere)) or None,
    )
    report = Report(
        memory_type=str(choice),
        model=answer.model.name,
        prompt=plan.prompt_to_store().as_text(),
        sources=_keys([*plan.prompt.citable.values(), *(quote.message for quote in answer.found)]),
        cited=_keys(answer.cited),
        prompt_tokens=plan.prompt.tokens,
        total_tokens=answer.tokens,
        seconds=seconds,
        drew_on=elsewhere,
        searches=list(answer.searches),
    )
    taken, leads = sources_of(reply.text, question, quotes, context)
    return NewReply(
        reply,
        report,
        shown=[question, *answer.cited, *(quote.message for quote in quotes)],
        epochs={each.key: each.epoch for each in (*plan.scope.others.values(), conversation)},
        sources={*_keys([question]), *report.cited, *taken},
        later_ids=later_ids,
        derived=[span for item in (*context.summary, *context.facts) for span in item.spans],
        leads=leads,
    )


def _keys(messages: Iterable[Message]) -> list[MessageKey]:
    return list(dict.fromkeys(key for message in messages if (key := message.key)))
