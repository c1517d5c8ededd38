"""Erased words that reached a reply only through other replies, or while it was being written."""

import asyncio

import pytest

from tests.fakes.model import Answer


async def test_a_repeat_of_a_repeat_is_erased(discord):
    await discord.command("/memory-type window 1")
    secret = await discord.ask("code 4821", reply="Noted 4821")
    await discord.ask("again", reply="Still 4821")
    await discord.ask("once more", reply="4821 indeed")
    await discord.ask("capital of France?", reply="Paris indeed")
    await discord.chat.delete(secret)
    await discord.until_erased("code")
    assert await discord.stored() == ["again", "once more", "capital of France?", "Paris indeed"]


async def test_also_when_the_reply_between_was_erased_earlier(discord):
    await discord.command("/memory-type window 1")
    secret = await discord.ask("code 4821")
    between = await discord.ask("repeat that", reply="4821")
    await discord.ask("again", reply="Still 4821")
    await discord.chat.delete(between)
    await discord.until_erased("repeat that")
    await discord.chat.delete(secret)
    await discord.until_erased("code")
    assert await discord.stored() == ["again"]


async def test_also_when_the_source_was_only_read(discord):
    root = await discord.say("token abc123", by=discord.bo, mention=False)
    between = await discord.ask("what is this?", thread=root, reply="It says abc123")
    await discord.ask("again", reply="Still abc123")
    await discord.chat.delete(between)
    await discord.until_erased("what is this?")
    await discord.chat.delete(root)
    await discord.until_erased("abc123")


@pytest.mark.parametrize("how", ["forget me", "edit"])
async def test_a_reply_in_flight_that_only_read_it_is_not_stored(discord, released, handled, how):
    root = await discord.say("token abc123", by=discord.bo, mention=False)
    discord.model.replies.append(Answer("It says abc123", gate=released))
    await discord.say("what is this?", thread=root)
    await discord.model.wait_for_requests(1)
    if how == "edit":
        await handled.after("edit", discord.chat.edit(root, "never mind"))
    else:
        await discord.command("/memory forget me confirm", by=discord.bo)
    released.set()
    await discord.idle()
    assert await discord.stored() == ["what is this?"]


async def test_a_catch_up_leaves_out_what_was_deleted_while_it_read(slack, released, handled):
    secret = await slack.say("token abc123", by=slack.bo, mention=False)
    await slack.say("lunch at noon", by=slack.bo, mention=False)
    slack.model.replies += [Answer("abc123 and lunch [m1]", gate=released), "Only lunch [m1]"]
    asking = asyncio.create_task(slack.command("/catchup 1d", containing="lunch"))
    await slack.model.wait_for_requests(1)
    await handled.after("delete", slack.chat.delete(secret))
    released.set()
    assert "abc123" not in (await asking).text + slack.prompt


async def test_an_everyday_word_does_not_erase_reply_after_reply(discord):
    await discord.command("/memory-type window 1")
    secret = await discord.ask("help with code 4821", reply="Help is coming")
    for number in range(15):
        await discord.ask(f"help me {number}", reply=f"Glad to help {number}")
    await discord.chat.delete(secret)
    await discord.until_erased("4821")
    kept = [text for text in await discord.stored() if text.startswith("Glad")]
    assert kept == [f"Glad to help {number}" for number in range(15)]


async def test_no_amount_of_repeating_makes_a_word_everyday(discord):
    await discord.command("/memory-type window 1")
    secret = await discord.ask("code 4821", reply="4821")
    for _ in range(15):
        await discord.ask("again", reply="Still 4821")
    await discord.chat.delete(secret)
    await discord.until_erased("code")
    assert await discord.stored() == ["again"] * 15


async def test_a_word_passes_only_through_replies_that_have_it(discord):
    await discord.command("/memory-type window 1")
    secret = await discord.ask("blue 7730")
    await discord.ask("repeat the number", reply="Surely 7730")
    await discord.ask("colour of the sky?", reply="Surely blue")
    await discord.chat.delete(secret)
    await discord.until_erased("7730")
    assert (await discord.stored())[-1] == "Surely blue"


async def test_erasing_everything_leaves_no_record_of_replies(discord):
    root = await discord.say("token abc123", by=discord.bo, mention=False)
    await discord.chat.delete(await discord.ask("what is this?", thread=root))
    await discord.until_erased("what is this?")
    await discord.ask("hello")
    await discord.command("/memory forget all confirm")
    for table in ("reply_sources", "unstored_sources", "last_answers", "erasure_queue"):
        assert not await discord.services.database.read(rows_of, table)


def rows_of(sql, table):
    return sql.rows(f"SELECT * FROM {table}")
