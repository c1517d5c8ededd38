"""`/memory everywhere`."""

import asyncio
from datetime import UTC, datetime, timedelta

import pytest

from adapters.platform import PlatformError
from adapters.posts import Place
from bot.ingest import channels, everywhere, history
from bot.ingest.events import Events
from storage import conversations, servers
from tests.harness import until


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr("bot.runtime.recovery.RESUME_SECONDS", 0.05)
    monkeypatch.setattr(everywhere, "WATCH_SECONDS", 0.02)


def unjoined(bot, name):
    is_slack = bot.platform.name == "slack"
    return bot.chat.channel(name, member=False) if is_slack else bot.chat.channel(name)


def ago(days):
    return datetime.now(UTC) - timedelta(days)


async def turn_on(bot, days=""):
    return await bot.command(f"/memory everywhere on {days} confirm", containing="finished")


async def heard(bot):
    listened = await bot.services.database.read(conversations.listened_to)
    return {conversation.name for conversation in listened}


async def until_heard(bot, *names):
    async def reached():
        return await heard(bot) == set(names)

    await until(reached)


def announcements(bot, channel):
    return sum("every message" in said.text for said in bot.chat.bot_messages(channel))


async def test_it_says_what_it_will_do_and_then_does_the_whole_set_up(bot):
    launch, hiring = unjoined(bot, "launch"), bot.chat.private_channel("hiring", [bot.ada])
    bot.chat.seed(launch, bot.bo, "too old", time=ago(91))
    bot.chat.seed(launch, bot.bo, "Orion ships on March 17", time=ago(89))
    bot.chat.seed(hiring, bot.ada, "the offer is 85000", time=ago(1))
    assert "server admin" in (await bot.command("/memory everywhere on confirm", by=bot.bo)).text
    preview = await bot.command("/memory everywhere on")
    assert "2 public channels" in preview.text and "90 days" in preview.text
    assert "cannot be undone" not in preview.text
    assert await heard(bot) == set()

    assert "2 public channels, and remember 1 message" in (await turn_on(bot)).text
    assert await bot.stored(launch) + await bot.stored(hiring) == ["Orion ships on March 17"]
    assert bot.model.requests == []
    await bot.overhear("live", where=launch)
    await bot.ask("when does Orion ship?")
    assert "March 17" in bot.prompt

    await turn_on(bot, 100)
    assert "too old" in await bot.stored(launch)
    assert [announcements(bot, each) for each in (bot.general, launch, hiring)] == [1, 1, 0]


async def test_a_channels_own_choice_outranks_it_and_off_erases_nothing(bot):
    own, kept, before, after = map(bot.chat.channel, ("own", "kept", "before", "after"))
    await bot.command("/memory listen on", where=own)
    await bot.command("/memory listen off", where=before)
    await turn_on(bot)
    await bot.command("/memory listen off", where=after)
    await bot.command("/memory listen on", where=kept)
    await turn_on(bot)
    assert await heard(bot) == {"general", "own", "kept"}

    await bot.overhear("stays")
    assert "1 channel" in (await bot.command("/memory everywhere off")).text
    assert await heard(bot) == {"own", "kept"}
    assert await bot.services.database.read(servers.sharing) == []
    assert await bot.stored() == ["stays"]
    await turn_on(bot)
    assert await heard(bot) == {"general", "own", "kept"}


async def test_it_follows_channels_that_appear_or_turn_private_also_while_away(bot):
    await turn_on(bot)
    if bot.platform.name == "slack":
        later = await bot.chat.create_channel("later")
    else:
        later = bot.chat.channel("later")
    await until_heard(bot, "general", "later")
    bot.chat.set_members(later, [bot.ada])
    await until_heard(bot, "general")
    bot.chat.make_public(later)
    await until_heard(bot, "general", "later")
    assert announcements(bot, later) == 2

    await bot.stop()
    if bot.platform.name == "slack":
        bot.chat.sockets.withheld = True
    missed = unjoined(bot, "missed")
    bot.chat.seed(missed, bot.bo, "said while away")
    bot.chat.set_members(later, [bot.ada])
    await bot.start()
    await until_heard(bot, "general", "missed")
    await bot.until_stored("said while away", missed)


def stop_notices(bot, channel):
    return sum("stopped listening" in said.text for said in bot.chat.bot_messages(channel))


async def test_a_channel_that_turns_private_is_told_once_that_listening_stopped(bot):
    plans, own = bot.chat.channel("plans"), bot.chat.channel("own")
    await bot.command("/memory listen on", where=own)
    await turn_on(bot)
    await bot.overhear("so far so public", where=plans)
    for channel in own, plans:
        bot.chat.set_members(channel, [bot.ada])
    await until(lambda: stop_notices(bot, plans))
    await channels.refresh(bot.services, bot.platform)
    assert [stop_notices(bot, each) for each in (plans, own, bot.general)] == [1, 0, 0]
    assert await heard(bot) == {"general", "own"}


async def test_a_channel_that_could_not_be_told_that_listening_stopped_is_told_later(
    slack, handled
):
    await turn_on(slack)
    await slack.overhear("so far so public")
    slack.chat.fail("chat.postMessage", "restricted_action", times=10)
    before = handled["channel_change"]
    slack.chat.set_members(slack.general, [slack.ada])
    # The adapter reports the change twice, and either report may try to tell the channel.
    await until(lambda: handled["channel_change"] == before + 2)
    assert (await heard(slack), stop_notices(slack, slack.general)) == (set(), 0)
    slack.chat.api.faults.clear()
    await channels.refresh(slack.services, slack.platform)
    assert stop_notices(slack, slack.general) == 1


async def test_missed_changes_are_followed_where_someone_has_a_note_about_themselves(bot):
    await turn_on(bot)
    await bot.command("/memory me I work on billing")
    await bot.stop()
    unjoined(bot, "missed")
    await bot.start()
    await until_heard(bot, "general", "missed")


async def test_a_spell_of_refusals_is_not_taken_for_channels_turning_private(slack):
    await turn_on(slack)
    for method in "conversations.list", "conversations.info":
        slack.chat.fail(method, "access_denied", times=5)
    await channels.refresh(slack.services, slack.platform)
    assert await heard(slack) == {"general"}


async def test_a_private_thread_is_not_listened_to(discord, handled):
    await turn_on(discord)
    thread = discord.chat.private_thread(discord.general, "aside")
    await discord.ask("hi", where=thread)
    await handled.after("post", discord.say("between us", where=thread, mention=False))
    assert await discord.stored(thread) == ["hi", "OK"]


async def test_it_keeps_to_the_allowed_channels(bot):
    other = bot.chat.channel("other")
    await bot.start(allowed_channels=bot.general.id)
    assert "leave out 1 channel" in (await bot.command("/memory everywhere on")).text
    await turn_on(bot)
    await Events(bot.services, None).on_channel_change(
        bot.platform, Place(other.conversation, "other", visibility="public")
    )
    assert await bot.services.database.read(conversations.find, other.conversation) is None


async def test_a_channel_that_cannot_be_told_is_reported_and_not_listened_to(discord):
    for name in "rules", "news":
        discord.chat.deny(discord.chat.channel(name), "send_messages")
    discord.chat.channel("random")
    assert "I am not listening in #news and #rules. " in (await turn_on(discord)).text
    assert await heard(discord) == {"general", "random"}


async def test_a_past_that_cannot_be_read_is_reported(discord, monkeypatch):
    async def refuse(*_):
        raise PlatformError("Discord said no.")

    monkeypatch.setattr(history, "read_back", refuse)
    assert "the past of #general. Discord said no." in (await turn_on(discord)).text


async def test_an_app_that_cannot_join_is_told_the_fix(slack):
    slack.chat.install_from_first_manifest()
    await slack.start()
    refusal = await slack.command("/memory everywhere on confirm")
    assert "channels:join" in refusal.text and "backscroll manifest" in refusal.text
    assert await slack.services.database.read(servers.sharing) == []


async def test_it_reads_a_few_at_a_time_and_reports_by_dm_after_a_restart(bot, monkeypatch):
    others = [unjoined(bot, f"c{number}") for number in range(6)]
    for channel in others:
        bot.chat.seed(channel, bot.bo, "earlier", time=ago(1))
    reading = []

    async def stall(*arguments):
        reading.append(arguments)
        await asyncio.Event().wait()

    with monkeypatch.context() as patch:
        patch.setattr(history, "read_back", stall)
        patch.setattr("bot.runtime.serve.EVENT_GRACE_SECONDS", 0)
        command = asyncio.create_task(turn_on(bot))
        await until_heard(bot, "general", *(channel.name for channel in others))
        await until(lambda: reading)
        assert "already" in (await bot.command("/memory everywhere on confirm")).text
        assert len(reading) <= everywhere.AT_ONCE
        command.cancel()
        await bot.stop()
    await bot.start()
    report = await until(lambda: bot.chat.bot_messages(bot.chat.dm(bot.ada)))
    assert "7 public channels, and remember 6 messages" in report[0].text
    assert {announcements(bot, channel) for channel in others} == {1}


async def test_progress_is_repeated_while_nothing_changes(discord, monkeypatch, released):
    shown = []

    async def stall(*_):
        await released.wait()

    async def progress(_, line):
        shown.append(line)

    monkeypatch.setattr(history, "read_back", stall)
    monkeypatch.setattr(everywhere, "REPEAT_PROGRESS", 0)
    monkeypatch.setattr("adapters.discord.invocations.SlashInvocation.progress", progress)
    command = asyncio.create_task(turn_on(discord))
    await until(lambda: shown.count("Setting up: 0 of 1 channel done…") > 1)
    released.set()
    await command


async def test_a_server_that_removes_the_bot_loses_the_setting(discord, handled):
    await turn_on(discord)
    await handled.after("removed", discord.chat.remove_bot())
    read = discord.services.database.read
    assert await read(lambda sql: sql.rows("SELECT * FROM servers")) == []
