"""1,000 conversations streaming at once from a slow model, and the longest event-loop stall."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Sequence
from time import perf_counter

from benchmarks.speed import model
from benchmarks.speed.bench import Bench, header, ms, row
from benchmarks.speed.process import Process
from benchmarks.speed.stage import Stage
from tests.fakes.chat import Channel
from tests.fakes.model import Answer, Request, prompt_of

CONVERSATIONS = 1_000
STORED = 100
CHUNKS = 30
CHUNK_SECONDS = 0.5
TITLES = ("Streaming at once", "Right answers", "Longest stall, ms", "Peak MB")

_TAG = re.compile(r"tag\d+x")


async def run(bench: Bench) -> None:
    header("", *TITLES)
    for platform in bench.platforms:
        async with bench.stage(platform) as stage:
            channels = await stage.channels(bench.scaled(CONVERSATIONS), STORED)
            async with stage.serving(watched=True) as process:
                row(platform, *await converse(stage, process, channels))


async def converse(
    stage: Stage,
    process: Process,
    channels: Sequence[Channel],
    meanwhile: Callable[[], Awaitable[object]] | None = None,
) -> list[str]:
    """All ask in the same instant. An answer is right if it is whole, alone and the asker's own."""
    usual, most = stage.reply, 0
    all_streaming = asyncio.Event()

    def echo(body: Request) -> Answer:
        nonlocal most
        most = max(most, stage.model.active + 1)
        if most >= len(channels):
            all_streaming.set()
        # Any other conversation's tag in the prompt shows up in the answer.
        return Answer(_chunks("".join(set(_TAG.findall(prompt_of(body))))), delay=CHUNK_SECONDS)

    async def ask(number: int, channel: Channel) -> bool:
        before, tag = len(stage.chat.bot_messages(channel)), f"tag{number}x"
        user = stage.people[number % len(stage.people)]
        answer = await stage.ask(channel, user, f"{tag} {stage.talk.question()}")
        alone = len(stage.chat.bot_messages(channel)) == before + 1
        return alone and answer == "".join(_chunks(tag))

    stage.reply, start = echo, perf_counter()
    answers = asyncio.gather(*(ask(number, channel) for number, channel in enumerate(channels)))
    if meanwhile:
        streaming = asyncio.ensure_future(all_streaming.wait())
        await asyncio.wait([streaming, answers], return_when=asyncio.FIRST_COMPLETED)
        streaming.cancel()
        stage.reply = lambda body: echo(body) if _TAG.search(prompt_of(body)) else usual(body)
        await meanwhile()
    right = sum(await answers)
    stage.reply = usual
    stall = ms(stage.longest_stall(start))
    return [f"{most:,}", f"{right:,} of {len(channels):,}", stall, f"{process.peak_megabytes:,.0f}"]


def _chunks(tag: str) -> list[str]:
    return [*(f"{tag} {number} " for number in range(CHUNKS)), model.END]
