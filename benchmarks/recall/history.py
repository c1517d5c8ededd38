"""A history of any length, made from the public chats."""

import random
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta

from benchmarks.recall.datasets import Chat, Line


def long_history(chats: Sequence[Chat], count: int) -> Iterator[Line]:
    """The chats over and over. Each repeat gains a rare word, so the vocabulary keeps growing."""
    lines = [line for chat in chats for line in chat.lines]
    chance = random.Random(0)
    time = datetime(2015, 1, 1, tzinfo=UTC)
    for number in range(count):
        line = lines[number % len(lines)]
        time += timedelta(seconds=20 if number % 60 else 4 * 3600)
        rare = f" ref{chance.randrange(count)}" if number >= len(lines) else ""
        yield Line(str(number), line.author, time, line.text + rare)


def sample_questions(chats: Sequence[Chat], count: int) -> list[str]:
    return random.Random(0).sample([it.text for chat in chats for it in chat.questions], count)
