"""Event to model request, and first model text to first visible text, beside the bare bot."""

from benchmarks.speed.bench import PLATFORMS, Bench, header, p50, p95, row
from benchmarks.speed.stage import BOTS

STORED = 10_000
QUESTIONS = 200


async def run(bench: Bench) -> None:
    header("ms", "Bot", "To the model, p50", "p95", "To the screen, p50", "p95")
    for platform in PLATFORMS:
        async with bench.stage(platform) as stage:
            (channel,) = await stage.channels(1, STORED)
            for bot in BOTS:
                async with stage.serving(bot):
                    await stage.timed_questions(channel, 5)
                    timings = await stage.timed_questions(channel, bench.scaled(QUESTIONS))
                to_model, to_screen = zip(*timings, strict=True)
                row(platform, bot, p50(to_model), p95(to_model), p50(to_screen), p95(to_screen))
