"""What works across channels, through Discord, Slack, the command line and MCP."""

from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from datetime import UTC, datetime, timedelta
from functools import partial
from subprocess import PIPE
from time import perf_counter

from mcp import Client, StdioServerParameters

from benchmarks.speed import model
from benchmarks.speed.bench import Bench, p50, table
from benchmarks.speed.stage import Stage
from tests.fakes.chat import Channel
from tests.harness import BACKSCROLL

# Channels, and messages in each.
SIZES = ((5, 20), (100, 1_000))
ROLLED_OUT = ((3, 20), (15, 400))
# Few enough that a restart's questions stay inside `SLACK_BURST`.
REPEATS = 3
PIPED = 15

Figures = AsyncIterator[tuple[str, str]]


async def run(bench: Bench) -> None:
    in_chat, outside, rolling_out = {}, {}, {}
    sizes = [(min(count, bench.scaled(SIZES[-1][0])), size) for count, size in SIZES]
    for platform in bench.platforms:
        for count, size in sizes:
            async with bench.stage(platform) as stage:
                channels = await stage.channels(count, size)
                column = f"{count * size:,} in {count}"
                in_chat[f"{platform}, {column}"] = await chat_figures(stage, channels)
                if platform == "Discord":
                    outside[f"{column} channels"] = await outside_figures(stage, channels)
        rolling_out[platform] = {
            f"{count * size:,} messages in {count} channels": await _roll_out(
                bench, platform, count, size
            )
            for count, size in ROLLED_OUT
        }
    table("To the whole answer, p50 ms; messages in channels", in_chat)
    table("In a running process, p50 ms", outside)
    table("`/memory everywhere on`, seconds to finish", rolling_out)


async def chat_figures(stage: Stage, channels: Sequence[Channel]) -> dict[str, str]:
    home, talk = channels[0], stage.talk

    def ask(channel: Channel) -> Awaitable[float]:
        return _timed(stage.ask(channel))

    def command(line: str, containing: str = "") -> Awaitable[float]:
        return stage.timed_command(home, line, containing=containing)

    filters = f"from:{stage.people[3].name} after:30d"
    questions = {
        "a question in a channel": partial(ask, home),
        "a question in a DM": partial(ask, stage.chat.dm(stage.admin)),
        "a question that searches once": partial(_searching, stage, home),
    }
    searches = {
        "`/memory ask`": lambda: command(f"/memory ask {talk.question()}", model.END),
        "`/memory search WORDS`": lambda: command(f"/memory search {talk.question()}"),
        "the same, with `from:` and `after:`": lambda: command(
            f"/memory search {filters} {talk.question()}"
        ),
    }
    listings = {
        "`/memory search from: after:`": partial(command, f"/memory search {filters}", "room-"),
        "`/memory search has:link`": partial(command, "/memory search has:link"),
        "`/catchup all 1d` (up to 10,000 messages)": partial(command, "/catchup all 1d", model.END),
    }
    figures = {}
    # Only Slack needs the restarts, each of which gives it a new burst.
    groups = [questions, searches, listings]
    for cases in groups if stage.is_slack else [questions | searches | listings]:
        async with stage.serving(sharing=True, warm=False):
            await stage.check_sharing(home, channels[1])
            figures |= {title: await _repeated(case, REPEATS) for title, case in cases.items()}
    return figures


async def outside_figures(stage: Stage, channels: Sequence[Channel]) -> dict[str, str]:
    server = ("--server", channels[0].conversation.rpartition(":")[0])
    figures = {
        "`ask --server`": await _piped(stage, ("ask", *server), f"{model.END}\n"),
        "`search --server`": await _piped(stage, ("search", "--json", *server), "\n"),
    }
    return figures | {title: cell async for title, cell in _mcp(stage, server, channels[-1])}


async def _piped(stage: Stage, arguments: Sequence[str], ending: str) -> str:
    async with stage.command(*arguments, stdin=PIPE, stdout=PIPE) as process:

        def ask() -> Awaitable[float]:
            process.child.stdin.write(f"{stage.talk.question()}\n".encode())
            return _timed(process.child.stdout.readuntil(ending.encode()))

        await ask()
        return await _repeated(ask, PIPED)


async def _mcp(stage: Stage, server: Sequence[str], channel: Channel) -> Figures:
    question, name = stage.talk.question, stage.people[3].name
    cases = {
        "`search_messages`": lambda: ("search_messages", {"query": question()}),
        "`search_messages`, with `from:`": lambda: (
            "search_messages",
            {"query": f"from:{name} {question()}"},
        ),
        "`read_messages`, of one channel": lambda: ("read_messages", {"channel": channel.name}),
        "`read_messages`, of all": lambda: ("read_messages", {}),
        "`list_channels`": lambda: ("list_channels", {}),
    }
    command = StdioServerParameters(
        command=BACKSCROLL, args=["mcp", *server], env=stage.env, cwd=stage.folder
    )
    async with Client(command) as client:

        async def call(case: Callable[[], tuple[str, dict[str, str]]]) -> float:
            start, result = perf_counter(), await client.call_tool(*case())
            if result.is_error:
                raise RuntimeError(f"A tool gave: {result.content[0].text}")
            return perf_counter() - start

        for title, case in cases.items():
            await call(case)
            yield f"MCP's {title}", await _repeated(partial(call, case), PIPED)


async def _roll_out(bench: Bench, platform: str, count: int, size: int) -> str:
    async with bench.stage(platform) as stage:
        start = datetime.now(UTC) - timedelta(days=30)
        for channel in await stage.channels(count, 0):
            for number in range(size):
                author, time = stage.people[number % 7], start + timedelta(minutes=number)
                stage.chat.seed(channel, author, stage.talk.message(), time=time)
        async with stage.serving(warm=False):
            line = "/memory everywhere on confirm"
            seconds = await stage.timed_command(stage.lobby, line, containing="has finished")
        if (stored := await stage.stored()) < count * size:
            raise RuntimeError(f"Only {stored:,} of {count * size:,} messages were read in.")
    return f"{seconds:.1f}"


async def _searching(stage: Stage, channel: Channel) -> float:
    usual, stage.reply = stage.reply, partial(model.searching, stage.talk)
    seconds = await _timed(stage.ask(channel))
    stage.reply = usual
    return seconds


async def _timed(work: Awaitable[object]) -> float:
    start = perf_counter()
    await work
    return perf_counter() - start


async def _repeated(case: Callable[[], Awaitable[float]], count: int) -> str:
    return p50([await case() for _ in range(count)])
