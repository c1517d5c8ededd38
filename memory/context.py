"""What a memory type puts before the model."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, tzinfo
from typing import NamedTuple

from memory.scope import Scope
from storage.messages.message import Message, MessageKey
from storage.messages.spans import Span, covering


class Quote(NamedTuple):
    """A message's own words: all of them, or the part that fits or matters."""

    message: Message
    text: str


class Derived(NamedTuple):
    """Text that a model wrote about the messages in `spans`."""

    text: str
    spans: Sequence[Span]
    source: Message | None = None
    """The message that an answer may cite for it."""


@dataclass(frozen=True, slots=True)
class Context:
    recent: Sequence[Quote] = ()
    """In the order that the model reads them."""
    recalled: Sequence[Quote] = ()
    summary: Sequence[Derived] = ()
    facts: Sequence[Derived] = ()
    notes: Sequence[Quote] = ()
    nearby: Sequence[Quote] = ()
    """The question's thread and the message that it replies to, where `recent` lacks them."""
    about: Quote | None = None
    """The asker's note about themselves, which is kept outside the scope."""
    scope: Scope | None = None
    zone: tzinfo = UTC
    linked: Collection[MessageKey] = ()
    """Those of `recalled` that the question links to."""
    successors: Mapping[MessageKey, MessageKey] = field(default_factory=dict)
    """The message that came next after each, where that is known."""
    coverage: str | None = None
    """A sentence for the model, on how many of the messages that were asked for it has."""
    shortfall: str | None = None
    """A sentence for the asker, when the context holds less than they asked for."""

    def quotes(self) -> Iterator[Quote]:
        for layer in (self.notes, self.recalled, self.nearby, self.recent):
            yield from layer
        if self.about:
            yield self.about

    def spans(self) -> list[Span]:
        """Covers every stored message that the context holds or was derived from."""
        by_conversation = defaultdict(list)
        for quote in self.quotes():
            if quote is not self.about:
                by_conversation[quote.message.conversation].append(quote.message)
        spans = [span for messages in by_conversation.values() for span in covering(messages)]
        return spans + [span for item in (*self.summary, *self.facts) for span in item.spans]
