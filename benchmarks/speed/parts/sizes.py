"""Every memory type and every command, at 100, 10,000 and 100,000 stored messages."""

from collections.abc import AsyncIterator

from benchmarks.speed.bench import Bench, ms, p50, table
from benchmarks.speed.stage import Stage
from memory.types import TYPES
from tests.fakes.chat import Channel, User

SIZES = (100, 10_000, 100_000)
QUESTIONS = 15
REPEATS = 3
BACKFILLED = 1_000

Figures = AsyncIterator[tuple[str, str]]


async def run(bench: Bench) -> None:
    types, commands = {}, {}
    for size in sorted({min(size, bench.scaled(SIZES[-1])) for size in SIZES}):
        async with bench.stage() as stage:
            channel, column = stage.chat.channel("room"), f"{size:,} messages"
            await stage.fill([channel], size, replies=True)
            async with stage.serving() as process:
                await process.idle(0.5)
                types[column] = {name: cell async for name, cell in _types(stage, channel)}
                commands[column] = {name: cell async for name, cell in _commands(stage, channel)}
    table("Event to model request, p50 ms", types)
    table("Command to answer, ms", commands)


async def _types(stage: Stage, channel: Channel) -> Figures:
    """Each after its upkeep has read the whole history, and with the channel's size kept up."""
    for kind in TYPES:
        await _choose(stage, channel, kind.name)
        timings = await stage.timed_questions(channel, QUESTIONS)
        yield f"`{kind.name}`", p50(timing.to_model for timing in timings)
        # The questions go again, and their replies with them.
        await stage.chat.bulk_delete(_questions(stage, channel))


def _questions(stage: Stage, channel: Channel) -> list[object]:
    messages = (stage.chat.world.messages[str(number)] for number in channel.message_ids)
    return [message for message in messages if message.user is stage.admin]


async def _choose(stage: Stage, channel: Channel, name: str) -> None:
    await stage.timed_command(channel, f"/memory-type {name}")
    await stage.ask(channel)
    await stage.upkeep_done()


async def _commands(stage: Stage, channel: Channel) -> Figures:
    async def timed(line: str, title: str = "", by: User | None = None) -> tuple[str, str]:
        return title or f"`{line}`", ms(await stage.timed_command(channel, line, by))

    async def repeated(line: str, title: str = "", by: User | None = None) -> tuple[str, str]:
        seconds = [await stage.timed_command(channel, line, by) for _ in range(REPEATS)]
        return title or f"`{line}`", p50(seconds)

    member, other = stage.people[5:7]
    for name in ("graph", "summary", "auto"):
        await _choose(stage, channel, name)
        yield await repeated("/memory show", f"`/memory show`, under `{name}`")
    yield await repeated("/memory-type")
    yield await repeated("/memory-type auto", "`/memory-type NAME`")
    yield await repeated("/memory why")
    yield await repeated(f"/memory search {stage.talk.question()}", "`/memory search`")
    yield await repeated("/memory remember the key is under the pot", "`/memory remember`")
    yield await repeated("/memory usage")
    yield await repeated("/memory set persona Be brief.", "`/memory set persona`")
    yield await repeated("/memory set retention 3000", "`/memory set retention`")
    yield await timed("/memory listen on")
    yield await repeated("/catchup 3h")
    yield await repeated("/catchup 300d", "`/catchup 300d` (up to 10,000 messages)")
    yield await repeated("/memory export", "`/memory export`, a member's", member)
    yield await timed("/memory export", "`/memory export`, the channel's")
    for _ in range(BACKFILLED):
        stage.chat.seed(channel, other, stage.talk.message())
    yield await timed("/memory backfill", f"`/memory backfill` of {BACKFILLED:,}")
    oldest = f"https://discord.com/channels/{channel.guild.id}/{channel.id}/{10**17 + 2}"
    yield await timed(f"/memory forget {oldest} confirm", "`/memory forget LINK confirm`")
    yield await repeated("/memory forget example com", "`/memory forget WORDS` (2% match)")
    yield await timed("/memory forget example com confirm", "`/memory forget WORDS confirm`")
    yield await repeated("/memory forget me", "`/memory forget me` (6% of the channel)", member)
    yield await timed("/memory forget me confirm", by=member)
    yield await repeated("/memory optout", by=other)
    yield await timed("/memory optout confirm", by=other)
    yield await timed("/memory optin", by=other)
    yield await repeated("/memory forget all")
    yield await timed("/memory forget all confirm")
