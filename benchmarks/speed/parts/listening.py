"""Messages stored a second while listening, beside what the bare bot can receive."""

import asyncio
from itertools import cycle
from time import perf_counter, process_time

from benchmarks.speed.bench import Bench, header, row
from benchmarks.speed.stage import BOTS

CHANNELS = 20
MESSAGES = {"Discord": 30_000, "Slack": 10_000}


async def run(bench: Bench) -> None:
    header("", "Bot", "Messages a second", "CPU µs a message", "Fakes' share of a core")
    for platform in bench.platforms:
        for bot in BOTS:
            row(platform, bot, *await _measure(bench, platform, bot))


async def _measure(bench: Bench, platform: str, bot: str) -> list[str]:
    count = bench.scaled(MESSAGES[platform])
    async with bench.stage(platform) as stage:
        chat, channels = stage.chat, await stage.channels(CHANNELS, 0)
        texts = [stage.talk.message() for _ in range(count)]
        async with stage.serving(bot) as process:
            if bot != "bare":
                for channel in channels:
                    await chat.command(channel, stage.admin, "/memory listen on")
            if platform == "Slack":
                chat.sockets.retry_after = 3600
            start, cpu, own_cpu = perf_counter(), process.cpu_seconds, process_time()
            for text, channel, user in zip(texts, cycle(channels), cycle(stage.people[1:])):
                await chat.say(channel, user, text, mention=False)
            if platform == "Discord":
                # Its fake has only queued them so far, so making them is left out of the time.
                start, own_cpu = perf_counter(), process_time()
            # Events are taken in order, so these answers come once all before them are done.
            await asyncio.gather(*(stage.ask(channel, text="thanks") for channel in channels))
            seconds, cpu = perf_counter() - start, process.cpu_seconds - cpu
            share = (process_time() - own_cpu) / seconds
        if bot != "bare" and (stored := await stage.stored()) < count + 2 * CHANNELS:
            raise RuntimeError(f"Only {stored:,} of {count:,} messages were stored.")
    return [f"{count / seconds:,.0f}", f"{cpu / count * 1e6:,.0f}", f"{share:.0%}"]
