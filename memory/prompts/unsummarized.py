"""The messages that upkeep has not covered, which reach the model word for word meanwhile."""

from collections.abc import Iterator, Sequence
from heapq import merge
from itertools import chain, islice

from memory.context import Quote
from memory.prompts.view import View
from memory.transcript import Budget, fitted
from storage.conversations import Conversation
from storage.database import Sql
from storage.derived import segments
from storage.derived.segments import SOURCES, Layer, LayerName
from storage.messages import log
from storage.messages.message import StoredMessage

# These keep a reply's reading the same at any length of history.
MOST_STRETCHES = 12
MOST_MESSAGES = 400


def unsummarized(
    sql: Sql,
    view: View,
    name: LayerName,
    tokens: int,
    held: Sequence[Quote],
) -> list[Quote]:
    """The newest that fit in `tokens`, apart from those already `held`."""
    seen = {view.question.key, *(quote.message.key for quote in (*held, *view.given))}
    budget = Budget(tokens, citable=True)
    quotes = []
    for message in islice(_newest_first(sql, view.conversation, name), MOST_MESSAGES):
        if message.key in seen or message.kind not in SOURCES[name]:
            continue
        if message.position > view.question.position or not view.scope.allows(message):
            continue
        seen.add(message.key)
        quote = fitted(message, tokens * 3 // 4)
        if not quote.text or not budget.take(quote):
            break
        quotes.append(quote)
    return quotes


def _newest_first(sql: Sql, conversation: Conversation, name: LayerName) -> Iterator[StoredMessage]:
    layer = Layer(conversation.key, name)
    stretches = segments.gaps(sql, layer, MOST_STRETCHES)
    stretches += segments.set_aside(sql, layer, MOST_STRETCHES)
    in_stretches = chain.from_iterable(
        segments.messages_in(sql, conversation, stretch)
        for stretch in sorted(stretches, reverse=True)
    )
    late: list[StoredMessage] = []
    if (checked := segments.checked(sql, layer)) is not None:
        since = max(checked, conversation.last_seq - MOST_MESSAGES)
        positions = segments.latecomers(sql, layer, since)
        late = log.by_seqs(sql, conversation, [seq for _, seq in positions]) if positions else []
    late.sort(key=lambda message: message.position, reverse=True)
    return merge(in_stretches, late, key=lambda message: message.position, reverse=True)
