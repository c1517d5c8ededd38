"""How soon each command of the command line is ready, or done."""

import asyncio
import os
import pty
from collections.abc import Awaitable, Callable
from functools import partial
from statistics import median
from time import perf_counter

from benchmarks.speed.bench import Bench, header, row
from benchmarks.speed.stage import BOTS, Stage

STORED = 10_000
REPEATS = 3


async def run(bench: Bench) -> None:
    async with bench.stage() as stage:
        (channel,) = await stage.channels(1, STORED)
        here = ("--channel", channel.conversation)
        server = ("--server", channel.conversation.rpartition(":")[0])

        async def to_exit(*arguments: str) -> float:
            return (await stage.run(*arguments))[0]

        cases: dict[str, Callable[[], Awaitable[float]]] = {
            "`--help`": partial(to_exit, "--help"),
            "`chat`, to its prompt": partial(_to_prompt, stage),
            "`channels`": partial(to_exit, "channels"),
            "`export`": partial(to_exit, "export", *here),
            "`search`": partial(to_exit, "search", *here, stage.talk.question()),
            "`mcp`, to its exit at the end of input": partial(to_exit, "mcp", *server),
            "`ask`": partial(to_exit, "ask", *here, stage.talk.question()),
            **{f"{bot} on Discord, to an answer": partial(_to_answer, stage, bot) for bot in BOTS},
        }
        header(f"With {STORED:,} messages stored", "Seconds, p50")
        for title, case in cases.items():
            row(title, f"{median([await case() for _ in range(REPEATS)]):.2f}")


async def _to_prompt(stage: Stage) -> float:
    ours, theirs = pty.openpty()
    try:
        async with stage.command("chat", stdin=theirs, stdout=theirs) as process:
            shown = b""
            while b">" not in shown:
                shown += await asyncio.to_thread(os.read, ours, 4096)
            return perf_counter() - process.started
    finally:
        os.close(ours)
        os.close(theirs)


async def _to_answer(stage: Stage, bot: str) -> float:
    async with stage.serving(bot) as process:
        return perf_counter() - process.started
