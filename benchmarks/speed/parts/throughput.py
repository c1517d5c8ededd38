"""Replies a second over 100 channels, with peak memory, beside the bare bot."""

import asyncio
from collections.abc import Sequence
from time import perf_counter

from benchmarks.speed.bench import Bench, header, ms, row
from benchmarks.speed.process import Process
from benchmarks.speed.stage import Stage
from tests.fakes.chat import Channel

CHANNELS = 100
STORED = 1_000
WARM_UP_SECONDS = 2
SECONDS = 6


async def run(bench: Bench) -> None:
    header("", "Bot", "Replies a second", "Of the bare bot's", "CPU ms a reply", "Peak MB")
    for platform in bench.platforms:
        async with bench.stage(platform) as stage:
            channels = await stage.channels(CHANNELS, STORED)
            async with stage.serving("bare") as process:
                bare, *costs = await _measure(bench, stage, process, channels)
            row(platform, "bare", f"{bare:,.0f}", "", *costs)
            for title, sharing in (("sharing off", False), ("sharing on", True)):
                async with stage.serving(sharing=sharing) as process:
                    rate, *costs = await _measure(bench, stage, process, channels)
                row(platform, f"Backscroll, {title}", f"{rate:,.0f}", f"{rate / bare:.0%}", *costs)


async def _measure(
    bench: Bench, stage: Stage, process: Process, channels: Sequence[Channel]
) -> tuple[float, str, str]:
    await _converse(stage, channels, WARM_UP_SECONDS)
    start, cpu = perf_counter(), process.cpu_seconds
    replies = await _converse(stage, channels, bench.scaled(SECONDS))
    rate = replies / (perf_counter() - start)
    return rate, ms((process.cpu_seconds - cpu) / replies), f"{process.peak_megabytes:,.0f}"


async def _converse(stage: Stage, channels: Sequence[Channel], seconds: float) -> int:
    """Each channel asks again as soon as it has its whole answer."""
    deadline = perf_counter() + seconds

    async def converse(channel: Channel) -> int:
        user, replies = stage.chat.user(f"Asker{channel.id}"), 0
        while perf_counter() < deadline:
            await stage.ask(channel, user)
            replies += 1
        return replies

    return sum(await asyncio.gather(*map(converse, channels)))
