"""Messages that the bot does not hold, though its replies came of them."""

from datetime import UTC, datetime, timedelta

import pytest


async def only_read(bot):
    said = await bot.say("my locker code is 55-81-23", by=bot.bo, mention=False)
    await bot.ask("what did Bo say?", reply="The locker opens with 558123.", thread=said)
    return said


async def expired(bot):
    long_ago = datetime.now(UTC) - timedelta(20)
    said = bot.chat.seed(bot.general, bot.bo, "my locker code is 55-81-23", time=long_ago)
    await bot.command("/memory listen on")
    await bot.command("/memory backfill", containing="finished")
    await bot.ask("what did Bo say?", reply="The locker opens with 558123.")
    await bot.command("/memory set retention 10 confirm")
    return said


@pytest.mark.parametrize("by_link", [True, False])
@pytest.mark.parametrize("gave_words", [only_read, expired])
async def test_their_author_alone_can_take_them_back(bot, gave_words, by_link):
    said = await gave_words(bot)
    line = f"/memory forget {bot.chat.link(said) if by_link else 'locker'}"
    assert "Erased" not in (await bot.command(f"{line} confirm", by=bot.chat.user("Cy"))).text
    assert "erase 1 reply of mine" in (await bot.command(line, by=bot.bo)).text
    await bot.command(f"{line} confirm", by=bot.bo)
    assert await bot.stored() == ["what did Bo say?"]
