"""The memory manager: what a conversation remembers for a question."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, tzinfo

from memory.context import Context
from memory.prompts.given import given
from memory.prompts.view import View
from memory.recall import Recall
from memory.scope import Scope
from memory.search.scoped import Link
from memory.types import RECALLING, choose, find_type
from memory.types.base import Choice, MemoryType
from storage.conversations import Conversation
from storage.database import Database
from storage.messages.message import Message, StoredMessage

# Of a type's size, the last turns that go with a question that only asks for some messages.
RECENT_SHARE = 0.1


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
        links: Sequence[Link] = (),
    ) -> Context:
        """Fill at most `room` tokens.

        `nearby` is in order of importance. `about` is the asker's note about themselves, and
        `links` are the question's links to messages.
        """
        choice = choice or self.choice(scope.home)
        view = View(self._database, self._recall, scope, question, choice.size, room, zone=zone)
        first, view, is_all = await self._database.quick_read(
            given, view, choice.type in RECALLING, nearby, about, links
        )
        if is_all:
            tokens = min(view.tokens, int(choice.size * RECENT_SHARE))
            held = {quote.message.key for quote in first.recalled}
            turns = await view.newest(tokens, longest=tokens // 2)
            own = Context(recent=[quote for quote in turns if quote.message.key not in held])
        else:
            own = await choice.type.gather(view)
        if not scope.reads_history:
            own = Context(recalled=[it for it in own.recalled if scope.allows(it.message)])
        return _joined(first, own)


def _joined(first: Context, own: Context) -> Context:
    """A message that both hold is shown once: as a turn, unless the question links to it."""
    joined = replace(
        first, recent=own.recent, recalled=own.recalled, summary=own.summary, facts=own.facts
    )
    if not (first.recalled or first.nearby):
        return joined
    recent = [quote for quote in own.recent if quote.message.key not in first.linked]
    held = {quote.message.key for quote in recent}
    recalled = [quote for quote in first.recalled if quote.message.key not in held]
    held.update(quote.message.key for quote in recalled)
    nearby = [quote for quote in first.nearby if quote.message.key not in held]
    return replace(joined, recent=recent, recalled=[*recalled, *own.recalled], nearby=nearby)
