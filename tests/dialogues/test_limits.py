"""Rates, caps and allow-lists."""

import asyncio
import re

import pytest

from tests.harness import reply_prompts, without_hint


async def spent(bot):
    text = (await bot.command("/memory usage")).text
    return int(re.search(r"The bot: ([\d,]+)", text)[1].replace(",", ""))


async def test_a_limited_person_is_told_once_also_across_a_restart(bot):
    await bot.start(messages_per_minute=2)
    await bot.ask("one")
    await bot.ask("two")
    assert "limit of 2" in (await bot.ask("three")).answer
    await bot.start()
    await bot.say("four")
    await bot.until_stored("four")
    assert (await bot.ask("mine", by=bot.bo)).answer == "OK"
    assert len(bot.chat.bot_messages(bot.general)) == 4
    assert len(reply_prompts(bot.model)) == 3


@pytest.mark.parametrize("reports_usage", [True, False])
async def test_the_daily_cap_holds_under_concurrency_and_restarts(discord, reports_usage):
    discord.model.reports_usage = reports_usage
    channels = [discord.chat.channel(f"room-{number}") for number in range(20)]
    await discord.start(daily_tokens=6000, daily_tokens_per_person=0, reply_tokens=100)
    for _ in range(2):
        asked = [await discord.say("many words " * 150, where=channel) for channel in channels]
        answers = await asyncio.gather(*map(discord.chat.answer_to, asked))
        await discord.idle()
        await discord.start()
    assert sum("token limit" in answer for answer in answers) > 15
    assert 3000 < sum(len(prompt) // 4 for prompt in discord.model.prompts) <= 6000
    assert 3000 < await spent(discord) <= 6000


async def test_one_persons_cap_leaves_others_alone(discord):
    await discord.start(daily_tokens_per_person=700)
    await discord.ask("many words " * 150)
    assert "You have reached" in (await discord.ask("many words " * 150)).answer
    assert (
        without_hint(
            (await discord.ask("hi", by=discord.bo, where=discord.chat.channel("b"))).answer
        )
        == "OK"
    )


async def test_allow_lists_keep_others_out_but_not_from_their_own_data(bot):
    other = bot.chat.channel("other")
    await bot.ask("said earlier", by=bot.bo)
    await bot.start(allowed_users=bot.ada.id, allowed_channels=bot.general.id)
    await bot.say("not on the list", by=bot.bo)
    await bot.say("wrong channel", where=other)
    await bot.say("by DM", by=bot.bo, where=bot.chat.dm(bot.bo))
    assert "not set up for you" in (await bot.command("/memory show", by=bot.bo)).text
    assert "Erased 1" in (await bot.command("/memory forget me confirm", by=bot.bo)).text
    await bot.ask("allowed")
    assert len(reply_prompts(bot.model)) == 2
    assert await bot.stored() == ["allowed", "OK"]


async def test_an_overlong_message_is_refused(slack):
    assert "50,000 characters" in (await slack.ask("word " * 11_000)).answer
    assert await slack.stored() == []
