"""How much of the evidence search finds (in its top 10 / in its first 4,000 characters), and how
much of it is in the prompt under default settings."""

import argparse
import asyncio
from pathlib import Path
from unittest.mock import patch

from benchmarks.recall import prompts
from benchmarks.recall.corpus import StoredChat, opened, store_chats
from benchmarks.recall.datasets import read_chats
from benchmarks.recall.refit import examples_of, fit
from benchmarks.recall.scoring import RESULTS, Scores
from memory.recall import Query, Recall
from memory.recall.weights import WEIGHTS
from memory.scope import Scope
from memory.types import auto, choose


async def score(recall: Recall, stored: StoredChat, fold: str, scores: Scores) -> None:
    conversation, chat = stored
    lines = {line.id: line for line in chat.lines}
    for question in chat.questions:
        if question.fold == fold:
            hits = await recall.search(Scope(conversation), Query(question.text), RESULTS)
            scores.add(chat.dataset, question, [lines[hit.message.id] for hit in hits])


async def report(folder: Path, location: str | None) -> None:
    async with opened(location) as (database, recall):
        chats = await store_chats(database, read_chats(folder))
        for conversation, _ in chats:
            await recall.index(conversation)
        folds = {
            it.fold: (conversation, chat) for conversation, chat in chats for it in chat.questions
        }

        shipped = Scores()
        for fold, stored in folds.items():
            await score(recall, stored, fold, shipped)
        print("With the shipped weights:  ", shipped, flush=True)

        left_out, examples = Scores(), await examples_of(database, chats)
        for fold, stored in folds.items():
            if others := [example for example in examples if example.fold != fold]:
                with patch.dict(WEIGHTS, fit(others)):
                    await score(recall, stored, fold, left_out)
        print("Each conversation left out:", left_out, flush=True)

        await prompts.sweep(database, recall, chats, [choose(auto.TYPE)])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--database", help="an empty database; the default is a temporary file")
    arguments = parser.parse_args()
    asyncio.run(report(arguments.data, arguments.database))
