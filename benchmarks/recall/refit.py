"""Fits the signals' weights: those of messages, and then those of discussions.

The loss is a softmax over each question's candidates, which makes scores log odds.
"""

import argparse
import asyncio
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.recall.corpus import opened, store_scope
from benchmarks.recall.datasets import Chat, Question
from benchmarks.recall.more_datasets import read_all
from benchmarks.recall.scoring import IN_PROMPT
from memory.recall import Query, ranking, signals, weights
from memory.recall.arrays import Floats, Ints
from memory.recall.cache import Cache
from memory.recall.corpus import Corpus
from memory.recall.discussions import talk_around
from memory.recall.embedder import local_embedder
from memory.recall.signals import Candidates
from memory.scope import Scope
from storage.database import Database

RIDGE = 0.5
STEPS = 25
CANDIDATES = 128
# XQuAD is not chat, and is many translations of one text.
XQUAD_SHARE = 0.05

Stored = Sequence[tuple[Scope, Chat]]


class Example(NamedTuple):
    dataset: str
    fold: str
    signals: Floats
    """A row for each candidate, and a column for each weight to fit."""
    offset: Floats
    """What is added to each candidate's score besides."""
    evidence: Floats
    """How much of the evidence each candidate is."""


_Measured = tuple[list[Floats], Floats, Floats]
_Evidence = Callable[[Ints], Floats]


def _of_messages(corpus: Corpus, candidates: Candidates, evidence_in: _Evidence) -> _Measured:
    found = candidates.signals
    offset = weights.WEIGHTS["secondhand"] * found["secondhand"]
    evidence = evidence_in(candidates.window[signals.SELF])
    # A question with much evidence counts for more than one with little, but not in proportion.
    evidence /= max(evidence.sum(), 1) ** 0.5
    return [found[name] for name in weights.FITTED], offset, evidence


def _of_discussions(corpus: Corpus, candidates: Candidates, evidence_in: _Evidence) -> _Measured:
    talk = talk_around(corpus, candidates, *ranking.order(corpus, candidates))
    lengths = corpus.at("length", talk.rows) + 1.0
    evidence = lengths * (evidence_in(talk.rows) > 0)
    columns = [talk.signals[name] for name in weights.DISCUSSION_FITTED]
    return columns, np.log(lengths), evidence / max(evidence.sum(), 1)


def _evidence_in(line_ids: Sequence[str], question: Question, rows: Ints) -> Floats:
    """1 for each message that is evidence. The passages of a long message share that."""
    ids = [line_ids[row] for row in rows.tolist()]
    passages = Counter(ids)
    return np.array([(it in question.evidence) / passages[it] for it in ids])


async def examples_of(database: Database, stored: Stored, *, discussions: bool) -> list[Example]:
    examples, embedder = [], local_embedder()
    measure = _of_discussions if discussions else _of_messages
    for scope, chat in stored:
        if (chat.dataset in IN_PROMPT) != discussions:
            continue
        async with Cache(database, None).current(scope.conversations, embedder) as parts:
            corpus = Corpus(scope, parts)
        ids = defaultdict(list)
        for line in chat.lines:
            ids[line.channel].append(line.id)
        places = zip(corpus.column("channel"), corpus.column("seq"), strict=True)
        line_ids = [ids[scope[key].name][seq - 1] for key, seq in places]
        for question in chat.questions:
            query = Query(question.text, question.asker)
            candidates = ranking.gather(corpus, query, embedder, None, CANDIDATES)
            if candidates and candidates.related.any():
                evidence_in = partial(_evidence_in, line_ids, question)
                columns, offset, evidence = measure(corpus, candidates, evidence_in)
                table = np.array(columns, np.float32).T
                examples.append(Example(chat.dataset, question.fold, table, offset, evidence))
    return examples


def fit(examples: Sequence[Example], start: Mapping[str, float]) -> dict[str, float]:
    """Newton's method. Small data sets count for more than their size, but not as equals."""
    if not examples:
        return {}
    sizes = Counter(example.dataset for example in examples)
    largest = max(sizes.values())
    shares = {
        name: XQUAD_SHARE if name.startswith("XQuAD") else (largest / size) ** 0.5
        for name, size in sizes.items()
    }
    offset = np.concatenate([example.offset for example in examples])
    table = np.concatenate([example.signals for example in examples], dtype=float)
    counts = [len(example.evidence) for example in examples]
    starts = np.cumsum([0, *counts[:-1]])
    target = np.concatenate([it.evidence * shares[it.dataset] for it in examples])
    mass = np.add.reduceat(target, starts)
    # The loss is convex, so where it starts changes only how long it takes.
    fitted = np.array(list(start.values()))
    for _ in range(STEPS):
        odds = np.exp(table @ fitted + offset)
        chance = odds / np.add.reduceat(odds, starts).repeat(counts)
        expected = chance * mass.repeat(counts)
        means = np.add.reduceat(table * chance[:, None], starts)
        slope = (expected - target) @ table + RIDGE * fitted
        curvature = (table.T * expected) @ table - (means.T * mass) @ means
        step = np.linalg.solve(curvature + RIDGE * np.eye(len(fitted)), slope)
        fitted -= step / max(1, np.abs(step).max())
        if np.abs(step).max() < 1e-2:
            break
    return {name: round(float(it), 2) for name, it in zip(start, fitted, strict=True)}


def rewrite(table: str, fitted: dict[str, float]) -> None:
    path = Path(weights.__file__)
    head, title, rest = path.read_text().partition(f"\n{table} = ")
    for name, weight in fitted.items():
        rest = re.sub(f'"{name}": .*,', f'"{name}": {weight},', rest, count=1)
    path.write_text(head + title + rest)


async def refit(folder: Path, write: bool) -> None:
    async with opened() as (database, _):
        stored = [(await store_scope(database, chat), chat) for chat in read_all(folder)]
        messages = fit(await examples_of(database, stored, discussions=False), weights.FITTED)
        weights.WEIGHTS.update(messages)
        examples = await examples_of(database, stored, discussions=True)
        discussions = fit(examples, weights.DISCUSSION_FITTED)
    print(messages, discussions, sep="\n")
    if write:
        rewrite("FITTED", messages)
        rewrite("DISCUSSION_FITTED", discussions)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--write", action="store_true", help="update memory/recall/weights.py")
    arguments = parser.parse_args()
    asyncio.run(refit(arguments.data, arguments.write))
