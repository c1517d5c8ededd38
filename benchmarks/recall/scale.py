"""One huge server: indexing it, and then serving it from a new process."""

import argparse
import asyncio
import multiprocessing
import resource
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.recall.corpus import opened, store
from benchmarks.recall.datasets import Chat, Line, read_chats
from benchmarks.recall.history import long_history, sample_questions
from benchmarks.recall.scoring import percentiles
from benchmarks.recall.speed import latency, timed
from memory.erasure import policy
from memory.recall import Query
from memory.scope import Scope
from storage import clock, conversations
from storage.database import Database
from storage.messages import erasing

SERVER = "T1"
PROMPT_TOKENS = 3500


def peak_memory() -> str:
    return f"peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024} MB"


async def build(location: str, chats: Sequence[Chat], count: int, channels: int) -> None:
    async with opened(location) as (database, recall):
        await store(database, "small", long_history(chats, 100), SERVER)
        lines = long_history(chats, count)
        stored = [
            await store(database, f"c{number}", islice(lines, count // channels), SERVER)
            for number in range(channels)
        ]
        start = time.perf_counter()
        for conversation in stored:
            await recall.index(conversation)
        rate = count / (time.perf_counter() - start)
    print(f"Indexed {rate:,.0f} messages a second; {peak_memory()}")


async def whole_server(database: Database) -> Scope:
    """As it is seen from its first large channel."""
    _, home, *others = await database.read(conversations.in_space, f"slack:{SERVER}")
    return Scope(home, {it.key: it for it in others})


async def watch_loop(stalls: list[float]) -> None:
    while True:
        start = time.perf_counter()
        await asyncio.sleep(0.005)
        stalls.append(time.perf_counter() - start - 0.005)


async def serve(location: str, questions: Sequence[str], started: float) -> None:
    async with opened(location) as (database, recall):
        huge = await whole_server(database)
        small = Scope(await store(database, "small", (), SERVER))
        stalls: list[float] = []
        watcher = asyncio.create_task(watch_loop(stalls))
        await timed(recall, huge, questions[0])
        print(f"First answer {time.time() - started:.1f} s after the process was started")
        print(f"Search: {await latency(recall, huge, questions)}")
        seconds = []
        for question in questions:
            start = time.perf_counter()
            await recall.fill(huge, Query(question), PROMPT_TOKENS)
            seconds.append(time.perf_counter() - start)
        print(f"Filling a prompt: {percentiles(seconds)}")
        seconds = []
        for number, question in enumerate(questions):
            line = Line(f"new{number}", "Ada", clock.to_datetime(clock.now()), question)
            huge = replace(huge, home=await store(database, "c0", [line], SERVER))
            seconds.append(await timed(recall, huge, question))
        print(f"Search after a new message: {percentiles(seconds)}")
        await database.write(policy.erase, huge.home.key, erasing.Selection(ids=["7"]))
        huge = await whole_server(database)
        print(f"Search after an erasure: {1000 * await timed(recall, huge, questions[0]):.0f} ms")
        watcher.cancel()
        print(f"A channel of 100 beside it: {await latency(recall, small, questions)}")
    print(f"Longest stall of the event loop {1000 * max(stalls):.0f} ms; {peak_memory()}")


def _run(work: Callable[..., Awaitable[None]], *arguments: object) -> None:
    asyncio.run(work(*arguments))


def in_new_process(work: Callable[..., Awaitable[None]], *arguments: object) -> None:
    process = multiprocessing.get_context("spawn").Process(target=_run, args=(work, *arguments))
    process.start()
    process.join()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--messages", type=int, default=1_000_000)
    parser.add_argument("--channels", type=int, default=1, help="how many they are spread over")
    options = parser.parse_args()
    public_chats = read_chats(options.data)
    with TemporaryDirectory() as folder:
        file = str(Path(folder, "scale.db"))
        in_new_process(build, file, public_chats, options.messages, options.channels)
        print(f"Database {Path(file).stat().st_size // 2**20} MB", flush=True)
        in_new_process(serve, file, sample_questions(public_chats, 200), time.time())
