"""What goes with a question before its memory type has a turn, read in one trip."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from memory.context import Context, Quote
from memory.prompts.notes import notes_that_fit
from memory.prompts.prompt import POINTER_TOKENS
from memory.prompts.situation import NOT_LISTENING, hears_all
from memory.prompts.view import View
from memory.search import scoped
from memory.search.requested import COVERAGE_TOKENS, Requested, requested, successors_in
from memory.search.scoped import Link
from memory.transcript import MARKER_TOKENS, Budget, fitted, total_cost
from storage.database import Sql
from storage.messages import log
from storage.messages.message import START, Message, MessageKey, StoredMessage

NOTES_TOKENS = 1_000
ABOUT_TOKENS = 400
LINKED_TOKENS = 1_500
# Shares of the room in the model's window, which bind only where that is small.
NOTES_SHARE = 0.25
ABOUT_SHARE = 0.1
NEARBY_SHARE = 0.4
LINKED_SHARE = 0.5
MOST_LINKS = 3
BEFORE_A_LINK, AFTER_A_LINK = 3, 5
# A thread's first replies, as a share of the type's size. Its root is among the recent turns.
OPENING_REPLIES = 3
OPENING_SHARE = 0.1
# A platform gives at least this many messages of a thread, so one with fewer came whole.
PLATFORM_REPLIES = 30


class Given(NamedTuple):
    context: Context
    view: View
    """With the size and the room that are left."""
    is_all: bool
    """Whether it holds just what the question asks for, so that recall would only add noise."""


def given(
    sql: Sql,
    view: View,
    recalls: bool,
    nearby: Sequence[Message],
    about: StoredMessage | None,
    links: Sequence[Link],
) -> Given:
    """Only a type that `recalls` fetches a period, a person's messages or a thread's start."""
    scope, question, room, size = view.scope, view.question, view.room, view.size
    notes = notes_that_fit(sql, scope, min(int(room * NOTES_SHARE), NOTES_TOKENS))
    own = _quote([about] if about else [], min(int(room * ABOUT_SHARE), ABOUT_TOKENS))
    around = _quote(filter(scope.allows, nearby), int(room * NEARBY_SHARE))
    room -= total_cost([*notes, *around]) + total_cost(own)

    targets, quotes, successors = _linked(
        sql, view, links, min(int(room * LINKED_SHARE), LINKED_TOKENS)
    )
    room -= _citable_cost(quotes) + POINTER_TOKENS * len(targets)

    asked = Requested()
    if recalls and not links and room > COVERAGE_TOKENS:
        asked = requested(sql, scope, question, min(size, room - COVERAGE_TOKENS), view.zone)
    if asked.is_thread and not all(message.key for message in nearby):
        asked = _unstored_thread(len(around))
    spent = _citable_cost(asked.quotes)
    if recalls and not asked.is_all:
        opening = _thread_opening(sql, view)
        kept = _quote(
            opening[:OPENING_REPLIES], int(min(size - spent, room - spent) * OPENING_SHARE)
        )
        around += [quote for quote in kept if quote.message not in nearby]
        successors |= successors_in(opening)
        spent += total_cost(kept)
    room -= spent + COVERAGE_TOKENS * bool(asked.coverage)

    context = Context(
        recalled=[*quotes, *asked.quotes],
        notes=notes,
        nearby=around,
        about=next(iter(own), None),
        scope=scope,
        zone=view.zone,
        linked=targets,
        successors=successors | asked.successors,
        coverage=asked.coverage,
        shortfall=asked.shortfall or _if_nothing_is_stored(view),
    )
    held = [*notes, *around, *context.recalled]
    view = replace(view, size=size - spent, room=max(room, 0), given=held)
    return Given(context, view, asked.is_all)


def _quote(messages: Iterable[Message], tokens: int, *, citable: bool = False) -> list[Quote]:
    """As many as fit."""
    budget = Budget(tokens, citable=citable)
    quotes = (fitted(message, tokens * 3 // 4) for message in messages)
    return [quote for quote in quotes if quote.text and budget.take(quote)]


def _citable_cost(quotes: Sequence[Quote]) -> int:
    return total_cost(quotes) + MARKER_TOKENS * len(quotes)


def _linked(
    sql: Sql, view: View, links: Sequence[Link], tokens: int
) -> tuple[set[MessageKey], list[Quote], dict[MessageKey, MessageKey]]:
    """The linked messages, those with their surroundings, and which of these follows which."""
    found = (
        scoped.linked(sql, view.scope, link) for link in list(dict.fromkeys(links))[:MOST_LINKS]
    )
    targets = {message.key: message for message in found if message}
    wanted = dict(targets)
    successors: dict[MessageKey, MessageKey] = {}
    for target in targets.values():
        run = scoped.around(sql, view.scope, target, BEFORE_A_LINK, AFTER_A_LINK).messages
        earlier = (it for it in run if it.position < view.question.position)
        wanted |= {it.key: it for it in sorted(earlier, key=lambda it: abs(it.time - target.time))}
        if not target.thread:
            successors |= successors_in(run)
    quotes = _quote(wanted.values(), tokens - POINTER_TOKENS * len(targets), citable=True)
    return set(targets), quotes, successors


def _unstored_thread(held: int) -> Requested:
    """The platform gave its root and its latest replies, and not how many there are."""
    if held < PLATFORM_REPLIES:
        return Requested()
    return Requested(
        coverage="You have the thread's root and latest replies. Any in between are missing.",
        shortfall=f"This thread is not stored, so I read only {held} messages of it.",
    )


def _thread_opening(sql: Sql, view: View) -> list[StoredMessage]:
    """One more than is kept, which tells whether any were skipped after them."""
    question = view.question
    if question.thread in (None, question.id):
        return []
    first = log.following(sql, view.conversation, START, OPENING_REPLIES + 1, question.thread)
    earlier = (it for it in first if it.position < question.position and it.id != question.thread)
    return list(filter(view.scope.allows, earlier))


def _if_nothing_is_stored(view: View) -> str | None:
    stored = sum(
        conversation.size for conversation in (view.conversation, *view.scope.others.values())
    )
    is_empty = stored <= (1 if view.question.key else 0)
    return NOT_LISTENING if is_empty and not hears_all(view.conversation) else None
