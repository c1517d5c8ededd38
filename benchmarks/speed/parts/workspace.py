"""1,000,000 messages in 1,000 channels that share, through the whole bot."""

from benchmarks.speed.bench import Bench, table
from benchmarks.speed.parts import across, million

CHANNELS = 1_000
STORED = 1_000


async def run(bench: Bench) -> None:
    async with bench.stage() as stage:
        channels = await stage.channels(bench.scaled(CHANNELS), STORED)
        async with stage.serving(sharing=True, warm=False):
            pass
        await million.restart(stage, channels[0])
        figures = await across.chat_figures(stage, channels)
        figures |= await across.outside_figures(stage, channels)
    table("To the whole answer", {"p50 ms": figures})
