"""The layer of recent turns: the channel's latest, with the question's own thread first."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, islice, takewhile

from memory.context import Quote
from memory.scope import Scope
from memory.transcript import Budget, fitted
from storage.database import Sql
from storage.messages import log
from storage.messages.message import START, Message, Position, StoredMessage

# In a channel that the bot listens to, what others said among the exchanges that it keeps.
OVERHEARD_PER_EXCHANGE = 2
# A batch allows this much for each line, so that it nearly always fits.
BATCH_TOKENS_A_LINE = 150
SMALLEST_BATCH, LARGEST_BATCH = 16, 256


def newest_that_fit(
    sql: Sql,
    scope: Scope,
    question: Message,
    tokens: int,
    longest: int | None,
    after: Position = START,
) -> list[Quote]:
    """Whole messages, or with `longest`, messages cut to that many tokens."""
    candidates = chain(
        _root(sql, scope, question), _newest_first(sql, scope, question, after=after)
    )
    return _take(candidates, question, tokens, longest)


def last_exchanges(
    sql: Sql, scope: Scope, question: Message, count: int, tokens: int
) -> list[Quote]:
    exchanges: list[StoredMessage] = []
    questions = characters = 0
    for message in _newest_first(sql, scope, question, exchanges_only=True):
        exchanges.append(message)
        questions += message.kind != "bot"
        characters += len(message.text[:tokens])
        # The second condition only stops the reading early; the budget is applied below.
        if questions == count or characters > tokens * 16:
            break
    since = min(message.time for message in exchanges) if questions == count else START[0]
    allowed = count * OVERHEARD_PER_EXCHANGE
    latest = islice(_newest_first(sql, scope, question), min(2 * allowed, tokens))
    overheard = [message for message in latest if not message.addressed and message.time >= since]
    topic = [root for root in _root(sql, scope, question) if not root.addressed]
    candidates = sorted(
        [*exchanges, *overheard[:allowed]], key=lambda m: _reading_order(m, question), reverse=True
    )
    return _take(chain(topic, candidates), question, tokens, longest=tokens // 2)


def _root(sql: Sql, scope: Scope, question: Message) -> list[StoredMessage]:
    if question.thread in (None, question.id):
        return []
    return list(filter(scope.allows, log.by_ids(sql, scope.home, [question.thread])))


def _newest_first(
    sql: Sql,
    scope: Scope,
    question: Message,
    *,
    after: Position = START,
    exchanges_only: bool = False,
) -> Iterator[StoredMessage]:
    """The thread, then the rest of the channel. Notes have a layer of their own."""
    if not scope.reads_history:
        return iter(())
    walk_back = partial(
        log.walk_back, sql, scope.home, question.position, exchanges_only=exchanges_only
    )
    messages = walk_back()
    if after > START:
        messages = takewhile(lambda message: message.position > after, messages)
    if question.thread:
        root = [it for it in _root(sql, scope, question) if it.addressed or not exchanges_only]
        messages = _once_each(chain(walk_back(thread=question.thread), root, messages))
    return (it for it in messages if it.kind != "note" and (not it.drew_on or scope.allows(it)))


def _take(
    candidates: Iterable[StoredMessage], question: Message, tokens: int, longest: int | None
) -> list[Quote]:
    """`candidates` are newest first, but for the question's thread."""
    budget = Budget(tokens)
    candidates = _once_each(candidates) if question.thread else iter(candidates)
    taken: list[Quote] = []
    batch: list[StoredMessage] = []
    # A large budget is filled many lines at a time, which is several times quicker.
    while (count := budget.left // BATCH_TOKENS_A_LINE) >= SMALLEST_BATCH:
        batch = list(islice(candidates, min(count, LARGEST_BATCH)))
        quotes = [_quoted(message, question, tokens, longest) for message in batch]
        if not (batch and all(quote.text for quote in quotes) and budget.take(*quotes)):
            break
        taken += quotes
        batch = []
    for message in chain(batch, candidates):
        quote = _quoted(message, question, tokens, longest)
        if not quote.text or not budget.take(quote):
            break
        taken.append(quote)
    if question.thread is None:
        return taken[::-1]
    return sorted(taken, key=lambda quote: _reading_order(quote.message, question))


def _once_each(messages: Iterable[StoredMessage]) -> Iterator[StoredMessage]:
    seen: set[int] = set()
    for message in messages:
        if message.seq not in seen:
            seen.add(message.seq)
            yield message


def _quoted(message: Message, question: Message, tokens: int, longest: int | None) -> Quote:
    if message.id == question.thread or message.attached:
        # A thread's root, or a file, is worth having in part, and must leave room for more.
        return fitted(message, min(longest or tokens, tokens // 2))
    return fitted(message, longest) if longest else Quote(message, message.text)


def _reading_order(message: Message, question: Message) -> tuple[bool, Position]:
    """The question's thread is read last, so that it leads straight into the question."""
    in_thread = question.thread is not None and question.thread in (message.thread, message.id)
    return in_thread, message.position
