"""Deletions and edits that the bot was not told of, in channels where it does not listen."""

import pytest

from bot.runtime import maintenance
from storage import clock
from storage.conversations import Address
from storage.messages import questions
from storage.messages.appending import NewMessage
from storage.usage import Rate
from tests.harness import until

LOOK_UP = ("GET", "/channels/{channel_id}/messages/{message_id}")


@pytest.fixture
def away(monkeypatch):
    """Stops the bot, and gives a way to start it that waits for the check to end."""
    finished, recheck = [], maintenance.recheck

    async def counted(*arguments):
        await recheck(*arguments)
        finished.append(True)

    async def stop(bot):
        await bot.stop()
        monkeypatch.setattr(maintenance, "recheck", counted)
        if hasattr(bot.chat, "sockets"):
            bot.chat.sockets.retry_after = 3600

        async def come_back():
            await bot.start()
            await until(lambda: finished)

        return come_back

    return stop


async def test_a_question_from_the_terminal_is_not_taken_for_deleted(bot, away):
    await bot.ask("here")
    question = NewMessage("t1", clock.now(), "root", "root", "person", "typed", addressed=True)
    address, unlimited = Address(bot.general.conversation), Rate("", 0)
    await bot.services.database.write(questions.admit, address, question, None, unlimited)
    await (await away(bot))()
    assert await bot.stored() == ["here", "OK", "typed"]


async def test_what_changed_while_the_bot_was_away_is_followed(bot, away):
    dm = bot.chat.dm(bot.ada)
    root = await bot.ask("stays")
    edited = await bot.ask("at nine", reply="Nine it is")
    doomed = [
        await bot.ask("code 4821", reply="Noted 4821"),
        await bot.ask("code 7730", thread=root),
        await bot.ask("code 1199", where=dm),
    ]
    await bot.ask("also stays", thread=root)
    come_back = await away(bot)
    await bot.chat.edit(edited, "at ten")
    for said in doomed:
        await bot.chat.delete(said)
    await come_back()
    assert await bot.stored() == ["stays", "OK", "at ten", "also stays", "OK"]
    assert await bot.stored(dm) == []


async def test_so_is_a_deleted_thread_or_channel_without_the_privileged_intent(discord, away):
    discord.chat.world.message_content = False
    other, root = discord.chat.channel("other"), await discord.ask("stays")
    await discord.ask("in a thread", thread=root)
    await discord.ask("in a channel", where=other)
    await discord.command("/memory remember a note", where=other)
    come_back = await away(discord)
    await discord.chat.delete_channel(discord.chat.thread(root))
    await discord.chat.delete_channel(other)
    await come_back()
    assert await discord.stored() + await discord.stored(other) == ["stays", "OK"]


@pytest.mark.parametrize("doubt", ["no access", "not the API"])
async def test_nothing_is_erased_on_a_doubt(bot, away, doubt):
    await bot.ask("stays")
    come_back = await away(bot)
    match bot.platform.name, doubt:
        case "discord", "no access":
            bot.chat.deny(bot.general, "view_channel")
        case "discord", _:
            bot.chat.fail(*LOOK_UP, 404)
        case "slack", "no access":
            bot.general.member = False
        case "slack", _:
            bot.chat.fail("conversations.replies", 404, times=3)
    await come_back()
    assert await bot.stored() == ["stays", "OK"]


async def test_only_the_latest_questions_are_asked_about(discord, away, monkeypatch):
    monkeypatch.setattr("bot.ingest.rechecking.MOST_RECHECKED", 2)
    asked = [await discord.ask("hi", where=discord.chat.channel(name)) for name in "abc"]
    come_back = await away(discord)
    discord.chat.requests.clear()
    await come_back()
    requests = [r for r in discord.chat.requests if (r.method, r.route) == LOOK_UP]
    assert [request.ids["message_id"] for request in requests] == [asked[2].id, asked[1].id]
