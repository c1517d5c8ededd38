"""`backscroll import` of each format, from its start to its exit, indexing included."""

from pathlib import Path

from benchmarks.speed import exports
from benchmarks.speed.bench import Bench, header, row
from benchmarks.speed.stage import Stage

MESSAGES = 100_000
SLACK_CHANNELS = 20
TITLES = ("Messages", "File MB", "Messages a second", "Peak MB", "Database MB")


async def run(bench: Bench) -> None:
    count = bench.scaled(MESSAGES // SLACK_CHANNELS) * SLACK_CHANNELS
    writers = {
        "Slack ZIP": lambda stage, path: exports.write_slack(
            path, SLACK_CHANNELS, count // SLACK_CHANNELS
        ),
        "DiscordChatExporter JSON": lambda stage, path: exports.write_discord(
            path, stage.lobby, count, stage.people
        ),
        "Backscroll's own": lambda stage, path: exports.write_backscroll(
            path, [stage.lobby], count, stage.people, stage.chat.bot
        ),
    }
    header("Format", *TITLES)
    for name, write in writers.items():
        async with bench.stage() as stage:
            write(stage, path := stage.folder / "export")
            row(name, *await measure(stage, path, count))


async def measure(stage: Stage, path: Path, count: int) -> list[str]:
    seconds, peak = await stage.run("import", path)
    if (stored := await stage.stored()) != count:
        raise RuntimeError(f"{stored:,} of {count:,} messages were stored.")
    figures = [f"{figure:,.0f}" for figure in (count, _megabytes(path), count / seconds, peak)]
    database = stage.folder / "backscroll.db"
    return [*figures, f"{_megabytes(database):,.0f}" if database.exists() else ""]


def _megabytes(path: Path) -> float:
    return path.stat().st_size / 1e6
