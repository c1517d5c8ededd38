"""An hour of steady questions over 10,000 channels, in 1,000 servers that share."""

import asyncio
from random import Random
from time import perf_counter

from benchmarks.speed import model
from benchmarks.speed.bench import Bench, header, p50, p95, row
from tests.fakes.model import Request, tool_results

SERVERS = 1_000
CHANNELS_A_SERVER = 10
STORED = 30
SEARCHING_SHARE = 0.1
SECONDS = 3_600
SAMPLES = 12
# On a machine too busy for the rate, a backlog would pass for a leak.
MOST_UNANSWERED = 50


async def run(bench: Bench) -> None:
    async with bench.stage() as stage:
        chat, chance, room = stage.chat, Random(0), asyncio.Semaphore(MOST_UNANSWERED)
        servers = [chat.guild(f"server-{number}") for number in range(bench.scaled(SERVERS))]
        channels = [
            chat.channel(f"{server.name}-room-{number}", guild=server)
            for server in servers
            for number in range(CHANNELS_A_SERVER)
        ]
        askers = [chat.user(f"Asker{number}") for number in range(len(channels))]
        await stage.fill(channels, STORED)

        def reply(body: Request) -> object:
            if not tool_results(body) and chance.random() < SEARCHING_SHARE:
                return model.searching(stage.talk, body)
            return model.reply(stage.talk)

        async def ask() -> float:
            number, start = chance.randrange(len(channels)), perf_counter()
            try:
                await stage.ask(channels[number], askers[number])
            finally:
                room.release()
            return perf_counter() - start

        async with stage.serving() as process:
            for channel in channels[::CHANNELS_A_SERVER]:
                await stage.share(channel)
            await stage.check_sharing(*channels[:2])
            stage.reply = reply
            header("Minute", "Replies", "MB", "Share of a core", "Whole reply, p50 ms", "p95")
            row(0, 0, f"{process.megabytes:,.0f}", "", "", "")
            start, replies, period = perf_counter(), 0, bench.scaled(SECONDS) / SAMPLES
            for sample in range(1, SAMPLES + 1):
                asking, cpu, due = [], process.cpu_seconds, perf_counter()
                while perf_counter() < start + sample * period:
                    await asyncio.sleep((due := due + 1 / bench.rate) - perf_counter())
                    await room.acquire()
                    asking.append(asyncio.create_task(ask()))
                replies += len(asking)
                seconds = await asyncio.gather(*asking)
                use = f"{process.megabytes:,.0f}", f"{(process.cpu_seconds - cpu) / period:.0%}"
                row(f"{sample * period / 60:.3g}", f"{replies:,}", *use, p50(seconds), p95(seconds))
