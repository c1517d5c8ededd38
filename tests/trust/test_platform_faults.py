import asyncio

import pytest

from bot.answering import responder
from memory import leases
from storage import clock, people
from storage.conversations import Address, space_of
from storage.messages import appending
from storage.messages.appending import NewMessage
from tests.fakes.model import Answer, prompt_of
from tests.harness import reply_prompts, until, without_hint

SEND = ("POST", "/channels/{channel_id}/messages")


def on_discord(bot):
    return bot.platform.name == "discord"


async def test_a_429_delays_the_one_answer(bot):
    if on_discord(bot):
        bot.chat.fail(*SEND, 429, times=2)
    else:
        bot.chat.fail("chat.startStream", 429)
        bot.chat.fail("chat.postMessage", 429)
    assert without_hint((await bot.ask("hi")).answer) == "OK"
    assert len(bot.chat.bot_messages(bot.general)) == 1


async def test_a_disconnect_loses_neither_a_reply_nor_what_came_meanwhile(bot, released):
    if not on_discord(bot):
        bot.chat.sockets.retry_after = 0.5
    doomed = await bot.ask("code 4821", where=bot.chat.channel("other"))
    bot.model.replies.append(Answer("First", gate=released))
    first = await bot.say("one")
    await bot.model.wait_for_requests(2)
    await bot.chat.disconnect()
    second = await bot.say("two")
    await bot.chat.delete(doomed)
    released.set()
    assert without_hint(await bot.chat.answer_to(first)) == "First"
    assert without_hint(await bot.chat.answer_to(second)) == "OK"
    await bot.until_erased("4821", doomed.channel)
    await bot.idle()
    assert len(bot.chat.bot_messages(bot.general)) == 2


async def test_a_lost_permission_ends_that_reply_alone(bot, released):
    bot.model.replies.append(Answer("Unsendable", gate=released))
    await bot.say("one")
    await bot.model.wait_for_requests(1)
    if on_discord(bot):
        bot.chat.deny(bot.general, "send_messages")
    else:
        bot.general.member = False
    released.set()
    await bot.idle()
    assert await bot.stored() == ["one"]
    assert without_hint((await bot.ask("two", where=bot.chat.channel("other"))).answer) == "OK"
    assert len(reply_prompts(bot.model)) == 2


async def test_a_model_that_hangs_in_one_channel_stalls_no_other(slack, released):
    slack.model.replies.append(Answer("Late", gate=released))
    stuck = await slack.say("one")
    await slack.model.wait_for_requests(1)
    other = await slack.say("two", where=slack.chat.channel("other"))
    assert without_hint(await slack.chat.answer_to(other)) == "OK"
    released.set()
    assert without_hint(await slack.chat.answer_to(stuck)) == "Late"


async def test_a_question_deleted_mid_reply_leaves_nothing(bot, released):
    bot.model.replies.append(Answer(["Code ", "4821"], gate=released, gate_after=1))
    said = await bot.say("code 4821")
    await bot.chat.answer_to(said)
    await bot.chat.delete(said)  # On Slack it has a reply by now, so this is a tombstone.
    await bot.until_erased("4821")
    released.set()
    await bot.idle()
    assert await bot.stored() == []
    assert "no answer here" in (await bot.command("/memory why")).text


async def test_bulk_and_thread_deletions_leave_the_rest(discord):
    root = await discord.ask("root")
    await discord.ask("inside", thread=root, reply="Within")
    await discord.chat.bulk_delete([await discord.ask(text, reply="Yes") for text in ("a1", "a2")])
    await discord.chat.delete_channel(discord.chat.thread(root))
    await discord.until_erased("a1")
    await discord.until_erased("inside")
    assert await discord.stored() == ["root", "OK"]


async def test_slack_s_four_events_for_one_mention_get_one_answer(slack, handled):
    said = await slack.ask("see https://example.com")
    await handled.after("edit", slack.chat.unfurl(said, title="Example", text="A preview"))
    await slack.start()
    await slack.chat.deliver(said, retry=3)
    await until(lambda: handled["post"] == 4)
    assert len(slack.chat.bot_messages(slack.general)) == len(slack.model.requests) == 1
    question, answer = await slack.stored()
    assert question.startswith("see https://example.com\n[link preview") and answer == "OK"


async def test_a_flood_waits_in_the_database_and_stalls_no_other_channel(
    discord, released, handled, monkeypatch
):
    monkeypatch.setattr(responder, "MOST_IN_ONE_QUEUE", 10)
    monkeypatch.setattr(leases, "TERM", 0)
    monkeypatch.setattr("bot.runtime.recovery.RESUME_SECONDS", 0.05)
    await discord.start(memory_type="window")
    discord.model.respond = lambda body: Answer(
        "OK", gate=released if "flood" in prompt_of(body) else None
    )
    lengths, length = [], responder.Queues.length
    monkeypatch.setattr(
        responder.Queues, "length", lambda *key: lengths.append(length(*key)) or lengths[-1]
    )
    flood = [await discord.say(f"flood {number}") for number in range(50)]
    await until(lambda: len(lengths) > 100)
    calm = await discord.say("calm", where=discord.chat.channel("other"))
    assert without_hint(await discord.chat.answer_to(calm)) == "OK"
    released.set()
    await asyncio.gather(*(discord.chat.answer_to(said, timeout=60) for said in flood))
    await discord.idle()
    assert max(lengths) == 10
    assert len(discord.chat.bot_messages(discord.general)) == 50
    assert len(await discord.stored()) == 100


@pytest.mark.parametrize("away", ["stopped", "disconnected"])
async def test_a_removal_that_was_missed_erases_the_server(discord, away):
    elsewhere = discord.chat.channel("elsewhere", guild=discord.chat.guild("Elsewhere"))
    await until(lambda: discord.platform.serves(elsewhere.conversation))
    await discord.ask("kept")
    await discord.ask("gone", where=elsewhere)
    del discord.chat.world.guilds[elsewhere.guild.id]
    if away == "stopped":
        await discord.start()
    else:
        await discord.chat.disconnect(resumable=False)
    await discord.until_erased("gone", elsewhere)
    space, read = space_of(elsewhere.conversation), discord.services.database.read

    async def nameless():
        return not await read(people.find, space, [discord.ada.id])

    await until(nameless)
    assert await discord.stored() == ["kept", "OK"]


@pytest.mark.parametrize("absence", ["outage", "other shard", "imported", "API down"])
async def test_no_other_absence_erases_a_server(discord, handled, absence):
    chat, settings = discord.chat, {}
    elsewhere = chat.channel("elsewhere", guild=chat.guild("Elsewhere"))
    await until(lambda: discord.platform.serves(elsewhere.conversation))
    if absence == "imported":
        new = NewMessage("1", clock.now(), chat.bot.id, "Backscroll", "bot", "kept")
        address = Address(elsewhere.conversation)
        await discord.services.database.write(appending.append_history, address, [new])
    else:
        await discord.ask("kept", where=elsewhere)
    await discord.stop()
    if absence == "outage":
        chat.gateway.outages.add(elsewhere.guild.id)
        chat.fail("GET", "/guilds/{guild_id}", 404, code=10004)
    else:
        del chat.world.guilds[elsewhere.guild.id]
    if absence == "other shard":
        settings = {"discord_shard_count": 2, "discord_shard_ids": 0}
    elif absence == "API down":
        chat.fail("GET", "/guilds/{guild_id}", 404)
    await handled.after("connected", discord.start(**settings))
    assert "kept" in await discord.stored(elsewhere)
