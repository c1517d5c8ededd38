import asyncio
from datetime import UTC, datetime, timedelta

import pytest

from memory.erasure import policy
from storage import conversations
from storage.messages.erasing import Selection
from tests.fakes.model import Answer
from tests.harness import without_hint


async def test_a_deleted_message_takes_the_replies_that_repeated_it(bot):
    secret = await bot.ask("my locker code is 4821", reply="Got it")
    await bot.ask("what is the capital of France?", by=bot.bo, reply="Paris")
    await bot.ask("remind me?", reply="It is 4821")
    await bot.chat.delete(secret)
    await bot.until_erased("4821")
    assert await bot.stored() == ["what is the capital of France?", "Paris", "remind me?"]
    assert "erased" in (await bot.command("/memory why")).text
    assert "4821" not in (await bot.command("/memory search locker code")).text
    await bot.ask("what is my locker code?")
    assert "4821" not in bot.prompt


async def test_an_edit_replaces_and_is_not_answered(bot):
    said = await bot.ask("the code is 4821", reply="4821, noted")
    await bot.ask("thanks", reply="Welcome")
    await bot.chat.edit(said, "the code is 7730")
    await bot.until_stored("7730")
    assert await bot.stored() == ["the code is 7730", "thanks", "Welcome"]
    assert len(bot.model.requests) == 2


@pytest.mark.parametrize("edited", ["hello", "I am not pregnant"])
async def test_an_edit_takes_the_answer_and_what_repeated_it(discord, edited):
    said = await discord.ask("I am pregnant", reply="Congratulations on the baby!")
    await discord.ask("any news from Ada?", by=discord.bo, reply="She is pregnant.")
    await discord.ask("capital of France?", by=discord.bo, reply="Paris is the capital.")
    await discord.chat.edit(said, edited)
    await discord.until_erased("She is pregnant")
    kept = [edited, "any news from Ada?", "capital of France?", "Paris is the capital."]
    assert await discord.stored() == kept


async def test_a_reply_in_flight_does_not_bring_back_what_was_erased(discord):
    secret = await discord.ask("code 4821")
    released = asyncio.Event()
    discord.model.replies.append(Answer("It is 4821", gate=released))
    asked = await discord.say("the code?")
    await discord.model.wait_for_requests(2)
    await discord.chat.delete(secret)
    await discord.until_erased("4821")
    released.set()
    await discord.chat.answer_to(asked)
    await discord.idle()
    assert await discord.stored() == ["the code?"]


async def test_deleting_what_was_only_read_erases_the_reply_made_from_it(bot):
    root = await bot.say("token abc123", by=bot.bo, mention=False)
    await bot.ask("what is this?", thread=root, reply="It says abc123")
    await bot.chat.delete(root)
    await bot.until_erased("abc123")


async def test_deleting_what_a_question_pointed_at_erases_its_answer(discord):
    await discord.command("/memory listen on")
    said = await discord.overhear("I am pregnant", by=discord.bo)
    await discord.ask("in Spanish, please", reply_to=said, reply="Estoy embarazada")
    await discord.chat.delete(said)
    await discord.until_erased("embarazada")


async def test_deleting_any_part_of_a_long_reply_erases_it(discord):
    asked = await discord.ask("go on", reply="Many words here. " * 200)
    await discord.chat.delete(discord.chat.answer_parts(asked)[-1])
    await discord.until_erased("Many words")
    assert await discord.stored() == ["go on"]


async def test_forget_me_shows_asks_and_gives_a_receipt(bot):
    await bot.ask("I am Ada")
    await bot.ask("I keep bees", by=bot.bo)
    preview = await bot.command("/memory forget me", by=bot.bo)
    assert "1 message" in preview.text
    assert "I keep bees" in await bot.stored()
    receipt = await bot.chat.press(preview, bot.bo)
    assert "Erased 1 message and 1 reply" in receipt.text
    assert await bot.stored() == ["I am Ada", "OK"]


async def test_the_preview_counts_a_reply_to_words_that_were_only_read(bot):
    root = await bot.say("token abc123", by=bot.bo, mention=False)
    await bot.ask("what is this?", thread=root, reply="It says abc123")
    preview = await bot.command("/memory forget me", by=bot.bo)
    assert "erase 1 reply of mine" in preview.text and "It says abc123" in preview.text
    assert "Erased 1 reply of mine" in (await bot.chat.press(preview, bot.bo)).text


async def test_the_preview_counts_what_it_may_not_show(bot):
    await bot.command("/memory share on")
    await bot.ask("the offer for the Orion lead is 85000", by=bot.bo)
    private = bot.chat.private_channel("hiring", [bot.ada])
    await bot.ask("what is the Orion offer?", where=private, reply="85,000, which is too low")
    preview = (await bot.command("/memory forget me", by=bot.bo)).text
    assert "1 message and 2 replies of mine (1 in other channels)" in preview
    assert "too low" not in preview


async def test_without_history_one_sees_and_reaches_only_ones_own(discord, monkeypatch):
    await discord.ask("my apples are red", reply="Bo's apples are green")
    await discord.ask("my apples are green", by=discord.bo)

    async def may_not(*_):
        return False

    monkeypatch.setattr(discord.platform, "may_read_history", may_not)
    for line in ("forget me", "forget apples", "forget all", "optout"):
        preview = (await discord.command(f"/memory {line}")).text
        assert "are red" in preview and "green" not in preview
    assert "Read Message History" in (await discord.command("/memory why")).text


async def test_a_question_waits_for_a_large_erasure_in_its_channel(discord):
    await discord.ask("code 4821", by=discord.bo, reply="Noted 4821")
    database = discord.services.database
    conversation = await database.read(conversations.find, discord.general.conversation)
    await database.write(policy.begin, conversation.key, Selection(author_id=discord.bo.id), "cut")
    await discord.ask("what is the code?")
    assert "4821" not in discord.prompt
    assert await discord.stored() == ["what is the code?", "OK"]


async def test_a_member_erases_only_their_own(bot):
    adas = await bot.ask("apples are red")
    await bot.ask("apples are green", by=bot.bo)
    await bot.ask("pineapples are not", by=bot.bo)
    link = bot.chat.link(adas)
    assert (
        "Only its author" in (await bot.command(f"/memory forget {link} confirm", by=bot.bo)).text
    )
    assert "Only an admin" in (await bot.command("/memory forget all confirm", by=bot.bo)).text
    await bot.command("/memory forget APPLES confirm", by=bot.bo)
    assert await bot.stored() == ["apples are red", "OK", "pineapples are not", "OK"]
    await bot.command(f"/memory forget {link} confirm")
    assert await bot.stored() == ["pineapples are not", "OK"]
    await bot.command("/memory forget all confirm")
    assert await bot.stored() == []


async def test_opting_out_spans_the_server_and_still_gets_answers(bot):
    other = bot.chat.channel("other")
    await bot.ask("one", by=bot.bo)
    await bot.ask("two", by=bot.bo, where=other)
    assert "2 messages" in (await bot.command("/memory optout", by=bot.bo)).text
    await bot.command("/memory optout confirm", by=bot.bo)
    assert without_hint((await bot.ask("three", by=bot.bo, where=other)).answer) == "OK"
    assert "Bo: three" in bot.prompt
    assert "opted out" in (await bot.command("/memory remember four", by=bot.bo)).text
    assert await bot.stored() == await bot.stored(other) == []

    await bot.command("/memory optin", by=bot.bo)
    await bot.ask("five", by=bot.bo)
    assert await bot.stored() == ["five", "OK"]


async def test_a_deleted_channel_and_a_removal_erase_everything_in_them(bot):
    other = bot.chat.channel("other")
    await bot.ask("one")
    await bot.ask("two", where=other)
    await bot.chat.delete_channel(other)
    await bot.until_erased("two", other)
    assert await bot.stored() == ["one", "OK"]
    await bot.chat.remove_bot()
    await bot.until_erased("one")


async def test_retention_asks_before_it_erases_and_bars_backfill(discord):
    old = datetime.now(UTC) - timedelta(days=40)
    discord.chat.seed(discord.general, discord.bo, "ancient", time=old)
    await discord.command("/memory listen on")
    await discord.command("/memory backfill", containing="finished")
    await discord.overhear("fresh")
    assert "1 message older" in (await discord.command("/memory set retention 30")).text
    assert await discord.stored() == ["ancient", "fresh"]
    await discord.command("/memory set retention 30 confirm")
    await discord.command("/memory backfill", containing="finished")
    assert await discord.stored() == ["fresh"]
