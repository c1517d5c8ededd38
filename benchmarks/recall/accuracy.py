"""How much of the evidence search finds, and how much is in the prompt under default settings."""

import argparse
import asyncio
from dataclasses import replace
from itertools import islice
from pathlib import Path
from unittest.mock import patch

from benchmarks.recall import prompts
from benchmarks.recall.corpus import opened, store_scope
from benchmarks.recall.datasets import Line
from benchmarks.recall.more_datasets import read_all
from benchmarks.recall.refit import Stored, examples_of, fit
from benchmarks.recall.scoring import IN_PROMPT, RESULTS, Scores
from memory.manager import MemoryManager
from memory.recall import Hit, Query, Recall, weights
from memory.types import auto, choose
from storage import clock
from storage.database import Database

UNRELATED_CHANNELS = 100


async def score(
    database: Database, recall: Recall, stored: Stored, scores: Scores, fold: str | None = None
) -> Scores:
    memory = MemoryManager(database, recall, auto.TYPE)
    for scope, chat in stored:
        lines = {line.id: line for line in chat.lines}
        for question in (it for it in chat.questions if fold in (None, it.fold)):
            if chat.dataset not in IN_PROMPT:
                hits = await recall.search(scope, Query(question.text, question.asker), RESULTS)
                # A hit from an unrelated channel takes up its place, and is never evidence.
                ranked = [lines.get(hit.message.id) or _stray(hit) for hit in hits]
                scores.add_ranking(chat, question, ranked)
            if not chat.dataset.startswith("XQuAD"):
                prompt = await prompts.prompt_for(memory, scope, question, choose(auto.TYPE))
                scores.add(chat.dataset, "prompt", 100 * prompts.share_in(prompt, chat, question))
                scores.add(chat.dataset, "its length", len(prompt))
    return scores


def _stray(hit: Hit) -> Line:
    message = hit.message
    return Line(message.id, message.author, clock.to_datetime(message.time), message.text)


async def left_out(database: Database, recall: Recall, stored: Stored) -> Scores:
    """Scores each fold with weights that were fitted to the others."""
    scores = Scores()
    for discussions, fitted, used in (
        (False, weights.FITTED, weights.WEIGHTS),
        (True, weights.DISCUSSION_FITTED, weights.DISCUSSION_WEIGHTS),
    ):
        examples = await examples_of(database, stored, discussions=discussions)
        for fold in dict.fromkeys(example.fold for example in examples):
            with patch.dict(used, fit([it for it in examples if it.fold != fold], fitted)):
                await score(database, recall, stored, scores, fold)
    return scores


async def report(data: Path, database: str | None, only: list[str], mode: str) -> None:
    chats = read_all(data)
    async with opened(database) as (opened_database, recall):
        stored = [
            (await store_scope(opened_database, chat), chat)
            for chat in chats
            if chat.dataset.startswith(tuple(only)) or (mode, chat.dataset) == ("shared", "HERB")
        ]
        if mode == "shared":
            workspace = next(scope for scope, chat in stored if chat.dataset == "HERB")
            others = dict(islice(workspace.others.items(), UNRELATED_CHANNELS))
            stored = [(replace(it, others=others), chat) for it, chat in stored if not it.others]
        if mode == "left-out":
            scores = await left_out(opened_database, recall, stored)
        else:
            scores = await score(opened_database, recall, stored, Scores())
    print(f"Backscroll, {mode}: {scores}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--database", help="an empty database; the default is a temporary file")
    parser.add_argument("--only", nargs="+", default=[""], metavar="SET", help="such as QMSum")
    parser.add_argument(
        "--mode",
        choices=("shipped", "left-out", "shared"),
        default="shipped",
        help="left-out refits without each conversation; shared puts 100 of HERB's channels beside",
    )
    asyncio.run(report(**vars(parser.parse_args())))
