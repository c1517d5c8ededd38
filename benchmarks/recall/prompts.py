"""How much of LoCoMo's evidence is in the prompt, word for word, by memory type and size."""

import argparse
import asyncio
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

from benchmarks.recall.corpus import StoredChat, opened, store_chats
from benchmarks.recall.datasets import Chat, Question, read_chats
from benchmarks.recall.scoring import covered
from memory.context import Quote
from memory.manager import MemoryManager
from memory.prompts.prompt import build_prompt
from memory.scope import Scope
from memory.transcript import contained
from memory.types import TYPES, auto, choose, token, vector
from memory.types.base import Choice
from storage import clock
from storage.messages.message import Message

ROOM = 28_000
SIZES = (500, 1000, 2000, 3000, 6000)
SWEPT = (auto.TYPE, vector.TYPE, token.TYPE)
CHOICES = [
    *(choose(kind, size) for kind in SWEPT for size in SIZES),
    *(choose(kind) for kind in TYPES if kind not in SWEPT),
]


async def prompt_for(
    memory: MemoryManager, scope: Scope, question: Question, choice: Choice
) -> str:
    asker = question.asker or "Asker"
    asked = Message(
        *(scope.home.key, "question", clock.now(), asker, asker, asker, "person", question.text),
        *("", None, None, True, None, None),
    )
    context = await memory.gather(scope, asked, ROOM, choice=choice)
    prompt = build_prompt(context, Quote(asked, asked.text), None)
    return "".join(turn.text for turn in prompt.turns)


def share_in(prompt: str, chat: Chat, question: Question) -> float:
    """Of the question's evidence, word for word."""
    evidence = (line for line in chat.lines if line.id in question.evidence)
    return covered(chat, question, (it for it in evidence if contained(it.text) in prompt))


async def measure(
    memory: MemoryManager, chats: Sequence[StoredChat], choice: Choice
) -> tuple[float, float]:
    """The mean length of the prompt, and the mean share of the evidence in it."""
    lengths, shares = [], []
    for conversation, chat in chats:
        for question in chat.questions:
            prompt = await prompt_for(memory, Scope(conversation), question, choice)
            lengths.append(len(prompt))
            shares.append(share_in(prompt, chat, question))
    return fmean(lengths), fmean(shares)


async def sweep(data: Path) -> None:
    async with opened() as (database, recall):
        memory = MemoryManager(database, recall, auto.TYPE)
        chats = await store_chats(
            database, (it for it in read_chats(data) if it.dataset == "LoCoMo")
        )
        for choice in CHOICES:
            length, share = await measure(memory, chats, choice)
            print(f"LoCoMo under {choice}: {share:.1%} in {length:,.0f} characters", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    asyncio.run(sweep(parser.parse_args().data))
