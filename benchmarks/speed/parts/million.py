"""A channel of 1,000,000 messages: importing it, restarting, and heavy work beside a crowd."""

from time import perf_counter

from benchmarks.speed import exports
from benchmarks.speed.bench import Bench, header, p50, p95, row
from benchmarks.speed.parts import crowd, imports
from benchmarks.speed.stage import PATIENCE, Stage
from tests.fakes.chat import Channel

MESSAGES = 1_000_000
IMPORTED_BESIDE = 100_000
RESTARTS = 2


async def run(bench: Bench) -> None:
    count = bench.scaled(MESSAGES)
    async with bench.stage() as stage:
        huge, path = stage.chat.channel("huge"), stage.folder / "export.json"
        exports.write_discord(path, huge, count, stage.people)
        header("Format", *imports.TITLES)
        row("DiscordChatExporter JSON", *await imports.measure(stage, path, count))
        await restart(stage, huge)
        await _beside_a_crowd(bench, stage, huge)


async def restart(stage: Stage, channel: Channel) -> None:
    header("Start to connected, s", "to first answer, s", "Then to the model, p50 ms", "p95", "MB")
    for _ in range(RESTARTS):
        async with stage.serving(warm=False) as process:
            connected = perf_counter() - process.started
            await stage.ask(channel)
            answered = perf_counter() - process.started
            seconds = [timing.to_model for timing in await stage.timed_questions(channel, 30)]
            peak = f"{process.peak_megabytes:,.0f}"
        row(f"{connected:.2f}", f"{answered:.2f}", p50(seconds), p95(seconds), peak)


async def _beside_a_crowd(bench: Bench, stage: Stage, huge: Channel) -> None:
    channels = await stage.channels(bench.scaled(crowd.CONVERSATIONS), crowd.STORED)
    path, count = stage.folder / "beside.json", bench.scaled(IMPORTED_BESIDE)
    exports.write_discord(path, stage.lobby, count, stage.people)
    forget = "/memory forget me confirm"
    cases = {
        f"an import of {count:,} messages": lambda: stage.run("import", path),
        "a cold load of the huge channel": lambda: stage.ask(huge),
        "`/memory forget me` of 16% of it": lambda: stage.chat.command(
            huge, stage.admin, forget, containing="Erased", timeout=PATIENCE
        ),
    }
    header("Meanwhile", *crowd.TITLES)
    async with stage.serving(watched=True) as process:
        for title, work in cases.items():
            row(title, *await crowd.converse(stage, process, channels, work))
