"""Gets a digest that tells of nothing erased, within a window that the model accepts."""

from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple

from memory.catchup.abridging import stored_summaries
from memory.catchup.lines import Recipient
from memory.catchup.markers import cited_in
from memory.catchup.writing import LARGEST_PART, DigestWriter, Progress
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
from storage.database import Database, Sql
from storage.messages import log
from storage.messages.message import Message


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
    scope: Scope,
    messages: Sequence[Message],
    recipient: Recipient,
    model_for: Callable[[Intact], BackgroundModel],
    progress: Progress | None = None,
    tokens_left: Callable[[], Awaitable[int | None]] | None = None,
) -> CatchUp:
    """`messages` are oldest first, stored or not, and were read no earlier than `scope`.

    It starts over if one of them is erased meanwhile.
    """
    model = model_for(lambda sql: len(_still_there(sql, scope, messages)) == len(messages))
    window = model.context_tokens
    messages = await database.read(_still_there, scope, list(filter(scope.allows, messages)))
    while True:
        stored = await database.read(stored_summaries, scope, messages)
        left = await tokens_left() if tokens_left else None
        text, failure = "", None
        try:
            writer = DigestWriter(model, window, scope, recipient, progress)
            text = await writer.write(messages, stored, left)
        except Erased:
            messages = await database.read(_still_there, scope, messages)
            continue
        except ModelError as error:
            window = min(window, LARGEST_PART) // 2
            if isinstance(error, ContextOverflow) and window >= SMALLEST_WINDOW:
                continue
            failure = error
        remaining = await database.read(_still_there, scope, messages)
        if failure or len(remaining) == len(messages):
            return CatchUp(text, remaining, failure)
        messages = remaining


def _still_there(sql: Sql, scope: Scope, messages: Sequence[Message]) -> list[Message]:
    now = conversations.by_keys(sql, list({message.conversation for message in messages})).values()
    erased = {
        (conversation.key, erasure.seq)
        for conversation in now
        if conversation.epoch != (epoch := scope[conversation.key].epoch)
        for erasure in log.erased_after(sql, conversation, epoch)
    }
    erasing = {conversation.key for conversation in now if conversation.erasing}
    return [it for it in messages if it.conversation not in erasing and it.key not in erased]
