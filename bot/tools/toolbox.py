"""Runs tool calls. Whatever their arguments say, they get no more than the scope allows."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import tzinfo
from functools import partial

from adapters.links import linked_messages
from bot.output.wording import counted, url_of
from bot.tools.definitions import READ, SEARCH, ReadArguments, SearchArguments, checked
from memory.context import Quote
from memory.model import ToolCall
from memory.periods import Period, parse_period
from memory.prompts.timeline import Markers, Timeline
from memory.recall import Hit
from memory.recall.words import fold
from memory.scope import Scope
from memory.search.counting import counts_in_words
from memory.search.errors import SearchError
from memory.search.reader import MessageReader, Results
from memory.search.requested import successors_in
from memory.search.scoped import MessageCounts, MessagePage
from memory.tokens import clip
from memory.transcript import Budget, block, fitted
from storage import clock
from storage.messages.message import END, START, Message, MessageKey, StoredMessage

MATCHES = 12
LISTED = 100
MOST_MESSAGES = 300
# When no message has the words, a few near meanings may still suggest better ones.
CLOSEST = 4
MOST_COUNTS = 20
MOST_MARKERS = 20
# In tokens.
LONGEST_MESSAGE = 400
LONGEST_NEIGHBOUR = 80
CHANNEL_HEADING = 3
NOTE = 200

_MARKER = re.compile(r"\[?m?(\d{1,9})\]?", re.IGNORECASE)


@dataclass(slots=True)
class Toolbox:
    reader: MessageReader
    scope: Scope
    zone: tzinfo
    markers: Markers
    asker_id: str | None = None
    held: set[MessageKey] = field(default_factory=set)
    """What the model has whole already, and is not given again."""
    ignored: Collection[MessageKey] = ()
    """The question itself, which would match its own words best."""
    with_links: bool = False
    """For a reader that cannot have markers turned into links."""
    found: list[Quote] = field(default_factory=list)
    tallied: set[int] = field(default_factory=set)
    """The keys of the conversations that a count has told of, with or without their words."""
    searches: list[str] = field(default_factory=list)
    """Each call that was run, in words."""
    has_listed: bool = False
    """Whether it gave a run of messages, as a search for words does not."""

    async def run(self, call: ToolCall, tokens: int) -> str:
        """The result, in about `tokens` at most. Raises `SearchError`."""
        budget = Budget(tokens - NOTE, citable=True)
        match call.name:
            case SEARCH.name:
                return await self._search(checked(SearchArguments, call.arguments), budget)
            case READ.name:
                return await self._read(checked(ReadArguments, call.arguments), budget)
        raise SearchError(f"The tools are {SEARCH.name} and {READ.name}.")

    async def _search(self, arguments: SearchArguments, budget: Budget) -> str:
        limit = min(arguments.limit or LISTED, MOST_MESSAGES)
        # More are ranked than it will get, to tell whether any remain and which it has already.
        results = await self.reader.find(
            *(self.scope, arguments.query, max(limit, LISTED) + min(len(self.held), LISTED) + 1),
            *(self.asker_id, self.zone, self.ignored),
        )
        self.searches.append(f"searched for: {arguments.query}")
        if results.by_author is None and not results.words:
            raise SearchError("Give some words or a filter. `after:1970-01-01` matches everything.")
        if results.by_author is not None and not (results.by_author and results.hits):
            return "Nothing matches."
        if results.words:
            return await self._best(results, min(arguments.limit or MATCHES, limit), budget)
        return self._newest(results, limit, budget)

    async def _best(self, results: Results, limit: int, budget: Budget) -> str:
        matches = results.with_words(self.scope)
        if not matches:
            return await self._no_match(results, budget)
        # Where the model has the best already, the rest are weak, and a few of them are enough.
        wanted = max(len(self._fresh(matches[:limit])), limit // 2, 1)
        fresh = self._fresh(matches)
        best = self._fitting(map(_excerpt, fresh[:wanted]), budget)
        around = await self.reader.neighbours(self.scope, [it.message for it in fresh[: len(best)]])
        skipped = self.held | {quote.message.key for quote in best}
        others = (fitted(it, LONGEST_NEIGHBOUR) for it in around if it.key not in skipped)
        lines = self._result([*best, *self._fitting(others, budget)], "")
        given = matches[: matches.index(fresh[len(best)])] if len(fresh) > len(best) else matches
        rest = "Weaker matches remain." if len(given) < len(matches) else "There are no more."
        note = f"Best matches first: {self._markers_of(given)}. Other lines are context. {rest}"
        return f"{lines}\n{note}".strip()

    async def _no_match(self, results: Results, budget: Budget) -> str:
        """A few messages show the chat's language, of which the model may have seen nothing."""
        samples = list(map(_excerpt, self._fresh(results.hits)[:CLOSEST]))
        if not results.hits:
            page = await self.reader.period(self.scope, LISTED, newest=True, exclude=self.held)
            # People may speak to the bot in another language than to each other.
            overheard = sorted(page.messages, key=lambda message: not message.addressed)
            samples = [fitted(message, LONGEST_NEIGHBOUR) for message in overheard[-CLOSEST:]]
        note = "No message has those words. Try others, in the language that the chat is in."
        return self._result(self._fitting(samples, budget), note)

    def _newest(self, results: Results, limit: int, budget: Budget) -> str:
        fresh = self._fresh(results.hits)
        quotes = self._fitting(map(_excerpt, fresh[:limit]), budget)
        self.has_listed |= bool(quotes)
        counts = MessageCounts(results.by_author or Counter(), results.by_conversation)
        self.tallied.update(counts.by_conversation)
        total = counted(counts.by_author.total(), "message")
        notes = [f"The filters match {total}: {counts_in_words(self.scope, counts, MOST_COUNTS)}"]
        if had := [hit for hit in results.hits if hit.message.key in self.held]:
            notes.append(f"Not repeated here: {self._markers_of(had)}.")
        if len(quotes) < len(fresh):
            notes.append(
                f"For the rest, add before:{self._iso(fresh[len(quotes)].message.time + 1)}"
            )
        elif results.more:
            notes.append(f"For the rest, add before:{self._iso(results.hits[-1].message.time)}")
        else:
            notes.append("You now have them all.")
        return self._result(quotes, " ".join(notes))

    def _fresh(self, hits: Sequence[Hit]) -> list[Hit]:
        return [hit for hit in hits if hit.message.key not in self.held]

    def _markers_of(self, hits: Sequence[Hit]) -> str:
        numbers = {message.key: number for number, message in self.markers.citable.items()}
        marked = [f"m{numbers[hit.message.key]}" for hit in hits if hit.message.key in numbers]
        shown = marked[:MOST_MARKERS]
        if others := len(hits) - len(shown):
            shown.append(f"and {others} more above" if shown else f"{others} that you have above")
        return " ".join(shown)

    async def _read(self, arguments: ReadArguments, budget: Budget) -> str:
        limit = min(arguments.limit or LISTED, MOST_MESSAGES)
        if arguments.around:
            result = await self._around(await self._message(arguments.around), limit, budget)
        else:
            result = await self._period(arguments, limit, budget)
        given = arguments.model_dump(exclude_defaults=True)
        self.searches.append(f"read: {', '.join(f'{k} {v}' for k, v in given.items()) or 'latest'}")
        return result

    async def _period(self, arguments: ReadArguments, limit: int, budget: Budget) -> str:
        channel = self.reader.channel(self.scope, arguments.channel) if arguments.channel else None
        after, before = self._time(arguments.after), self._time(arguments.before)
        start = after.start if after else START[0]
        # From a day to the same day can only mean all of that day.
        end = (before.end if before.start == start else before.start) if before else END[0]
        if end < start:
            raise SearchError("`after` is the start, so it must be earlier than `before`.")
        read = partial(self.reader.period, self.scope, channel=channel, start=start, end=end)
        page = await read(limit, newest=not after, exclude=self.held)
        ordered = page.messages if after else page.messages[::-1]
        quotes = self._fitting(map(_whole, ordered), budget)
        next_time = ordered[len(quotes)].time if len(quotes) < len(ordered) else page.next_time
        self.has_listed |= bool(quotes)
        if not (quotes or page.messages or (await read(1, exclude=self.ignored)).messages):
            note = "No message is stored for that period."
        elif next_time is None:
            note = "You now have all of that period."
        elif after:
            note = f"More follows. Call again with after={self._iso(next_time)}"
        else:
            note = f"More came earlier. Call again with before={self._iso(next_time + 1)}"
        return self._result(quotes, note, page if channel and not self.held else None)

    async def _around(self, message: StoredMessage, limit: int, budget: Budget) -> str:
        limit = min(limit, 60)
        page = await self.reader.around(self.scope, message, limit // 4, limit - limit // 4)
        fresh = [it for it in page.messages if it.key not in self.held]
        # The message itself goes first and at length, then what follows it, then what led to it.
        fresh.sort(key=lambda it: (it.position < message.position, abs(it.time - message.time)))
        quotes = self._fitting(
            (fitted(it, budget.left // 2) if it.key == message.key else _whole(it) for it in fresh),
            budget,
        )
        self.has_listed |= bool(quotes)
        if page.more or len(quotes) < len(fresh):
            return self._result(quotes, "For more, read around the first or last of these.", page)
        return self._result(quotes, "" if quotes else "You have all that is around it.", page)

    async def _message(self, reference: str) -> StoredMessage:
        found: Sequence[StoredMessage | None] = ()
        if marker := _MARKER.fullmatch(reference.strip()):
            cited = self.markers.citable.get(int(marker[1]))
            # It is read again, as it may have been erased or left the scope since.
            if cited and self.scope.allows(cited):
                home = self.scope.seen_from(cited.conversation)
                found = await self.reader.by_ids(home, [cited.id])
        elif links := linked_messages(reference):
            found = [await self.reader.by_link(self.scope, links[0])]
        if message := next(iter(found), None):
            return message
        raise SearchError("`around` is no marker or link of a message that can be read from here.")

    def _time(self, text: str) -> Period | None:
        if text and not (period := parse_period(fold(text), clock.now(), self.zone)):
            raise SearchError("Write times as 2026-03-31 or 2026-03-31T14:00.")
        return period if text else None

    def _iso(self, time: int) -> str:
        return clock.to_datetime(time).astimezone(self.zone).replace(tzinfo=None).isoformat()

    def _fitting(self, quotes: Iterable[Quote], budget: Budget) -> list[Quote]:
        """The first that fit. One at least is given, if only in part."""
        taken: list[Quote] = []
        for quote in quotes:
            if not taken and (left := budget.left_for(quote.message)) > LONGEST_NEIGHBOUR:
                quote = quote._replace(text=clip(quote.text, left - LONGEST_NEIGHBOUR // 2))
            if not budget.take(quote):
                break
            budget.left -= CHANNEL_HEADING * bool(self.scope.others)
            taken.append(quote)
        return taken

    def _result(self, quotes: Sequence[Quote], note: str, run: MessagePage | None = None) -> str:
        self.found += quotes
        self.held |= whole_messages(quotes)
        timeline = Timeline(self.scope, self.zone, successors_in(run.messages) if run else None)
        return f"{block('results', timeline.lines(quotes, self._line))}\n{note}".strip()

    def _line(self, quote: Quote) -> str:
        line, message = self.markers.marked(quote), quote.message
        url = self.with_links and url_of(self.scope[message.conversation], message)
        return f"{line}\n  <{url}>" if url else line


def whole_messages(quotes: Iterable[Quote]) -> set[MessageKey]:
    return {key for message, text in quotes if text == message.content and (key := message.key)}


def _whole(message: Message) -> Quote:
    return fitted(message, LONGEST_MESSAGE)


def _excerpt(hit: Hit) -> Quote:
    return Quote(hit.message, clip(hit.excerpt, LONGEST_MESSAGE))
