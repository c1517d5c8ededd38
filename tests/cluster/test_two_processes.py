"""Two processes of the installed command on one database. They start once, for the whole story."""

import asyncio
import re
from contextlib import AsyncExitStack

import aiohttp
import pytest

from storage.database.connect import opened
from storage.messages.questions import REPLY_JOB
from tests.cluster.server import free_port, own_server
from tests.fakes.discord import FakeDiscord
from tests.fakes.model import Answer
from tests.fakes.slack import FakeSlack
from tests.harness import Installed, reply_prompts, until, without_hint

DAILY_TOKENS = 1_000_000


class Pair:
    """Process N has Discord's shard N, and with it `channels[N]`. Both take Slack's events."""

    async def start(self, stack, folder, model):
        enter = stack.enter_async_context
        self.model, self.ports = model, [free_port(), free_port()]
        self.server = await enter(own_server())
        self.http = await enter(aiohttp.ClientSession())
        self.discord = discord = await enter(FakeDiscord(rate_limits=False))
        self.slack = slack = await enter(FakeSlack(rate_limits=False, echo=False))
        self.ada, self.sam = discord.user("Ada", admin=True), slack.user("Sam", admin=True)
        self.channels = [discord.channel("one"), discord.channel("two", guild=discord.guild("Two"))]
        settings = (
            model.env
            | discord.env
            | slack.env
            | {"daily_tokens": DAILY_TOKENS, "daily_tokens_per_person": 0}
        )
        backscroll = Installed(folder, **settings, database=self.server.url, discord_shard_count=2)
        self.processes = [
            await enter(backscroll.running(discord_shard_ids=shard, monitor_port=port))
            for shard, port in enumerate(self.ports)
        ]
        await asyncio.gather(discord.connected(2), slack.connected(2))
        await self.until_health()
        self.database = await enter(opened(self.server.url))

    async def until_health(self, *, of=(0, 1), **parts):
        wanted = {"database": True, "discord": True, "slack": True} | parts

        async def reached(port):
            async with self.http.get(f"http://127.0.0.1:{port}/health") as health:
                return (health.status, await health.json()) == (503 if parts else 200, wanted)

        await asyncio.gather(*(until(lambda n=n: reached(self.ports[n])) for n in of))

    async def replies_delivered(self):
        """By each process."""
        counts = []
        for port in self.ports:
            async with self.http.get(f"http://127.0.0.1:{port}/metrics") as metrics:
                counts.append(int(re.search(r"replies_total (\d+)", await metrics.text())[1]))
        return counts

    async def rows(self, statement, *parameters):
        return await self.database.read(lambda sql: sql.rows(statement, *parameters))

    async def until_rows(self, statement, *parameters, present=True):
        async def reached():
            return bool(await self.rows(statement, *parameters)) == present

        await until(reached)

    async def idle(self):
        await self.until_rows("SELECT 1 FROM leases WHERE kind = ?", REPLY_JOB, present=False)

    async def ask(self, shard, text):
        said = await self.discord.say(self.channels[shard], self.ada, text)
        answer = await self.discord.answer_to(said)
        await self.idle()
        return answer

    async def ask_each_on_slack(self, text):
        """The fake deals events to its connections in turn, and a DM is one event."""
        asked, before = [], await self.replies_delivered()
        for _ in self.processes:
            asked.append(await self.slack.say(self.slack.dm(self.sam), self.sam, text))
            await self.slack.answer_to(asked[-1])
            await self.idle()
        assert await self.replies_delivered() == [count + 1 for count in before]
        return asked, reply_prompts(self.model)[-2:]


@pytest.fixture
async def pair(tmp_path, model):
    async with AsyncExitStack() as stack:
        pair = Pair()
        await pair.start(stack, tmp_path, model)
        yield pair


async def test_two_processes_share_one_database(pair):
    await each_mention_has_one_answer(pair)
    await a_deletion_and_a_switch_reach_the_other(pair)
    await spent_tokens_reach_the_other(pair)
    await both_ride_out_a_database_restart(pair)
    await the_survivor_finishes_what_a_killed_one_left(pair)
    await health_follows_the_connections(pair)
    assert pair.discord.violations == pair.slack.violations == []


async def each_mention_has_one_answer(pair):
    """A Slack mention is two events, so each process hears of every one."""
    slack, discord, room = pair.slack, pair.discord, pair.slack.channel("general")
    on_slack = [await slack.say(room, pair.sam, f"question {n}") for n in range(10)]
    on_discord = [await discord.say(where, pair.ada, "hello") for where in pair.channels * 3]
    await asyncio.gather(*map(slack.answer_to, on_slack), *map(discord.answer_to, on_discord))
    await slack.acknowledged()
    await pair.idle()
    assert len(slack.bot_messages(room)) == 10
    assert [len(discord.bot_messages(where)) for where in pair.channels] == [3, 3]
    assert len(reply_prompts(pair.model)) == 16


async def a_deletion_and_a_switch_reach_the_other(pair):
    secrets, _ = await pair.ask_each_on_slack("the door code is marzipan")
    _, prompts = await pair.ask_each_on_slack("what is the door code?")
    assert all("marzipan" in prompt for prompt in prompts)

    for said in secrets:
        await pair.slack.delete(said)
    await pair.until_rows("SELECT 1 FROM messages WHERE text LIKE ?", "%marzipan%", present=False)
    _, prompts = await pair.ask_each_on_slack("tell me the code")
    assert all("door code?" in prompt and "marzipan" not in prompt for prompt in prompts)

    await pair.slack.command(pair.slack.dm(pair.sam), pair.sam, "/memory-type window 1")
    _, prompts = await pair.ask_each_on_slack("and now?")
    assert not any("door code?" in prompt for prompt in prompts)


async def spent_tokens_reach_the_other(pair):
    async def add(tokens):
        statement = "UPDATE spending SET replies = replies + ? WHERE account = 'bot'"
        await pair.database.write(lambda sql: sql.run(statement, tokens))

    ((spent,),) = await pair.rows("SELECT SUM(replies + upkeep) FROM spending WHERE account='bot'")
    nearly_all = DAILY_TOKENS - int(spent) - 1_500
    await add(nearly_all)
    assert await pair.ask(1, "is there room?") == "OK"
    pair.model.replies.append("long " * 1_200)
    assert "long" in await pair.ask(0, "use up the rest")
    assert "token limit" in await pair.ask(1, "is there room?")
    await add(-nearly_all)


async def both_ride_out_a_database_restart(pair):
    discord, released = pair.discord, asyncio.Event()
    pair.model.replies.append(Answer("Begun before", gate=released))
    under_way = await discord.say(pair.channels[0], pair.ada, "a slow one")
    await until(lambda: not pair.model.replies)
    calls = len(reply_prompts(pair.model))

    await pair.server.stop()
    released.set()
    meanwhile = [await discord.say(where, pair.ada, "anyone there?") for where in pair.channels]
    await pair.until_health(database=False)
    await pair.server.start()

    assert without_hint(await discord.answer_to(under_way)) == "Begun before"
    assert [await discord.answer_to(said) for said in meanwhile] == ["OK", "OK"]
    await pair.until_health()
    await pair.idle()
    assert await pair.rows("SELECT 1 FROM messages WHERE text = 'Begun before'")
    assert len(reply_prompts(pair.model)) == calls + 2


async def the_survivor_finishes_what_a_killed_one_left(pair):
    model, slack, dm = pair.model, pair.slack, pair.slack.dm(pair.sam)
    model.upkeep = lambda body: Answer("Never sent", gate=asyncio.Event())
    await pair.discord.command(pair.channels[0], pair.ada, "/memory-type summary")
    await pair.ask(0, "sum this up")
    await until(lambda: model.active == 1)
    ((doomed,),) = await pair.rows("SELECT owner FROM leases WHERE kind = 'upkeep'")

    # One question for each process. The survivor's own is let go after the kill.
    released = asyncio.Event()
    model.replies += [Answer("Its own", gate=released)] * 2
    questions = [await slack.say(dm, pair.sam, "well?")]
    kim = slack.user("Kim")
    questions.append(await slack.say(slack.dm(kim), kim, "well?"))
    await until(lambda: model.active == 3)
    assert not await pair.rows("SELECT 1 FROM segments WHERE items > 0")
    pair.processes[0].kill()
    await pair.processes[0].wait()
    model.upkeep = lambda body: "They talked."
    model.replies.append("Taken over")
    released.set()

    # Spares the wait for its leases to run out.
    statement = "UPDATE leases SET expires = 0 WHERE owner = ?"
    assert await pair.database.write(lambda sql: sql.run(statement, doomed)) == 2
    answers = [await slack.answer_to(said) for said in questions]
    assert sorted(answers) == ["Its own", "Taken over"]
    await pair.until_rows("SELECT 1 FROM leases", present=False)
    assert await pair.rows("SELECT 1 FROM segments WHERE items > 0")


async def health_follows_the_connections(pair):
    pair.slack.fail("apps.connections.open", 503, times=1_000)
    await pair.slack.disconnect()
    await pair.until_health(of=[1], slack=False)
    pair.slack.api.faults.clear()
    await pair.until_health(of=[1])

    # A resumed session is back too soon for a health check to be sure of seeing the gap.
    await pair.discord.disconnect(resumable=False)
    await pair.until_health(of=[1], discord=False)
    await pair.until_health(of=[1])
