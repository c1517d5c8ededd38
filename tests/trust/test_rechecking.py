"""Deletions and edits that the bot was not told of."""

import asyncio
from datetime import UTC, datetime, timedelta

import pytest

from bot.ingest import rechecking
from bot.runtime import recovery
from storage import clock, conversations
from storage.conversations import Address
from storage.messages import appending, questions
from storage.messages.appending import NewMessage
from storage.usage import Rate
from tests.harness import until

LOOK_UP = ("GET", "/channels/{channel_id}/messages/{message_id}")


@pytest.fixture
def away(monkeypatch):
    """Stops the bot, and gives a way to start it that waits for the check to end."""
    finished, recheck = [], recovery.recheck
    monkeypatch.setattr(rechecking, "PAUSE_SECONDS", 0)

    async def counted(*arguments):
        await recheck(*arguments)
        finished.append(True)

    async def stop(bot):
        await bot.stop()
        finished.clear()
        monkeypatch.setattr(recovery, "recheck", counted)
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


async def test_the_latest_questions_are_asked_about_first_and_once(discord, away, monkeypatch):
    monkeypatch.setattr("bot.ingest.rechecking.MOST_RECHECKED", 2)
    asked = [await discord.ask("hi", where=discord.chat.channel(name)) for name in "abc"]
    come_back = await away(discord)
    discord.chat.requests.clear()
    await come_back()
    requests = [r for r in discord.chat.requests if (r.method, r.route) == LOOK_UP]
    ids = [request.ids["message_id"] for request in requests]
    assert ids[:2] == [asked[2].id, asked[1].id]
    assert [ids.count(question.id) for question in asked] == [1, 1, 1]


async def backfilled(bot, count):
    """Messages that are an hour apart, and over a year old."""
    start = datetime.now(UTC) - timedelta(500)
    times = (start + timedelta(hours=number) for number in range(count))
    seeded = [bot.chat.seed(bot.general, bot.bo, f"m{n}.", time=t) for n, t in enumerate(times)]
    inside = start + timedelta(minutes=130)
    seeded.append(bot.chat.seed(bot.general, bot.bo, "inside", time=inside, thread=seeded[2]))
    await bot.command("/memory listen on")
    await bot.command("/memory backfill", containing="finished")
    return seeded


async def test_old_messages_are_checked_by_the_page_where_the_bot_listens(bot, away):
    if bot.platform.name == "slack":
        # A channel begins with such a notice, which shows that none of its history has expired.
        created = datetime.now(UTC) - timedelta(501)
        bot.chat.seed(bot.general, bot.bo, "joined", time=created, subtype="channel_join")
    seeded = await backfilled(bot, 250)
    expected = set(await bot.stored()) - {"m0.", "m7.", "m149.", "inside"} | {"changed"}
    come_back = await away(bot)
    for said in seeded[0], seeded[149], seeded[-1]:
        await bot.chat.delete(said)
    await bot.chat.edit(seeded[7], "changed")
    bot.chat.requests.clear()
    await come_back()
    assert set(await bot.stored()) == expected
    assert len(bot.chat.requests) < 40


async def test_and_one_by_one_where_it_no_longer_does(bot, away, monkeypatch):
    seeded = await backfilled(bot, 4)
    await bot.command("/memory listen off")
    monkeypatch.delattr(type(bot.platform), "page_until")
    come_back = await away(bot)
    await bot.chat.delete(seeded[1])
    await come_back()
    assert await bot.stored() == ["m0.", "m2.", "inside", "m3."]


async def test_a_check_goes_on_where_it_stopped_and_then_starts_over(discord, away, monkeypatch):
    await backfilled(discord, 5)
    await (await away(discord))()
    monkeypatch.setattr(rechecking, "BATCH", 2)
    checked, check = [], rechecking._Recheck._check

    async def stalling(self, conversation, messages, by_page):
        checked.append([message.text for message in messages])
        await (asyncio.Event().wait() if len(checked) == 2 else asyncio.sleep(0))
        await check(self, conversation, messages, by_page=by_page)

    monkeypatch.setattr(rechecking._Recheck, "_check", stalling)
    await discord.start()
    await until(lambda: len(checked) == 2)
    await (await away(discord))()
    first, second, third = ["m4.", "m3."], ["inside", "m2."], ["m1.", "m0."]
    assert list(filter(None, checked)) == [first, second, second, third, first, second, third]


async def test_what_slacks_free_plan_hides_is_not_taken_for_deleted(slack, away):
    await backfilled(slack, 4)
    before = await slack.stored()
    come_back = await away(slack)
    slack.chat.api.hidden_before = (datetime.now(UTC) - timedelta(90)).timestamp()
    await come_back()
    assert await slack.stored() == before


async def test_nor_is_old_history_that_slack_has_let_expire(slack, away):
    seeded = await backfilled(slack, 30)
    before = await slack.stored()
    come_back = await away(slack)
    for said in seeded[-1], *seeded[:20], seeded[25]:
        await slack.chat.delete(said)
    await come_back()
    assert await slack.stored() == [text for text in before if text != "m25."]


@pytest.mark.parametrize(("count", "expired"), [(30, 1), (30, 3), (30, 9), (4, 5)])
async def test_however_few_have_expired(slack, away, count, expired):
    seeded = await backfilled(slack, count)
    before = await slack.stored()
    come_back = await away(slack)
    for said in sorted(seeded, key=lambda said: float(said.id))[:expired]:
        await slack.chat.delete(said)
    await come_back()
    assert await slack.stored() == before


async def test_nor_are_old_questions_that_slack_has_let_expire(slack, away):
    start = datetime.now(UTC) - timedelta(60)
    asked = [
        slack.chat.seed(slack.general, slack.bo, "why?", time=start + timedelta(n))
        for n in range(12)
    ]
    archive = [
        NewMessage(
            it.id, int(float(it.id) * clock.SECOND), "U1", "Bo", "person", "why?", addressed=True
        )
        for it in asked
    ]
    address = Address(slack.general.conversation)
    await slack.services.database.write(appending.append_history, address, archive)
    come_back = await away(slack)
    for said in asked:
        await slack.chat.delete(said)
    await come_back()
    assert len(await slack.stored()) == 12


@pytest.mark.parametrize("change", ["none", "delete", "edit"])
async def test_a_message_that_was_only_read_is_checked_too(bot, away, change):
    root = await bot.say("lockers, anyone?", by=bot.bo, mention=False)
    said = await bot.say("mine opens with 4821", by=bot.bo, mention=False, thread=root)
    await bot.ask("what did Bo say?", reply="It is 4821.", thread=root)
    come_back = await away(bot)
    if change != "none":
        await (bot.chat.delete(said) if change == "delete" else bot.chat.edit(said, "never mind"))
    await come_back()
    assert ("It is 4821." in await bot.stored()) == (change == "none")


async def test_nor_an_edited_message_that_discord_no_longer_shows_the_bot(discord, away):
    await discord.command("/memory listen on")
    await discord.chat.edit(await discord.overhear("at nine"), "at ten")
    await discord.until_stored("at ten")
    come_back = await away(discord)
    discord.chat.world.message_content = False
    await come_back()
    assert await discord.stored() == ["at ten"]


async def test_an_import_of_a_channel_that_is_gone_stays(bot, away):
    gone = bot.chat.channel("gone")
    ids = [bot.chat.seed(gone, bot.bo, "archived").id for _ in range(20)]
    archive = [NewMessage(each, clock.now(), "U1", "Bo", "person", "archived") for each in ids]
    write, address = bot.services.database.write, Address(gone.conversation)
    await write(appending.append_history, address, archive)
    question = NewMessage("t1", clock.now(), "root", "root", "person", "typed", addressed=True)
    await write(questions.admit, address, question, None, Rate("", 0))
    come_back = await away(bot)
    await bot.chat.delete_channel(gone)
    await come_back()
    stored = await bot.services.database.read(conversations.find, gone.conversation)
    assert stored.size == 21
    assert stored.visibility != "private"
