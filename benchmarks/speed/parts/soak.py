"""Ten minutes of steady questions over 10,000 channels, each in a server of its own."""

import asyncio
from random import Random
from time import perf_counter

from benchmarks.speed.bench import Bench, header, p50, p95, row

SERVERS = 10_000
STORED = 30
QUESTIONS_A_SECOND = 50
SECONDS = 600
SAMPLES = 10


async def run(bench: Bench) -> None:
    async with bench.stage() as stage:
        chat, chance = stage.chat, Random(0)
        names = [f"server-{number}" for number in range(bench.scaled(SERVERS))]
        channels = [chat.channel(name, guild=chat.guild(name)) for name in names]
        askers = [chat.user(f"Asker{number}") for number in range(len(channels))]
        await stage.fill(channels, STORED)

        async def ask() -> float:
            number, start = chance.randrange(len(channels)), perf_counter()
            await stage.ask(channels[number], askers[number])
            return perf_counter() - start

        async with stage.serving() as process:
            header("Minute", "Replies", "MB", "Share of a core", "Whole reply, p50 ms", "p95")
            row(0, 0, f"{process.megabytes:,.0f}", "", "", "")
            start, replies, period = perf_counter(), 0, bench.scaled(SECONDS) / SAMPLES
            for sample in range(1, SAMPLES + 1):
                asking, cpu = [], process.cpu_seconds
                while (due := replies / QUESTIONS_A_SECOND) < sample * period:
                    await asyncio.sleep(start + due - perf_counter())
                    asking.append(asyncio.create_task(ask()))
                    replies += 1
                seconds = await asyncio.gather(*asking)
                use = f"{process.megabytes:,.0f}", f"{(process.cpu_seconds - cpu) / period:.0%}"
                row(f"{sample * period / 60:.3g}", f"{replies:,}", *use, p50(seconds), p95(seconds))
