"""Event to model request, and first model text to first visible text, beside the bare bot."""

from statistics import median

from benchmarks.speed.bench import Bench, p50, p95, table
from benchmarks.speed.stage import SETTLING_SECONDS, SLACK_BURST, Timing

CHANNELS = 5
STORED = 10_000
QUESTIONS = 100
SLACK_RESTARTS = 3


async def run(bench: Bench) -> None:
    columns = {}
    for platform in bench.platforms:
        ours, bare = await _measure(bench, platform)
        to_model = [timing.to_model for timing in ours], [timing.to_model for timing in bare]
        to_screen = [timing.to_screen for timing in ours], [timing.to_screen for timing in bare]
        columns[platform] = {
            "Event to model request, p50 ms": " / ".join(map(p50, to_model)),
            "The same, p95": " / ".join(map(p95, to_model)),
            "Times the bare bot's p50": f"{median(to_model[0]) / median(to_model[1]):.1f}",
            "First model text to first visible text, p50 ms": " / ".join(map(p50, to_screen)),
        }
    table("Backscroll / the bare bot", columns)


async def _measure(bench: Bench, platform: str) -> tuple[list[Timing], list[Timing]]:
    """The two take turns, as the speed of a virtual machine drifts from second to second."""
    timings: list[Timing] = []
    bare_timings: list[Timing] = []
    async with bench.stage(platform) as stage, bench.stage(platform) as bare:
        channel, other, *_ = await stage.channels(CHANNELS, STORED // CHANNELS)
        for _ in range(SLACK_RESTARTS if stage.is_slack else 1):
            async with stage.serving(sharing=True) as process, bare.serving("bare"):
                await stage.check_sharing(channel, other)
                for _ in range(SLACK_BURST - 2 if stage.is_slack else bench.scaled(QUESTIONS)):
                    timings += await stage.timed_questions(channel, 1)
                    await process.idle(SETTLING_SECONDS)
                    bare_timings += await bare.timed_questions(bare.lobby, 1)
    return timings, bare_timings
