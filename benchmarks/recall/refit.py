"""Fits the signals' weights.

The loss is a softmax over each question's candidates, which makes scores log odds.
"""

import argparse
import asyncio
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.recall.corpus import StoredChat, opened, store_chats
from benchmarks.recall.datasets import Chat, Question, read_chats
from benchmarks.recall.scoring import RESULTS
from memory.recall import Query, ranking, signals, weights
from memory.recall.arrays import Floats
from memory.recall.cache import Cache
from memory.recall.corpus import Corpus
from memory.recall.embedder import local_embedder
from memory.scope import Scope
from storage.database import Database

RIDGE = 0.5
STEPS = 25


class Example(NamedTuple):
    dataset: str
    fold: str
    signals: Floats
    """A row for each candidate."""
    evidence: Floats
    """1 for each candidate that is evidence. The passages of a long message share that."""


async def examples_of(database: Database, chats: Sequence[StoredChat]) -> list[Example]:
    examples = []
    for conversation, chat in chats:
        async with Cache(database, None).current([conversation], local_embedder()) as parts:
            channel = Corpus(Scope(conversation), parts)
            examples += [_example(channel, chat, question) for question in chat.questions]
    return examples


def _example(channel: Corpus, chat: Chat, question: Question) -> Example:
    candidates = ranking.gather(channel, Query(question.text), local_embedder(), None, RESULTS)
    assert candidates is not None
    seqs = channel.at("seq", candidates.window[signals.SELF])
    hit = np.array([chat.lines[seq - 1].id in question.evidence for seq in seqs])
    table = np.array([candidates.signals[name] for name in weights.FITTED], float).T
    return Example(chat.dataset, question.fold, table, hit / np.bincount(seqs)[seqs])


def fit(examples: Sequence[Example]) -> dict[str, float]:
    """Newton's method. Small data sets count for more than their size, but not as equals."""
    sizes = Counter(example.dataset for example in examples)
    table = np.concatenate([example.signals for example in examples])
    counts = [len(example.evidence) for example in examples]
    starts = np.cumsum([0, *counts[:-1]])
    target = np.concatenate(
        [it.evidence * (max(sizes.values()) / sizes[it.dataset]) ** 0.5 for it in examples]
    )
    mass = np.add.reduceat(target, starts)
    # The loss is convex, so where it starts changes only how long it takes.
    fitted = np.array(list(weights.FITTED.values()))
    for _ in range(STEPS):
        odds = np.exp(table @ fitted)
        chance = odds / np.add.reduceat(odds, starts).repeat(counts)
        expected = chance * mass.repeat(counts)
        means = np.add.reduceat(table * chance[:, None], starts)
        slope = (expected - target) @ table + RIDGE * fitted
        curvature = (table.T * expected) @ table - (means.T * mass) @ means
        step = np.linalg.solve(curvature + RIDGE * np.eye(len(fitted)), slope)
        fitted -= step / max(1, np.abs(step).max())
        if np.abs(step).max() < 1e-3:
            break
    return {name: round(float(it), 2) for name, it in zip(weights.FITTED, fitted, strict=True)}


def rewrite(fitted: dict[str, float]) -> None:
    path = Path(weights.__file__)
    source = path.read_text()
    for name, weight in fitted.items():
        source = re.sub(f'"{name}": .*,', f'"{name}": {weight},', source)
    path.write_text(source)


async def refit(folder: Path, write: bool) -> None:
    async with opened() as (database, _):
        fitted = fit(await examples_of(database, await store_chats(database, read_chats(folder))))
    print(fitted)
    if write:
        rewrite(fitted)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--write", action="store_true", help="update memory/recall/weights.py")
    arguments = parser.parse_args()
    asyncio.run(refit(arguments.data, arguments.write))
