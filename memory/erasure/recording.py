"""Works out what a new reply came of."""

from collections.abc import Sequence

from memory.context import Context, Derived, Quote
from memory.erasure.repeats import ReplyWording
from storage.messages.message import Message, MessageKey
from storage.messages.untraced import Leads


def sources_of(
    reply: str, question: Message, quotes: Sequence[Quote], context: Context
) -> tuple[set[MessageKey], Leads]:
    """The messages that it took from, and where to look for those behind a summary or a fact."""
    names = {question.label, *(quote.message.label for quote in quotes)}
    wording = ReplyWording(reply, question.text, names)
    texts: dict[MessageKey, str] = {}
    for message, text in sorted(quotes, key=lambda quote: quote.message.position):
        if key := message.key:
            texts[key] = f"{texts[key]}\n{text}" if key in texts else text
    facts, summaries = _taken(wording, context.facts), _taken(wording, context.summary)
    stated = {fact.source.key for fact in facts if fact.source and fact.source.key}
    leads = Leads(
        sorted({span for fact in facts for span in fact.spans}),
        sorted({span for summary in summaries for span in summary.spans}),
    )
    replies = {key for message, _ in quotes if message.kind == "bot" and (key := message.key)}
    # "Translate this" is answered with none of the words of the message that it points at.
    pointed_at = {
        key
        for message, _ in quotes
        if (message.conversation, message.id) == (question.conversation, question.reply_to)
        and (key := message.key)
    }
    return wording.sources(texts, replies) | stated | (pointed_at - replies), leads


def _taken(wording: ReplyWording, derived: Sequence[Derived]) -> list[Derived]:
    texts = {place: item.text for place, item in enumerate(derived)}
    return [derived[place] for place in wording.sources(texts, derived=True)]
