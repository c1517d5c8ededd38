"""The one way that commands, tools and the command line get stored messages.

Every method takes a scope, and gives or counts nothing that the scope does not allow.
"""

from collections import Counter
from collections.abc import AsyncGenerator, Collection, Iterable
from dataclasses import dataclass, field, replace
from datetime import UTC, tzinfo
from typing import Literal

from memory.periods import Period
from memory.recall import Hit, Query, Recall
from memory.recall.words import content_words
from memory.scope import Scope
from memory.search import filters, scoped
from memory.search.errors import SearchError
from memory.search.filters import LONGEST_QUERY, Search
from memory.search.scoped import Link, MessagePage
from storage import clock
from storage.conversations import Conversation
from storage.database import Database
from storage.messages import log, matching, reports
from storage.messages.matching import Criteria
from storage.messages.message import END, START, MessageKey, StoredMessage

PAGE = 2_000
# With `has:`, words are looked for among this many of the newest messages that have it.
MOST_CANDIDATES = 50_000


@dataclass(frozen=True, slots=True)
class Results:
    hits: list[Hit]
    """The best first, or with no words the newest first."""
    words: str
    """The search without its filters."""
    by_author: Counter[str] | None = None
    """With filters, how many messages meet them, whatever their words, by the author's label."""
    more: bool = False
    """Whether a listing by filters alone stopped at its limit."""
    by_conversation: Counter[int] = field(default_factory=Counter)
    """For such a listing, the same count by the conversation's key."""

    def with_words(self, scope: Scope) -> list[Hit]:
        """Recall also brings neighbours and near meanings, which should not pass for matches."""
        wanted = content_words(self.words)

        def searched(hit: Hit) -> str:
            return f"{scope[hit.message.conversation].name} {hit.message.label} {hit.excerpt}"

        return [hit for hit in self.hits if wanted & content_words(searched(hit))]


class MessageReader:
    def __init__(self, database: Database, recall: Recall) -> None:
        self._read = database.read
        self._recall = recall

    async def find(
        self,
        scope: Scope,
        text: str,
        limit: int,
        asker_id: str | None = None,
        zone: tzinfo = UTC,
        exclude: Collection[MessageKey] = (),
    ) -> Results:
        """Run a search as it was typed, with its filters. Raises `SearchError`."""
        if len(text) > LONGEST_QUERY:
            raise SearchError(f"That search is over {LONGEST_QUERY:,} characters. Use a few words.")
        # PostgreSQL refuses a NUL, and both engines half of a surrogate pair.
        text = text.replace("\0", " ").encode(errors="replace").decode()
        now, search = clock.now(), Search(text, None)
        if filters.has_filters(text):
            search = await self._read(filters.parse_search, scope, text, asker_id, now, zone)
        words, criteria = search
        query = Query(words, asker_id, now, exclude=exclude, zone=zone)
        if criteria is None:
            return Results(await self.search(scope, query, limit), words)
        by_author, by_conversation = await self._read(scoped.count, scope, criteria)
        if not by_author:
            return Results([], words, by_author)
        if words:
            return Results(await self._among(scope, query, criteria, limit), words, by_author)
        page = await self._read(scoped.page, scope, criteria, limit, True, exclude)
        hits = [Hit(message, message.content, 0) for message in reversed(page.messages)]
        return Results(hits, words, by_author, page.more, by_conversation)

    async def _among(self, scope: Scope, query: Query, criteria: Criteria, limit: int) -> list[Hit]:
        criteria = scoped.within(scope, criteria)
        query = replace(query, authors=criteria.authors)
        if (criteria.start, criteria.end) != (START[0], END[0]):
            query = replace(query, period=Period(max(criteria.start, 0), criteria.end))
        if criteria.has:
            keys = await self._read(matching.newest_keys, criteria, MOST_CANDIDATES)
            query = replace(query, among=set(keys))
        chosen = set(criteria.conversations or ())
        narrow = replace(
            scope,
            others={key: it for key, it in scope.others.items() if key in chosen},
            reads_history=scope.home.key in chosen,
        )
        return await self.search(narrow, query, limit)

    async def search(self, scope: Scope, query: Query, limit: int) -> list[Hit]:
        """By words alone: nothing in them is read as a filter."""
        hits = await self._recall.search(scope, query, limit)
        return [hit for hit in hits if scope.allows(hit.message)]

    def channel(self, scope: Scope, name: str) -> Conversation:
        """By its name, with or without `#`, or its ID. Raises `SearchError`."""
        match filters.channels_named(scope, name):
            case [conversation]:
                return conversation
            case []:
                raise SearchError(f"{filters.NO_SUCH_CHANNEL} Check the name, or leave it out.")
            case several:
                ids = ", ".join(conversation.id for conversation in several[:5])
                raise SearchError(f"Several channels have that name. Give one of these: {ids}.")

    async def period(
        self,
        scope: Scope,
        limit: int,
        *,
        channel: Conversation | None = None,
        start: int = START[0],
        end: int = END[0],
        newest: bool = False,
        exclude: Collection[MessageKey] = (),
    ) -> MessagePage:
        """The first from `start` to just before `end`, or the `newest`, of one channel or all."""
        criteria = Criteria([channel.key] if channel else None, start, end)
        return await self._read(scoped.page, scope, criteria, limit, newest, exclude)

    async def around(
        self, scope: Scope, message: StoredMessage, before: int, after: int
    ) -> MessagePage:
        """A message and those next to it, in its thread if it starts one or is in one."""
        return await self._read(scoped.around, scope, message, before, after)

    async def neighbours(
        self, scope: Scope, messages: Iterable[StoredMessage], before: int = 1, after: int = 1
    ) -> list[StoredMessage]:
        """The messages with those next to each, oldest first and none twice."""
        return await self._read(scoped.neighbours, scope, list(messages), before, after)

    async def by_link(self, scope: Scope, link: Link) -> StoredMessage | None:
        """`link` is one of `adapters.links.linked_messages`."""
        return await self._read(scoped.linked, scope, link)

    async def by_ids(self, scope: Scope, ids: list[str]) -> list[StoredMessage]:
        """Those of the home conversation."""
        return list(filter(scope.allows, await self._read(log.by_ids, scope.home, ids)))

    async def latest(self, scope: Scope, limit: int, before: int = END[0]) -> list[StoredMessage]:
        """Those of the home conversation from before that time, newest first."""
        page = await self.period(scope, limit, channel=scope.home, end=before, newest=True)
        return page.messages[::-1]

    async def since(self, scope: Scope, time: int, limit: int) -> list[StoredMessage]:
        """The latest of the home conversation, oldest first."""
        page = await self.period(scope, limit, channel=scope.home, start=time, newest=True)
        return page.messages

    async def last_spoke(self, scope: Scope, author_id: str) -> int | None:
        if not scope.reads_history:
            return None
        return await self._read(log.last_spoke, scope.home, author_id)

    async def last_answer(
        self, scope: Scope
    ) -> tuple[reports.Report, reports.Messages] | Literal["hidden"] | None:
        """The home conversation's, with the messages that it names. None if it has none.

        It is hidden if its prompt held a conversation that the scope does not allow.
        """
        if (last := await self._read(reports.last, scope.home)) is None:
            return None
        report, messages = last
        if not (scope.reads_history and scope.others.keys() >= set(report.drew_on)):
            return "hidden"
        return report, {key: it for key, it in messages.items() if scope.allows(it)}

    async def pages(self, scope: Scope) -> AsyncGenerator[list[StoredMessage]]:
        """All of the home conversation, oldest first."""
        position = START
        while page := await self._read(log.following, scope.home, position, PAGE):
            position = page[-1].position
            if allowed := list(filter(scope.allows, page)):
                yield allowed
