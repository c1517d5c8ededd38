"""One conversation's memory, as a memory type sees it for one question."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, tzinfo

from memory.context import Quote
from memory.prompts import recent
from memory.recall import Query, Recall
from memory.scope import Scope
from storage.conversations import Conversation
from storage.database import Database
from storage.messages.message import START, Message, Position

TURNS_THAT_A_FOLLOW_UP_LEANS_ON = 6
# Reading more than this would hold up other replies.
MANY_TOKENS = 40_000


@dataclass(frozen=True, slots=True)
class View:
    database: Database
    recall: Recall
    scope: Scope
    question: Message
    size: int
    """The type's SIZE, in its own unit."""
    room: int
    """The tokens that the model's window leaves for memory."""
    given: Sequence[Quote] = ()
    """What goes with every type, and so need not be found again."""
    zone: tzinfo = UTC

    @property
    def conversation(self) -> Conversation:
        return self.scope.home

    @property
    def tokens(self) -> int:
        """The budget of a type whose SIZE is in tokens."""
        return min(self.size, self.room)

    async def newest(
        self, tokens: int, *, longest: int | None = None, after: Position = START
    ) -> list[Quote]:
        read = self.database.quick_read if tokens < MANY_TOKENS else self.database.read
        return await read(recent.newest_that_fit, self.scope, self.question, tokens, longest, after)

    async def exchanges(self, count: int, tokens: int) -> list[Quote]:
        return await self.database.quick_read(
            recent.last_exchanges, self.scope, self.question, count, tokens
        )

    async def recalled(self, tokens: int, turns: Sequence[Quote]) -> list[Quote]:
        """The older messages that bear on the question, which follows `turns`."""
        whole = [quote for quote in (*turns, *self.given) if quote.text == quote.message.content]
        held = {m.key for m in (self.question, *(quote.message for quote in whole)) if m.key}
        if sum(it.size for it in self.scope.conversations) <= len(held):
            return []
        query = Query(
            text=self.question.text,
            asker_id=self.question.author_id,
            now=self.question.time,
            thread=self.question.thread,
            earlier=[quote.text for quote in turns[-TURNS_THAT_A_FOLLOW_UP_LEANS_ON:]],
            exclude=held,
            zone=self.zone,
        )
        return await self.recall.fill(self.scope, query, tokens)
