"""Listening, backfill, gaps and catching up."""

from datetime import UTC, datetime, timedelta
from unittest import mock

from discord.utils import snowflake_time

from bot.ingest.history import BACKFILL_JOB, Bookmark
from storage import conversations, leases
from storage.leases import Job
from tests.harness import reply_prompts, until


def ago(**span):
    return datetime.now(UTC) - timedelta(**span)


async def test_listening_is_announced_and_costs_no_model_call(bot):
    await bot.command("/memory listen on")
    assert "every message" in bot.chat.bot_messages(bot.general)[0].text
    await bot.overhear("the standup moves to ten", by=bot.bo)
    assert bot.model.requests == []
    await bot.ask("when is the standup?")
    assert "Bo: the standup moves to ten" in bot.prompt

    await bot.command("/memory listen off")
    await bot.say("unheard", mention=False)
    await bot.ask("hello")
    assert "unheard" not in await bot.stored()


async def test_a_window_keeps_its_exchanges_in_a_busy_channel(discord):
    await discord.command("/memory listen on")
    await discord.command("/memory-type window 1")
    await discord.ask("I am planning a picnic")
    for number in range(30):
        await discord.overhear(f"chatter {number}.", by=discord.bo)
    await discord.ask("what am I planning?")
    assert "planning a picnic" in discord.prompt
    assert "chatter 29." in discord.prompt
    assert discord.prompt.count("chatter") == 2


async def test_backfill_reads_threads_can_run_twice_and_revives_nothing(bot):
    chat, general = bot.chat, bot.general
    chat.seed(general, bot.ada, "too old", time=ago(days=9))
    root = chat.seed(general, bot.ada, "a root", time=ago(days=2))
    chat.seed(general, bot.ada, "in its thread", time=ago(days=1), thread=root)
    chat.seed(general, bot.bo, "from Bo", time=ago(hours=5))
    await bot.command("/memory listen on")
    done = await bot.command("/memory backfill 7", containing="finished")
    assert "3 messages added" in done.text
    assert await bot.stored() == ["a root", "in its thread", "from Bo"]

    await bot.command("/memory optout confirm", by=bot.bo)
    await bot.command("/memory optin", by=bot.bo)
    await bot.command("/memory forget root confirm")
    again = await bot.command("/memory backfill", containing="finished")
    assert "1 message added, 1 already known, 2 skipped" in again.text
    assert await bot.stored() == ["too old", "in its thread"]
    assert bot.model.requests == []


async def test_after_downtime_it_fills_the_gap_and_follows_changes(bot):
    bot.chat.seed(bot.general, bot.bo, "before listening", time=ago(days=1))
    await bot.command("/memory listen on")
    await bot.overhear("stays")
    edited, deleted = await bot.overhear("at nine"), await bot.overhear("oops")
    await bot.stop()
    await bot.chat.edit(edited, "at ten")
    await bot.chat.delete(deleted)
    bot.chat.seed(bot.general, bot.bo, "missed")
    await bot.start()
    await bot.until_erased("oops")
    await bot.until_stored("missed")
    await bot.until_stored("at ten")
    assert await bot.stored() == ["stays", "at ten", "missed"]


async def test_catchup_without_listening_reads_history_and_stores_none(bot):
    chat, general = bot.chat, bot.general
    chat.seed(general, bot.ada, "old news", time=ago(hours=9))
    chat.seed(general, bot.bo, "off to lunch", time=ago(hours=8))
    decision = chat.seed(general, bot.ada, "we ship on Friday", time=ago(hours=2))
    bot.model.replies.append("Decided: ship on Friday [m1]")
    result = await bot.command("/catchup", by=bot.bo, containing="Decided")
    assert result.private
    assert "1 message since" in result.text
    assert chat.link(decision) in result.text
    assert "old news" not in bot.prompt
    assert await bot.stored() == []

    assert "3 messages since" in (await bot.command("/catchup 2d", containing="since")).text


async def test_catchup_leaves_out_the_opted_out_and_counts_against_the_cap(discord):
    discord.chat.seed(discord.general, discord.bo, "private view", time=ago(hours=2))
    discord.chat.seed(discord.general, discord.ada, "public view", time=ago(hours=1))
    await discord.command("/memory optout", by=discord.bo)
    await discord.command("/catchup 3h", containing="since")
    assert "private view" not in "".join(reply_prompts(discord.model))
    assert "replies 0," not in (await discord.command("/memory usage")).text

    await discord.start(daily_tokens=10)
    capped = await discord.command("/catchup 3h", containing="since")
    assert "token limit" in capped.text
    assert "public view" in capped.text


async def test_catchup_reaches_back_before_listening_began(bot):
    chat, general = bot.chat, bot.general
    chat.seed(general, bot.ada, "old news", time=ago(hours=9))
    chat.seed(general, bot.bo, "off to lunch", time=ago(hours=8))
    chat.seed(general, bot.ada, "we ship on Friday", time=ago(hours=2))
    await bot.command("/memory listen on")
    await bot.overhear("and test on Thursday")
    assert "2 messages since" in (await bot.command("/catchup", by=bot.bo, containing="UTC")).text
    assert "Friday" in bot.prompt
    assert await bot.stored() == ["and test on Thursday"]

    await bot.command("/memory backfill", containing="finished")
    assert "4 messages since" in (await bot.command("/catchup 2d", containing="UTC")).text


async def test_catchup_reads_only_what_was_missed_while_listening_was_off(discord):
    await discord.command("/memory listen on")
    await discord.overhear("off to lunch", by=discord.bo)
    heard = await discord.overhear("heard")
    await discord.command("/memory listen off")
    discord.chat.seed(discord.general, discord.ada, "missed")
    await discord.command("/memory listen on")
    with mock.patch.object(discord.platform, "history", wraps=discord.platform.history) as history:
        result = await discord.command("/catchup", by=discord.bo, containing="UTC")
    assert "2 messages since" in result.text
    assert history.call_args.args[1] == snowflake_time(int(heard.id))


async def test_an_empty_catchup_suggests_a_longer_period(slack):
    assert "`/catchup 14d`" in (await slack.command("/catchup", containing="UTC")).text


async def test_a_resumed_backfill_tells_the_channel_when_it_is_done(bot):
    bot.chat.seed(bot.general, bot.bo, "long ago", time=ago(days=9))
    await bot.command("/memory listen on")
    database = bot.services.database
    conversation = await database.read(conversations.find, bot.general.conversation)
    await database.write(leases.offer, Job(conversation.key, BACKFILL_JOB), str(Bookmark(None)))
    await bot.start()
    await until(lambda: "has finished" in bot.chat.bot_messages(bot.general)[-1].text)
    assert await bot.stored() == ["long ago"]


async def test_a_resumed_backfill_that_fails_tells_its_admin(discord):
    await discord.command("/memory listen on")
    database = discord.services.database
    conversation = await database.read(conversations.find, discord.general.conversation)
    discord.chat.deny(discord.general, "read_message_history")
    bookmark = Bookmark(None, admin=discord.ada.id)
    await database.write(leases.offer, Job(conversation.key, BACKFILL_JOB), str(bookmark))
    await discord.start()
    (told,) = await until(lambda: discord.chat.bot_messages(discord.chat.dm(discord.ada)))
    assert "#general failed" in told.text
    assert "Read Message History" in told.text
