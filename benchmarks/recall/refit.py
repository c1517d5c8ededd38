"""Fits the signals' weights, and scores them on conversations left out of the fit.

The loss is a softmax over each question's candidates, which makes scores log odds.
"""

import argparse
import asyncio
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np

from benchmarks.recall.corpus import opened, store
from benchmarks.recall.datasets import Chat, read_chats
from benchmarks.recall.scoring import RESULTS, Scores
from memory.recall import Query, Recall, ranking, signals, weights
from memory.recall.arrays import Floats
from memory.recall.cache import Cache
from memory.recall.embedder import local_embedder
from storage.conversations import Conversation
from storage.database import Database

RIDGE = 0.5
STEPS = 25


class Example(NamedTuple):
    dataset: str
    fold: str
    signals: Floats
    """A row for each candidate."""
    evidence: Floats
    """Each candidate's share of the question's evidence."""


async def examples_of(database: Database, conversation: Conversation, chat: Chat) -> list[Example]:
    embedder = local_embedder()
    examples = []
    async with Cache(database, None).current(conversation, embedder) as channel:
        for question in chat.questions:
            candidates = ranking.gather(channel, Query(question.text), embedder, None, RESULTS)
            assert candidates is not None
            seqs = channel["seq"][candidates.window[signals.SELF]]
            hit = np.array([chat.lines[seq - 1].id in question.evidence for seq in seqs])
            table = np.array([candidates.signals[name] for name in weights.FITTED], float).T
            # A long message is several candidates, which split its share.
            shares = hit / np.bincount(seqs)[seqs] / len(question.evidence)
            examples.append(Example(chat.dataset, question.fold, table, shares))
    return examples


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
    fitted = np.zeros(table.shape[1])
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


async def score_fold(
    recall: Recall, conversation: Conversation, chat: Chat, fold: str, scores: Scores
) -> None:
    lines = {line.id: line for line in chat.lines}
    for question in chat.questions:
        if question.fold == fold:
            hits = await recall.search(conversation, Query(question.text), RESULTS)
            scores.add(chat.dataset, question, [lines[hit.message.id] for hit in hits])


async def refit(folder: Path, write: bool) -> None:
    async with opened() as (database, recall):
        chats = [(await store(database, it.name, it.lines), it) for it in read_chats(folder)]
        examples = [it for pair in chats for it in await examples_of(database, *pair)]
        fitted = fit(examples)
        print(fitted)
        if write:
            rewrite(fitted)
        scores = Scores()
        for conversation, chat in chats:
            for fold in sorted({question.fold for question in chat.questions}):
                others = [example for example in examples if example.fold != fold]
                with patch.dict(weights.WEIGHTS, fit(others)):
                    await score_fold(recall, conversation, chat, fold, scores)
        print("Each conversation left out:", scores)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--write", action="store_true", help="update memory/recall/weights.py")
    arguments = parser.parse_args()
    asyncio.run(refit(arguments.data, arguments.write))
