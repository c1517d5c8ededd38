"""Fetches the messages that a question asks for outright, and says how many of them fit."""

import calendar
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import time, tzinfo
from itertools import chain, pairwise

from memory.context import Quote
from memory.periods import guessed_date
from memory.prompts.situation import NOT_LISTENING, hears_all, is_direct
from memory.prompts.timeline import Markers, Timeline
from memory.recall.words import fold
from memory.scope import Scope
from memory.search import scoped
from memory.search.counting import counts_in_words
from memory.search.filters import NO_SUCH_CHANNEL, channels_named
from memory.search.request import MessageRequest, read_request
from memory.tokens import count_tokens
from memory.transcript import MARKER_TOKENS, Budget, cost, fitted, total_cost
from storage import clock, people
from storage.database import Sql
from storage.messages.matching import Criteria
from storage.messages.message import Message, MessageKey, StoredMessage

# No line costs less, so this bounds how many messages are read.
CHEAPEST_LINE = 9
# A question with a topic gets its period whole if that leaves the rest for recall.
TOPIC_SHARE = 0.6
# With more words than this beside a name, recall does better than all that the person wrote.
MOST_OTHER_WORDS = 1
# When not all fit, no one message may take more than this.
LONGEST_SHARE = 1 / 10
THREAD_START_SHARE = 1 / 3
THREAD_START = 40
# In more channels than this, counting is left to the model's own search.
MOST_TALLIED = 20
LONGEST_EXAMPLE = 40
# After this long a silence, a date with no year means the year in which there was talk.
ARCHIVED = 180 * clock.DAY

# The most that the sentence for the model costs.
COVERAGE_TOKENS = 80


@dataclass(frozen=True, slots=True)
class Requested:
    quotes: Sequence[Quote] = ()
    is_all: bool = False
    """Whether the question wants nothing else."""
    is_thread: bool = False
    successors: dict[MessageKey, MessageKey] = field(default_factory=dict)
    coverage: str | None = None
    """For the model: how much of what was asked for it has."""
    shortfall: str | None = None
    """For the asker."""


def requested(sql: Sql, scope: Scope, question: Message, tokens: int, zone: tzinfo) -> Requested:
    found = _requested(sql, scope, question, tokens, zone)
    if found.is_all and (guess := guessed_date(fold(question.text), question.time, zone)):
        written, day = guess
        other = f"{day.month} {calendar.month_name[day.day]}"
        if written.count("/") > 1:
            other += f" {day.year}"
        remark = f'I took {written} to be {day.day} {day:%B}. For the other day, write "{other}".'
        return replace(found, shortfall=f"{remark} {found.shortfall or ''}".strip())
    return found


def _requested(sql: Sql, scope: Scope, question: Message, tokens: int, zone: tzinfo) -> Requested:
    def read(latest: int) -> MessageRequest | None:
        return read_request(question, latest, zone, lambda name: name.casefold() in names)

    names = {conversation.name.casefold() for conversation in scope.conversations}
    request = read(question.time)
    if request is None:
        return Requested()
    found = _fetch(sql, scope, question, request, tokens, zone)
    if request.period and not found.quotes:
        before = Criteria(end=request.period.start)
        for latest in scoped.page(sql, scope, before, 1, newest=True).messages:
            again = read(latest.time)
            if again and again != request and question.time - latest.time > ARCHIVED:
                return _fetch(sql, scope, question, again, tokens, zone)
    return found


def _fetch(
    sql: Sql, scope: Scope, question: Message, request: MessageRequest, tokens: int, zone: tzinfo
) -> Requested:
    authors, other_words = _authors(sql, scope, question, request)
    criteria = _criteria(scope, question, request, authors)
    if not criteria.conversations:
        return Requested(coverage=NO_SUCH_CHANNEL if request.channels and request.is_all else None)
    if other_words or not request.is_all:
        if request.is_all and not authors:
            # The word before "links" was no name, as in "can you open links?".
            request = replace(request, has=frozenset())
        if other_words > MOST_OTHER_WORDS and not request.has:
            authors = []
        request = replace(request, is_all=False)
        return _beside_a_topic(sql, scope, question, request, authors, tokens, zone)
    if request.tallies and len(criteria.conversations) <= MOST_TALLIED:
        return _tallied(sql, scope, request, criteria, tokens, zone)
    if request.tallies and not request.is_narrowed:
        return Requested()
    most = tokens // CHEAPEST_LINE
    page = scoped.page(sql, scope, criteria, min(request.count or most, most), newest=True)
    latest, start = page.messages, list[StoredMessage]()
    total = len(latest)
    if page.more and total != request.count:
        total = scoped.count(sql, scope, criteria).by_author.total()
        total = min(total, request.count or total)
    if criteria.thread and not (authors or request.has or request.count or request.period):
        root = scoped.page(sql, scope, Criteria([scope.home.key], ids=[criteria.thread]), 1)
        start = root.messages + scoped.page(sql, scope, criteria, THREAD_START).messages
        latest, total = root.messages * (not page.more) + latest, total + len(root.messages)
    elif scope.home.parent and not request.is_narrowed:
        # A private thread is a conversation of its own.
        request = replace(request, thread=True)
        start = scoped.page(sql, scope, criteria, THREAD_START).messages
    quotes = _select(scope, start, latest, tokens, zone, request) if latest else []
    is_run = not (authors or request.has)
    return Requested(
        quotes,
        is_all=bool(quotes),
        is_thread=request.thread,
        successors=successors_in(start) | successors_in(latest) if is_run else {},
        coverage=_coverage(quotes, total, request, zone),
        shortfall=_shortfall(scope, request, criteria, latest, len(quotes), total, zone),
    )


def successors_in(run: Sequence[StoredMessage]) -> dict[MessageKey, MessageKey]:
    """For messages that are in time order, with none missing between them."""
    by_channel = sorted(run, key=lambda message: message.conversation)
    return {a.key: b.key for a, b in pairwise(by_channel) if a.conversation == b.conversation}


def _authors(
    sql: Sql, scope: Scope, question: Message, request: MessageRequest
) -> tuple[list[str], int]:
    """Those that the request names, and how many of its words name nobody."""
    ids = [question.author_id] * request.by_asker
    if len(request.names) > 1 and (
        whole := people.authors_named(sql, scope.conversations, " ".join(request.names))
    ):
        return [*ids, *whole], 0
    named = [people.authors_named(sql, scope.conversations, name) for name in request.names]
    return [*ids, *chain.from_iterable(named)], named.count({})


def _criteria(
    scope: Scope, question: Message, request: MessageRequest, authors: list[str]
) -> Criteria:
    """A period alone means this channel. A person's messages, or links, may be anywhere."""
    is_wide = (
        request.everywhere or authors or request.has or (is_direct(scope.home) and request.is_all)
    )
    if request.channels:
        chosen = [it for name in request.channels for it in channels_named(scope, name)]
    elif request.here or request.thread or not is_wide or (request.count and not authors):
        chosen = [scope.home] * scope.reads_history
    else:
        chosen = scope.conversations
    start, end = request.period or (-clock.FOREVER, clock.FOREVER)
    return Criteria(
        [conversation.key for conversation in chosen],
        start,
        min(end, question.time),
        authors or None,
        request.has,
        question.thread if request.thread else None,
    )


def _beside_a_topic(
    sql: Sql,
    scope: Scope,
    question: Message,
    request: MessageRequest,
    authors: list[str],
    tokens: int,
    zone: tzinfo,
) -> Requested:
    """All that the request names if that leaves room for recall, or else all by its authors."""
    if not (request.period or request.has or request.thread or request.count):
        return Requested()
    tokens = int(tokens * TOPIC_SHARE)
    most = min(request.count or tokens, tokens // CHEAPEST_LINE)
    attempts = [authors] if request.has or request.count or not authors else [[], authors]
    for by in attempts:
        page = scoped.page(sql, scope, _criteria(scope, question, request, by), most, newest=True)
        quotes = [Quote(message, message.content) for message in page.messages]
        if (page.more and most != request.count) or not all(
            map(Budget(tokens, citable=True).take, quotes)
        ):
            continue
        if not (by or request.has):
            return Requested(quotes, successors=successors_in(page.messages))
        if quotes:
            which = _described(request, by, zone)
            return Requested(quotes, coverage=f"The older messages include all {which}.")
    return Requested(coverage=f"You may have only some of {_described(request, [], zone)}.")


def _described(request: MessageRequest, authors: Sequence[str], zone: tzinfo) -> str:
    words = [f"the last {request.count} messages" if request.count else "the stored messages"]
    words += [f"with a {kind}" for kind in sorted(request.has)]
    words += ["by those named"] * bool(authors) + ["in this thread"] * request.thread
    return " ".join(words) + _dates(request, zone)


def _tallied(
    sql: Sql, scope: Scope, request: MessageRequest, criteria: Criteria, tokens: int, zone: tzinfo
) -> Requested:
    counts = scoped.count(sql, scope, criteria)
    # A message from each channel marks the reply as having drawn on that channel.
    each = (replace(criteria, conversations=[key]) for key in counts.by_conversation)
    latest = [it for one in each for it in scoped.page(sql, scope, one, 1, newest=True).messages]
    quotes = _take(latest, Budget(tokens, citable=True), LONGEST_EXAMPLE, request)
    if len(quotes) < len(latest):
        return Requested()
    total, dates = counts.by_author.total(), _dates(request, zone)
    coverage = f"Stored messages of the kind asked about{dates}: {total:,}."
    wordings = (
        f"{coverage} By author: {counts_in_words(scope, counts, most)}" for most in (12, 8, 5, 3, 1)
    )
    if total:
        coverage = next((it for it in wordings if count_tokens(it) <= COVERAGE_TOKENS), coverage)
    shortfall = NOT_LISTENING if _lacks_listening(scope, criteria, latest) else None
    return Requested(quotes, is_all=True, coverage=coverage, shortfall=shortfall)


def _select(
    scope: Scope,
    start: Sequence[StoredMessage],
    latest: Sequence[StoredMessage],
    tokens: int,
    zone: tzinfo,
    request: MessageRequest,
) -> list[Quote]:
    """All of them whole if they fit. If not, some of the start, and then the latest."""
    quotes = [Quote(message, message.content) for message in reversed(latest)]
    lacks_start = bool(start) and start[0].key != latest[0].key
    if lacks_start or not all(map(Budget(tokens, citable=True).take, quotes)):
        longest = max(int(tokens * LONGEST_SHARE), _longest_for_all(quotes, tokens))
        budget = Budget(int(tokens * THREAD_START_SHARE), citable=True)
        quotes = _take(start, budget, longest, request)
        budget.left += tokens - int(tokens * THREAD_START_SHARE)
        held = {quote.message.key for quote in quotes}
        quotes += _take([it for it in latest[::-1] if it.key not in held], budget, longest, request)
    # A budget does not count the names of channels, which may change on every line.
    while scope.others and _printed(scope, quotes, zone) > tokens:
        del quotes[len(quotes) * 9 // 10 :]
    return quotes


def _longest_for_all(quotes: Sequence[Quote], tokens: int) -> int:
    """The cost to which the longest lines must be cut for all of them to fit."""
    costs = list(map(cost, quotes))
    left = tokens - (total_cost(quotes) - sum(costs)) - MARKER_TOKENS * len(quotes)
    return bisect_right(range(tokens), left, key=lambda cap: sum(min(it, cap) for it in costs)) - 1


def _take(
    messages: Sequence[StoredMessage], budget: Budget, longest: int, request: MessageRequest
) -> list[Quote]:
    quotes = []
    for message in messages:
        quote = fitted(message, longest)
        if "link" in request.has and quote.text != message.content:
            # The link may come at the very end.
            links = " … ".join(word for word in message.text.split() if "://" in word)
            only_links = replace(message, text=f"… {links} …", attached="")
            quote = Quote(message, fitted(only_links, longest).text)
        if not quote.text or not budget.take(quote):
            break
        quotes.append(quote)
    return quotes


def _printed(scope: Scope, quotes: Sequence[Quote], zone: tzinfo) -> int:
    return count_tokens("\n".join(Timeline(scope, zone).lines(quotes, Markers().marked)))


def _coverage(quotes: Sequence[Quote], total: int, request: MessageRequest, zone: tzinfo) -> str:
    held, asked = len(quotes), f"asked for{_dates(request, zone)}"
    if any(quote.text != quote.message.content for quote in quotes):
        asked += ", some cut short"
    if not total:
        return f"No stored message is among those {asked}."
    if held == total:
        return f"The older messages include all {total:,} stored messages {asked}."
    part = "the first and latest" if request.thread else "the latest"
    return f"You have only {part} {held:,} of the {total:,} stored messages {asked}."


def _shortfall(
    scope: Scope,
    request: MessageRequest,
    criteria: Criteria,
    latest: Sequence[StoredMessage],
    held: int,
    total: int,
    zone: tzinfo,
) -> str | None:
    is_home = criteria.conversations == [scope.home.key]
    since = (request.period.start or None) if request.period else None
    if since is None and request.count and latest and len(latest) == total:
        since = latest[0].time
    catchup = ""
    if since is not None:
        which = "" if is_home or request.channels else "all "
        where = " in that channel" if request.channels and not is_home else ""
        catchup = f" `/catchup {which}{_typed(since, zone)}`{where} covers everything since then."
    elif not (request.is_narrowed or request.thread):
        catchup = " `/catchup`, with a time such as `7d`, covers more."
    if _lacks_listening(scope, criteria, latest):
        return NOT_LISTENING + catchup
    if held == total:
        return None
    if request.thread:
        return f"I read only {held:,} of this thread's {total:,} messages: its start and its end."
    if criteria.authors or criteria.has:
        catchup = " `/memory search` lists more, with `from:`, `has:` and `before:`."
    return f"I read only the latest {held:,} of those {total:,} messages.{catchup}"


def _lacks_listening(scope: Scope, criteria: Criteria, found: Sequence[StoredMessage]) -> bool:
    """Whether the request is for a channel of which only what was said to the bot is stored."""
    if criteria.conversations != [scope.home.key] or criteria.thread or hears_all(scope.home):
        return False
    return all(message.addressed for message in found)


def _dates(request: MessageRequest, zone: tzinfo) -> str:
    if not request.period:
        return ""
    start, end = request.period
    return f" ({f'from {_typed(start, zone)} ' if start else ''}until {_typed(end, zone)})"


def _typed(moment: int, zone: tzinfo) -> str:
    local = clock.to_datetime(moment).astimezone(zone)
    return f"{local:%Y-%m-%d}" if local.time() == time() else f"{local:%Y-%m-%dT%H:%M}"
