"""How much of the evidence search finds: in its top 10 / in its first 4,000 characters."""

import argparse
import asyncio
from pathlib import Path

from benchmarks.recall.corpus import opened, store
from benchmarks.recall.datasets import read_chats
from benchmarks.recall.scoring import RESULTS, Scores
from memory.recall import Query


async def measure(folder: Path, location: str | None) -> Scores:
    scores = Scores()
    async with opened(location) as (database, recall):
        for chat in read_chats(folder):
            conversation = await store(database, chat.name, chat.lines)
            await recall.index(conversation)
            lines = {line.id: line for line in chat.lines}
            for question in chat.questions:
                hits = await recall.search(conversation, Query(question.text), RESULTS)
                scores.add(chat.dataset, question, [lines[hit.message.id] for hit in hits])
    return scores


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--database", help="an empty database; the default is a temporary file")
    arguments = parser.parse_args()
    print(asyncio.run(measure(arguments.data, arguments.database)))
