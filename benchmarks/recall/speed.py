"""Search latency by the length of the history, each beside the peers straight after."""

import argparse
import asyncio
import time
from collections.abc import Sequence
from pathlib import Path

from benchmarks.recall.corpus import opened, store
from benchmarks.recall.datasets import read_chats
from benchmarks.recall.history import long_history, sample_questions
from benchmarks.recall.scoring import percentiles
from memory.recall import Query, Recall
from memory.scope import Scope

PEERS_BY_SIZE = {100: (), 10_000: ("LangChain FAISS", "mem0 hybrid"), 100_000: ("LangChain FAISS",)}


async def timed(recall: Recall, scope: Scope, question: str) -> float:
    start = time.perf_counter()
    await recall.search(scope, Query(question), 10)
    return time.perf_counter() - start


async def latency(recall: Recall, scope: Scope, questions: Sequence[str]) -> str:
    return percentiles([await timed(recall, scope, question) for question in questions])


async def compare(folder: Path, peers_python: str | None, shrink: int) -> None:
    chats = read_chats(folder)
    for full_count, peers in PEERS_BY_SIZE.items():
        count = max(full_count // shrink, 1)
        async with opened() as (database, recall):
            conversation = await store(database, "long", long_history(chats, count))
            await recall.index(conversation)
            figures = await latency(recall, Scope(conversation), sample_questions(chats, 200))
        print(f"Backscroll, {count:,} messages: {figures}", flush=True)
        for peer in peers if peers_python else ():
            command = "-m", "benchmarks.recall.peers", folder, "--time", peer, str(count)
            await (await asyncio.create_subprocess_exec(str(peers_python), *command)).wait()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--peers", metavar="PYTHON", help="the interpreter of the peers' venv")
    parser.add_argument("--shrink", type=int, default=1, help="divide the sizes, for a quick try")
    arguments = parser.parse_args()
    asyncio.run(compare(arguments.data, arguments.peers, arguments.shrink))
