"""How much of the TemporalMemoryDataset's evidence is in the prompt, for questions about days."""

import argparse
import asyncio
from pathlib import Path

from benchmarks.recall import prompts
from benchmarks.recall.corpus import opened, store
from benchmarks.recall.scoring import Scores
from benchmarks.recall.temporal import read_temporal
from memory.manager import MemoryManager
from memory.scope import Scope
from memory.types import auto, choose


async def measure(data: Path, wording: int) -> None:
    scores = Scores()
    async with opened() as (database, recall):
        memory = MemoryManager(database, recall, auto.TYPE)
        for number, chat in enumerate(read_temporal(data, wording)):
            scope = Scope(await store(database, f"chat{number}", chat.lines))
            for question in chat.questions:
                prompt = await prompts.prompt_for(memory, scope, question, choose(auto.TYPE))
                scores.add(chat.dataset, "prompt", 100 * prompts.share_in(prompt, chat, question))
                scores.add(chat.dataset, "its length", len(prompt))
    print(f"Backscroll: {scores}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with ConversationData and TestData")
    parser.add_argument("--wording", type=int, default=0, help="which wording of each question")
    asyncio.run(measure(**vars(parser.parse_args())))
