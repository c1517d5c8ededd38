"""How much of LoCoMo's evidence is in the prompt, word for word, by memory type and size."""

import argparse
import asyncio
import json
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

from benchmarks.recall.corpus import opened, store
from benchmarks.recall.datasets import Chat, read_chats
from benchmarks.recall.scoring import found
from memory.context import Quote
from memory.manager import MemoryManager
from memory.prompt import build_prompt
from memory.transcript import contained
from memory.types import auto, buffer, choose, token, vector
from memory.types.base import Choice
from storage import clock
from storage.conversations import Conversation
from storage.log import Message

ROOM = 100_000
SIZES = (500, 1000, 2000, 3000, 6000)
CHOICES = [
    *(choose(kind.TYPE, size) for kind in (auto, vector, token) for size in SIZES),
    choose(buffer.TYPE),
]


async def measure(
    memory: MemoryManager, chats: Sequence[tuple[Conversation, Chat]], choice: Choice
) -> tuple[float, float]:
    """The mean length of the prompt, and the mean share of the evidence in it."""
    lengths, shares = [], []
    for conversation, chat in chats:
        for question in chat.questions:
            asked = Message(
                *(0, "question", clock.now(), "asker", "Asker", "Asker", "person", question.text),
                *("", None, None, True, None),
            )
            context = await memory.gather(conversation, asked, ROOM, choice=choice)
            prompt = build_prompt(context, Quote(asked, asked.text), None)
            sent = "".join(turn.text for turn in prompt.turns)
            evidence = (line for line in chat.lines if line.id in question.evidence)
            lengths.append(len(sent))
            shares.append(found(question, (it for it in evidence if contained(it.text) in sent)))
    return fmean(lengths), fmean(shares)


async def sweep(folder: Path, choices: Sequence[Choice]) -> dict[str, list[tuple[float, float]]]:
    curves: dict[str, list[tuple[float, float]]] = {}
    async with opened() as (database, recall):
        memory = MemoryManager(database, recall, auto.TYPE)
        locomo = [chat for chat in read_chats(folder) if chat.dataset == "LoCoMo"]
        chats = [(await store(database, chat.name, chat.lines), chat) for chat in locomo]
        for choice in choices:
            length, share = await measure(memory, chats, choice)
            print(f"{choice}: {100 * share:.1f}% in {length:,.0f} characters", flush=True)
            curves.setdefault(choice.type.name, []).append((length, share))
    return curves


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--curves", type=Path, help="try every size, and write the curves here")
    arguments = parser.parse_args()
    if arguments.curves:
        arguments.curves.write_text(json.dumps(asyncio.run(sweep(arguments.data, CHOICES))))
    else:
        asyncio.run(sweep(arguments.data, [choose(auto.TYPE), choose(vector.TYPE)]))
