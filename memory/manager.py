"""The memory manager: what a conversation remembers for a question."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, tzinfo

from memory.context import Context, Quote
from memory.notes import notes_that_fit
from memory.recall import Recall
from memory.scope import Scope
from memory.transcript import Budget, fitted, total_cost
from memory.types import choose, find_type
from memory.types.base import Choice, MemoryType
from memory.view import View
from storage.conversations import Conversation
from storage.database import Database
from storage.messages.message import Message, StoredMessage

NOTES_TOKENS = 1_000
ABOUT_TOKENS = 400
# Shares of the room in the model's window, taken before the memory type has its turn.
NOTES_SHARE = 0.25
NEARBY_SHARE = 0.4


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
        about: StoredMessage | None = None,
    ) -> Context:
        """Fill at most `room` tokens. `nearby` is in order of importance."""
        choice = choice or self.choice(scope.home)
        for_notes = int(room * NOTES_SHARE)
        notes = await self._database.read(notes_that_fit, scope, min(for_notes, NOTES_TOKENS))
        own = _quote([about] if about else [], min(for_notes // 2, ABOUT_TOKENS))
        around = _quote(list(filter(scope.allows, nearby)), int(room * NEARBY_SHARE))
        given = [*notes, *around]
        left = room - total_cost(given) - total_cost(own)
        view = View(self._database, self._recall, scope, question, choice.size, left, given, zone)
        context = await choice.type.gather(view)
        if not scope.reads_history:
            context = Context(recalled=[it for it in context.recalled if scope.allows(it.message)])
        recent_ids = {quote.message.id for quote in context.recent}
        around = [quote for quote in around if quote.message.id not in recent_ids]
        return replace(
            context, notes=notes, nearby=around, about=next(iter(own), None), scope=scope, zone=zone
        )


def _quote(messages: Sequence[Message], tokens: int) -> list[Quote]:
    """As many as fit."""
    budget = Budget(tokens)
    quotes = (fitted(message, tokens * 3 // 4) for message in messages)
    return [quote for quote in quotes if quote.text and budget.take(quote)]
