"""Replies a second over 100 channels, with peak memory, beside the bare bot."""

import asyncio
from collections.abc import Sequence
from time import perf_counter, process_time

from benchmarks.speed.bench import PLATFORMS, Bench, header, ms, row
from benchmarks.speed.stage import BOTS, Stage
from tests.fakes.chat import Channel

CHANNELS = 100
STORED = 1_000
WARM_UP_SECONDS = 3
SECONDS = 12


async def run(bench: Bench) -> None:
    header("", "Bot", "Replies a second", "CPU ms a reply", "Peak MB", "Fakes' share of a core")
    for platform in PLATFORMS:
        async with bench.stage(platform) as stage:
            new = await stage.channels(CHANNELS, 0, "new")
            for bot in BOTS:
                row(platform, bot, *await _measure(bench, stage, bot, new))
            if platform == "Discord":
                old = await stage.channels(CHANNELS, STORED, "old")
                figures = await _measure(bench, stage, "Backscroll", old)
                row(platform, f"Backscroll, {STORED:,} messages a channel", *figures)


async def _measure(bench: Bench, stage: Stage, bot: str, channels: Sequence[Channel]) -> list[str]:
    async with stage.serving(bot) as process:
        await _converse(stage, channels, WARM_UP_SECONDS)
        start, cpu, own_cpu = perf_counter(), process.cpu_seconds, process_time()
        replies = await _converse(stage, channels, bench.scaled(SECONDS))
        seconds = perf_counter() - start
        return [
            f"{replies / seconds:,.0f}",
            ms((process.cpu_seconds - cpu) / replies),
            f"{process.peak_megabytes:,.0f}",
            f"{(process_time() - own_cpu) / seconds:.0%}",
        ]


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
