"""Gets a digest that tells of nothing erased, within a window that the model accepts."""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from memory.catchup.abridging import stored_summaries
from memory.catchup.lines import Recipient
from memory.catchup.markers import cited_in
from memory.catchup.writing import LARGEST_PART, Answers, DigestWriter, Progress
from memory.erasure.forgetting import Forgetting
from memory.model import (
    SMALLEST_WINDOW,
    BackgroundModel,
    ContextOverflow,
    Erased,
    Intact,
    ModelError,
)
from memory.scope import Scope
from storage import conversations
from storage.conversations import Conversation
from storage.database import Database, Sql
from storage.messages import appending, log
from storage.messages.appending import NewMessage
from storage.messages.message import Message

# Otherwise one person's edits could spend all of another's tokens.
MOST_REWRITES = 3
KEPT_CHANGING = "These messages kept being edited or deleted as I read them. Try again shortly."


class CatchUp(NamedTuple):
    text: str
    """Empty if there was nothing but small talk, or if the model failed."""
    messages: Sequence[Message]
    """Those that have not been erased meanwhile."""
    error: ModelError | None = None

    @property
    def citable(self) -> dict[int, Message]:
        """By the number in its marker."""
        return {number: self.messages[number - 1] for number in cited_in(self.text)}


async def catch_up(
    database: Database,
    forgetting: Forgetting,
    scope: Scope,
    messages: Sequence[Message],
    recipient: Recipient,
    model_for: Callable[[Intact], BackgroundModel],
    progress: Progress | None = None,
    tokens_left: int | None = None,
) -> CatchUp:
    """`messages` are oldest first, stored or not, and were read no earlier than `scope`.

    If one is erased meanwhile, the parts from there on are read again.
    """
    standing = _Standing(database, forgetting, scope, list(filter(scope.allows, messages)))
    await standing.drop_erased()
    model = model_for(standing.is_intact)
    window, rewrites = model.context_tokens, 0
    answers: Answers = {}
    while rewrites <= MOST_REWRITES:
        stored = await database.read(stored_summaries, scope, standing.messages)
        writer = DigestWriter(model, window, scope, recipient, progress, answers)
        text = None
        try:
            with suppress(Erased):
                text = await writer.write(standing.messages, stored, tokens_left)
        except ModelError as error:
            window = min(window, LARGEST_PART) // 2
            if not isinstance(error, ContextOverflow) or window < SMALLEST_WINDOW:
                await standing.drop_erased()
                return CatchUp("", standing.messages, error)
        if await standing.drop_erased():
            rewrites += 1
        elif text is not None:
            return CatchUp(text, standing.messages)
    return CatchUp("", standing.messages, ModelError(KEPT_CHANGING))


@dataclass(slots=True)
class _Standing:
    """The messages that have not been erased, and their conversations when that was checked."""

    database: Database
    forgetting: Forgetting
    scope: Scope
    messages: Sequence[Message]
    _checked: Collection[Conversation] = ()

    def is_intact(self, sql: Sql) -> bool:
        return conversations.none_erased_from(sql, self._checked)

    async def drop_erased(self) -> bool:
        """Whether any had been. An erasure that is under way may yet take some, so it waits."""
        count = len(self.messages)
        while True:
            self._checked, self.messages = await self.database.read(self._read)
            if not (erasing := [it for it in self._checked if it.erasing]):
                return len(self.messages) < count
            await self.forgetting.wait_for(erasing[0])

    def _read(self, sql: Sql) -> tuple[Collection[Conversation], list[Message]]:
        now = conversations.by_keys(sql, list({it.conversation for it in self.messages})).values()
        gone: set[tuple[int, int | str]] = set()
        for conversation in now:
            key = conversation.key
            if conversation.epoch != (epoch := self.scope[key].epoch):
                gone.update((key, it.seq) for it in log.erased_after(sql, conversation, epoch))
                own = (it for it in self.messages if it.conversation == key)
                borrowed = [NewMessage.of(it) for it in own if not it.key]
                allowed = {it.id for it in appending.borrow(sql, conversation, borrowed)}
                gone.update((key, it.id) for it in borrowed if it.id not in allowed)
        return now, [it for it in self.messages if (it.key or (it.conversation, it.id)) not in gone]
