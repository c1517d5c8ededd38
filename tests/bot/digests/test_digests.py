import asyncio
import re
from datetime import UTC, datetime
from unittest import mock
from zoneinfo import ZoneInfo

import pytest

from adapters.platform import PlatformError
from bot.digests.daily import DailyDigests, next_due
from storage import clock, digests
from tests.harness import reply_prompts, until


def listing(body):
    """A point for each line, with its marker."""
    lines = re.findall(r"^(\[m\d+\]) [^:]+: (.*)", body["messages"][-1]["content"], re.MULTILINE)
    return "\n".join(f"- {text} {marker}" for marker, text in lines) or "OK"


async def workspace(bot):
    """Bo reads #ops and #hiring, but not #board."""
    chat = bot.chat
    bot.ops = chat.channel("ops")
    bot.hiring = chat.private_channel("hiring", [bot.ada, bot.bo])
    bot.board = chat.private_channel("board", [bot.ada])
    await bot.start()
    for channel in (bot.ops, bot.hiring, bot.board):
        await bot.command("/memory listen on", where=channel)
    await bot.command("/memory share on")
    bot.deploy = await bot.overhear("the deploy moves to Friday", where=bot.ops)
    await bot.overhear("Bo, please interview Kim", where=bot.hiring)
    await bot.overhear("we are selling the company", where=bot.board)
    bot.model.respond = listing


async def run_daily(bot, processes=1):
    """Makes every digest due, and returns those that Bo then has."""
    database = bot.services.database
    await database.write(
        lambda sql: sql.run("UPDATE preferences SET digest_due = 1 WHERE digest_due IS NOT NULL")
    )

    async def all_done():
        senders = [DailyDigests(bot.services, [bot.platform]) for _ in range(processes)]
        await asyncio.gather(*(sender.send_due() for sender in senders))
        due = await database.read(digests.due_by, clock.FOREVER)
        return all(it.due > clock.now() and it.due % clock.MINUTE == 0 for it in due)

    await until(all_done)
    return [said.text for said in bot.chat.bot_messages(bot.chat.dm(bot.bo))]


@pytest.mark.parametrize("in_dm", [False, True])
async def test_one_digest_covers_the_channels_that_the_asker_may_read(bot, in_dm):
    await workspace(bot)
    line, where = ("/catchup", bot.chat.dm(bot.bo)) if in_dm else ("/catchup all 2d", bot.general)
    text = (await bot.command(line, by=bot.bo, where=where, containing="since")).text
    assert "2 messages in 2 channels" in text
    assert "Friday (#ops)" in text
    assert "Kim (#hiring)" in text
    assert bot.chat.link(bot.deploy) in text
    assert not re.search("selling|board", text + "".join(reply_prompts(bot.model)))


async def test_each_channel_starts_where_the_asker_last_spoke_in_it(discord):
    await workspace(discord)
    await discord.overhear("back now", by=discord.bo, where=discord.ops)
    text = (await discord.command("/catchup all", by=discord.bo, containing="since")).text
    assert "Kim" in text
    assert "Friday" not in text


async def test_without_sharing_it_covers_one_channel_and_says_how_to_share(bot):
    await workspace(bot)
    await bot.command("/memory share off")
    text = (await bot.command("/catchup all", by=bot.bo, where=bot.ops, containing="since")).text
    assert "Friday" in text
    assert "Kim" not in text
    assert "/memory share on" in text
    assert "/memory share on" in (await bot.command("/catchup daily 9:00", by=bot.bo)).text


async def test_nothing_is_read_of_a_channel_whose_history_is_closed(discord):
    await workspace(discord)
    discord.chat.overwrite(discord.ops, discord.bo, deny=["read_message_history"])
    await discord.start()
    for line in ("/catchup 300d", "/catchup all 300d"):
        result = await discord.command(line, by=discord.bo, where=discord.ops, containing=" ")
        assert "Friday" not in result.text
    assert "Friday" not in "".join(reply_prompts(discord.model))


async def test_a_daily_digest_is_sent_once_and_not_on_a_quiet_day(bot):
    await workspace(bot)
    assert "09:05" in (await bot.command("/catchup daily 9:05", by=bot.bo)).text
    (first,) = await run_daily(bot, processes=3)
    assert "Friday (#ops)" in first
    assert "selling" not in first

    await bot.start()
    await bot.overhear("thanks!", where=bot.ops)
    assert await run_daily(bot) == [first]

    await bot.overhear("the offer went out", where=bot.hiring)
    await bot.overhear("the pager is fixed", where=bot.ops)
    bot.chat.set_members(bot.hiring, [bot.ada])
    await bot.start()
    _, second = await run_daily(bot)
    assert "pager" in second
    assert not re.search("offer|hiring|Friday", second)

    await bot.command("/catchup daily off", by=bot.bo)
    await bot.overhear("the disk is full", where=bot.ops)
    assert len(await run_daily(bot)) == 2


async def test_a_digest_that_cannot_be_sent_is_covered_by_the_next(discord):
    await workspace(discord)
    await discord.command("/catchup daily 09:00", by=discord.bo)
    with mock.patch.object(discord.platform, "send_direct", side_effect=PlatformError("Closed.")):
        assert await run_daily(discord) == []
    (digest,) = await run_daily(discord)
    assert "Friday" in digest


async def test_a_digest_is_covered_by_the_next_if_the_process_dies_as_it_sends_it(discord):
    await workspace(discord)
    await discord.command("/catchup daily 09:00", by=discord.bo)
    database = discord.services.database
    (found,) = await database.read(digests.due_by, clock.FOREVER)

    async def never_sent(*_):
        await asyncio.Event().wait()

    with mock.patch.object(type(discord.platform), "send_direct", side_effect=never_sent) as send:
        await database.write(digests.advance, found, 1, None)
        await discord.start()
        await until(lambda: send.called)
        await discord.stop()
    await discord.start()
    (left,) = await discord.services.database.read(digests.due_by, clock.FOREVER)
    assert left.due == next_due("09:00", UTC, clock.now())
    (digest,) = await run_daily(discord)
    assert "Friday" in digest


async def test_a_daily_digest_obeys_the_allow_lists_and_the_cap(slack):
    await workspace(slack)
    await slack.command("/catchup daily 09:00", by=slack.bo)
    await slack.start(daily_tokens_per_person=10)
    (digest,) = await run_daily(slack)
    assert "token limit" in digest
    assert reply_prompts(slack.model) == []

    await slack.overhear("the pager is fixed", where=slack.ops)
    await slack.start(allowed_users=slack.ada.id)
    assert await run_daily(slack) == [digest]


async def test_a_daily_digest_stops_with_the_role_that_allowed_it(discord):
    await workspace(discord)
    staff = discord.chat.role("staff")
    discord.chat.set_roles(discord.bo, staff)
    await discord.start(allowed_roles=staff.id)
    await discord.command("/catchup daily 09:00", by=discord.bo, containing="Each day")
    (digest,) = await run_daily(discord)

    await discord.overhear("the pager is fixed", where=discord.ops)
    discord.chat.set_roles(discord.bo)
    assert await run_daily(discord) == [digest]


async def test_the_running_bot_sends_it_in_the_persons_zone(slack):
    await workspace(slack)
    await slack.command("/catchup daily 09:00", by=slack.bo)
    await slack.command("/memory timezone Asia/Tokyo", by=slack.bo)
    (found,) = await slack.services.database.read(digests.due_by, clock.FOREVER)
    assert found.due % clock.DAY == 0

    await slack.services.database.write(digests.advance, found, 1, None)
    await slack.start()
    (digest,) = await until(lambda: slack.chat.bot_messages(slack.chat.dm(slack.bo)))
    assert "JST" in digest.text


@pytest.mark.parametrize("line", ["daily", "daily 24:00", "daily 9am", "daily 09:00 x"])
async def test_a_wrong_time_names_the_form(slack, line):
    assert "/catchup daily 09:00" in (await slack.command(f"/catchup {line}")).text


@pytest.mark.parametrize(
    ("time", "after", "due"),
    [
        ("09:00", "2026-03-07T08:59-08:00", "2026-03-07T09:00-08:00"),
        ("09:00", "2026-03-07T09:00-08:00", "2026-03-08T09:00-07:00"),
        ("02:30", "2026-03-07T12:00-08:00", "2026-03-08T03:30-07:00"),
        ("01:30", "2026-11-01T01:31-07:00", "2026-11-02T01:30-08:00"),
    ],
)
def test_it_is_due_once_a_day_when_the_clocks_change(time, after, due):
    after, due = (clock.from_datetime(datetime.fromisoformat(it)) for it in (after, due))
    assert next_due(time, ZoneInfo("America/Los_Angeles"), after) == due
