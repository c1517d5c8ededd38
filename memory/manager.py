"""The memory manager: what a conversation remembers for a question."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, tzinfo

from memory.context import Context, Quote
from memory.recall import Recall
from memory.scope import Scope
from memory.transcript import Budget, fitted
from memory.types import choose, find_type
from memory.types.base import Choice, MemoryType
from memory.view import View
from storage.conversations import Conversation
from storage.database import Database
from storage.messages import log
from storage.messages.message import Message

# Shares of the room in the model's window, taken before the memory type has its turn.
NOTES_SHARE = 0.25
NEARBY_SHARE = 0.4
MOST_NOTES = 200


class MemoryManager:
    def __init__(self, database: Database, recall: Recall, default_type: MemoryType) -> None:
        self._database = database
        self._recall = recall
        self._default_type = default_type

    def choice(self, conversation: Conversation) -> Choice:
        chosen = find_type(conversation.memory_type or "")
        return choose(chosen, conversation.memory_size) if chosen else choose(self._default_type)

    async def gather(
        self,
        scope: Scope,
        question: Message,
        room: int,
        nearby: Sequence[Message] = (),
        choice: Choice | None = None,
        zone: tzinfo = UTC,
    ) -> Context:
        """Fill at most `room` tokens. `nearby` is in order of importance."""
        choice = choice or self.choice(scope.home)
        stored_notes = await self._database.read(log.notes, scope.home, MOST_NOTES)
        notes, notes_cost = _quote(stored_notes, int(room * NOTES_SHARE))
        around, around_cost = _quote(nearby, int(room * NEARBY_SHARE))
        left = room - notes_cost - around_cost
        given = [*notes, *around]
        view = View(self._database, self._recall, scope, question, choice.size, left, given, zone)
        context = await choice.type.gather(view)
        recent_ids = {quote.message.id for quote in context.recent}
        around = [quote for quote in around if quote.message.id not in recent_ids]
        return replace(context, notes=notes, nearby=around)


def _quote(messages: Sequence[Message], tokens: int) -> tuple[list[Quote], int]:
    """As many as fit, and what they cost."""
    budget = Budget(tokens)
    quotes = (fitted(message, tokens * 3 // 4) for message in messages)
    taken = [quote for quote in quotes if quote.text and budget.take(quote)]
    return taken, tokens - budget.left
