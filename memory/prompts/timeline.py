"""Messages in time order, under headings that say when and where, for prompts and tool results.

Mon 2024-03-04 18:30 #ops
[m1] Ada: The plumber comes tomorrow.
… 19:05
[m2] Bo: I'll be in.
"""

from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, datetime, tzinfo

from memory.context import Quote
from memory.prompts.situation import channel_name
from memory.scope import Scope
from memory.transcript import heading, line
from storage import clock
from storage.messages.message import Message, MessageKey

GAP = "…"
_CLOCK = [[f"{hour:02}:{minute:02}" for minute in range(60)] for hour in range(24)]


class Markers:
    """Numbers the messages that an answer may cite, going on from any that have numbers."""

    def __init__(self, citable: Mapping[int, Message] | None = None) -> None:
        self.citable = dict(citable or {})

    def mark(self, message: Message | None, text: str) -> str:
        if message is None:
            return text
        number = len(self.citable) + 1
        self.citable[number] = message
        return f"[m{number}] {text}"

    def marked(self, quote: Quote) -> str:
        return self.mark(quote.message, line(quote))


class Timeline:
    """Remembers the last heading, so that the next says only what has changed."""

    def __init__(
        self,
        scope: Scope | None,
        zone: tzinfo = UTC,
        successors: Mapping[MessageKey, MessageKey] | None = None,
    ) -> None:
        """`successors` has the message that came next after each, where that is known."""
        self._channels = scope if scope and scope.others else None
        self._zone = zone
        self._successors = successors or {}
        self._day: int | None = None
        self._minute: int | None = None
        self._conversation: int | None = None
        self._latest: dict[int, Message] = {}

    def lines(self, quotes: Iterable[Quote], write: Callable[[Quote], str] = line) -> list[str]:
        """Pass `Markers.marked` as `write` to make them citable."""
        lines = []
        for quote in sorted(quotes, key=lambda quote: quote.message.position):
            if above := self.heading(quote.message):
                lines.append(above)
            lines.append(write(quote))
        return lines

    def heading(self, message: Message, *, follows: bool = False, timed: bool = True) -> str:
        """With `follows`, nothing was skipped before it, unless its predecessor says otherwise."""
        parts = [GAP] if self._skips_to(message, follows) else []
        restated = False
        if (minute := message.time // clock.MINUTE) != self._minute:
            moment = datetime.fromtimestamp(minute * 60, self._zone)
            if (day := moment.toordinal()) != self._day:
                self._day, restated = day, True
                parts.append(heading(message.time, self._zone))
            if timed or parts:
                self._minute = minute
                parts.append(_CLOCK[moment.hour][moment.minute])
        if self._channels and (restated or message.conversation != self._conversation):
            parts.append(channel_name(self._channels[message.conversation]))
        self._conversation = message.conversation
        self._latest[message.conversation] = message
        return " ".join(parts)

    def _skips_to(self, message: Message, follows: bool) -> bool:
        if follows and not self._successors:
            return False
        previous = self._latest.get(message.conversation)
        if previous is None or not (before := previous.key) or not (key := message.key):
            return False
        if before in self._successors:
            return self._successors[before] != key
        # Neighbours are nearly always stored one after the other, by a backfill in either order.
        return not follows and abs(key.seq - before.seq) > 1
