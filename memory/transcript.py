"""Messages as lines that a model reads, in which nobody can pose as another speaker."""

import re
import sys
from collections.abc import Iterable, Iterator
from datetime import UTC, date, tzinfo
from functools import lru_cache

from memory.context import Quote
from memory.tokens import clip, count_all, count_tokens
from storage.clock import DAY, MINUTE, to_datetime
from storage.messages.message import Message

# A line's break, and its share of the tokens that open and close a chat turn.
LINE_OVERHEAD = 2
# What a line pays to be citable.
MARKER_TOKENS = count_tokens("[m12] ")
HEADING_TOKENS = count_tokens("Wed 2025-12-31\n")
CLOCK_TOKENS = count_tokens("23:59\n")

# No character costs more, so a short enough line fits without being counted.
DEAREST_CHARACTER = 4

_MEMORY_TAG = re.compile(r"<(?=\s{0,8}/?\s{0,8}memory)", re.IGNORECASE)


def speaker(message: Message) -> str:
    match message.kind:
        case "person":
            return message.label
        case "bot":
            return "(assistant)"
        case kind:
            return f"{message.label} ({kind})"


def contained(text: str) -> str:
    """Text that cannot start a line of its own, or open or close a memory block."""
    if "<" in text:
        text = _MEMORY_TAG.sub("‹", text)
    return "\n  ".join(text.splitlines())


def line(quote: Quote) -> str:
    return f"{speaker(quote.message)}: {contained(quote.text)}"


def cost(quote: Quote) -> int:
    return count_tokens(line(quote)) + LINE_OVERHEAD


def fitted(message: Message, tokens: int) -> Quote:
    """The message, cut short if its line would cost more than `tokens`."""
    quote = Quote(message, message.content)
    if (len(quote.text) + len(message.label) + len(" (note): ")) * DEAREST_CHARACTER < tokens:
        return quote
    allowance = tokens
    while quote.text and (excess := cost(quote) - tokens) > 0:
        allowance = min(allowance, count_tokens(quote.text) - excess)
        quote = Quote(message, clip(quote.text, allowance) if allowance > 0 else "")
        allowance -= 1
    return quote


def heading(time: int, zone: tzinfo = UTC) -> str:
    return _day_heading(to_datetime(time).astimezone(zone).date())


@lru_cache(maxsize=1024)
def _day_heading(day: date) -> str:
    return f"{day:%a %Y-%m-%d}"


def dated(lines: Iterable[tuple[int, str]], zone: tzinfo = UTC) -> Iterator[str]:
    """Timed lines, with a heading wherever the day changes."""
    current = None
    for time, text in lines:
        if (day := heading(time, zone)) != current:
            current = day
            yield day
        yield text


def block(title: str, lines: Iterable[str]) -> str:
    body = "\n".join(lines)
    return f'<memory of="{title}">\n{body}\n</memory>' if body else ""


class Budget:
    """Tokens left for lines, and for the heading of each day and minute that they fall in."""

    def __init__(self, tokens: int, *, citable: bool = False) -> None:
        self.left = tokens
        self._extra = MARKER_TOKENS if citable else 0
        self._days: set[int] = set()
        self._minutes: set[int] = set()

    def _overhead(self, message: Message) -> int:
        if message.time // MINUTE in self._minutes:
            return self._extra
        is_dated = message.time // DAY in self._days
        return self._extra + CLOCK_TOKENS + (0 if is_dated else HEADING_TOKENS)

    def left_for(self, message: Message) -> int:
        """The most that the message's line may cost."""
        return self.left - self._overhead(message)

    def take(self, *quotes: Quote) -> bool:
        """All of them, or none."""
        minutes = {quote.message.time // MINUTE for quote in quotes} - self._minutes
        days = {minute * MINUTE // DAY for minute in minutes} - self._days
        price = count_all(list(map(line, quotes))) + (LINE_OVERHEAD + self._extra) * len(quotes)
        price += HEADING_TOKENS * len(days) + CLOCK_TOKENS * len(minutes)
        if price > self.left:
            return False
        self.left -= price
        self._days |= days
        self._minutes |= minutes
        return True


def total_cost(quotes: Iterable[Quote]) -> int:
    budget = Budget(sys.maxsize)
    budget.take(*quotes)
    return sys.maxsize - budget.left
