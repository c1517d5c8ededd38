"""Previews, files, edits and deletions that follow a message, and changes to its channel."""

import asyncio
import logging

import pytest

from bot.answering.reading import read_nearby
from bot.ingest.conversion import post_of
from storage import conversations
from storage.conversations import Address
from storage.messages import log
from storage.messages.appending import NewMessage, append_one
from storage.messages.message import START
from tests.harness import until

KEY = "the vault code is 48213377"


async def stored_channel(bot, channel):
    return await bot.services.database.read(conversations.find, channel.conversation)


async def test_a_preview_is_added_beside_a_file_and_goes_when_it_is_removed(discord):
    asked = await discord.ask("see this", files={"a.txt": b"alpha"}, reply="Seen")
    await discord.chat.unfurl(asked, "https://example.com/x", "I live in Lisbon")
    await discord.until_stored("Lisbon")
    question, reply = await discord.stored()
    assert question.startswith("see this\n[link preview: example.com]\n")
    assert question.endswith("[file: a.txt]\nalpha")
    assert reply == "Seen"

    asked.extra["embeds"] = []
    discord.chat.gateway.dispatch_message("MESSAGE_UPDATE", asked)
    await discord.until_erased("Lisbon")
    assert await discord.stored() == ["see this\n[file: a.txt]\nalpha", "Seen"]


async def test_a_bare_forward_is_kept_live_and_by_a_backfill(discord):
    original = discord.chat.seed(discord.chat.channel("other"), discord.bo, "I live in Lisbon")
    await discord.chat.forward(discord.general, discord.ada, original)
    await discord.command("/memory listen on")
    await discord.chat.forward(discord.general, discord.ada, original)
    await discord.until_stored("Lisbon")
    await discord.command("/memory backfill", containing="finished")
    assert await discord.stored() == ["[forwarded]\nI live in Lisbon"] * 2


async def test_a_question_in_a_forum_post_has_its_title(discord):
    forum = discord.chat.channel("help", forum=True)
    root = discord.chat.forum_post(forum, discord.bo, "it clicks", title="Greenhouse heater")
    await discord.ask("any idea?", where=forum, thread=root)
    assert "Greenhouse heater" in discord.prompt


async def test_a_roots_unread_files_get_a_note_until_the_bot_has_answered_there(bot):
    files = {"a.zip": b"PK\x03\x04\0\0", "b.png": b""}
    root = await bot.say("fyi", mention=False, files=files, by=bot.bo)
    for text in "first", "second":
        await bot.ask(text, thread=root)
    home = await stored_channel(bot, bot.general)
    first, _, second, _ = await bot.services.database.read(log.following, home, START, 9)
    archive, image = (await read_nearby(bot.services, bot.platform, post_of(home, first))).notes
    assert archive.startswith("a.zip is not a kind")
    assert image.startswith("b.png is an image in another message")
    assert not (await read_nearby(bot.services, bot.platform, post_of(home, second))).notes


async def test_a_forum_post_that_format_1_stored_gains_its_title(discord):
    forum = discord.chat.channel("help", forum=True)
    root = discord.chat.forum_post(forum, discord.bo, "it clicks", title="Greenhouse heater")
    old = NewMessage(root.id, 1, discord.bo.id, "Bo", "person", "it clicks", thread=root.id)
    await discord.services.database.write(append_one, Address(forum.conversation), old)
    await discord.ask("any idea?", where=forum, thread=root)
    assert "Greenhouse heater" in discord.prompt


@pytest.mark.parametrize("how", ["both events", "by its ID alone", "while away"])
async def test_a_deleted_file_takes_its_text_and_the_replies_that_repeat_it(slack, how):
    files = {"vault.txt": KEY.encode(), "menu.txt": b"soup"}
    asked = await slack.ask("read these", files=files, reply="It says 48213377.")
    if how == "by its ID alone":
        file_id = asked.fields["files"][0]["id"]
        await slack.chat.sockets.event({"type": "file_deleted", "file_id": file_id})
    elif how == "while away":
        await slack.stop()
        slack.chat.sockets.retry_after = 3600
        await slack.chat.delete_file(asked, "vault.txt")
        await slack.start()
    else:
        await slack.chat.delete_file(asked, "vault.txt")
    await slack.until_erased("48213377")
    assert await slack.stored() == ["read these\n[file: menu.txt]\nsoup"]


async def test_so_does_one_that_was_only_read_for_an_answer(slack):
    root = await slack.say("fyi", mention=False, files={"vault.txt": KEY.encode()}, by=slack.bo)
    await slack.ask("what is in it?", thread=root, reply="It says 48213377.")
    file_id = root.fields["files"][0]["id"]
    await slack.chat.sockets.event({"type": "file_deleted", "file_id": file_id})
    await slack.until_erased("48213377")


async def test_a_channel_that_is_not_allowed_gains_nothing_but_loses_what_it_had(discord, handled):
    chat, old, new = discord.chat, discord.chat.channel("old"), discord.chat.channel("new")
    deleted, edited, root = [await discord.ask(text, where=old) for text in ("a", "b", "c")]
    await discord.ask("d", where=old, thread=root)
    await discord.start(allowed_channels=discord.general.id)

    def tombstones(sql):
        return sql.rows("SELECT id FROM tombstones")

    for channel in old, new:
        said = await discord.say("unheard", where=channel)
        await discord.say("unheard", where=channel, thread=said)
        await handled.after("edit", chat.edit(said, "still unheard"))
        await handled.after("thread_delete", chat.delete_channel(chat.thread(said)))
        await handled.after("delete", chat.delete(said))
    await handled.after("channel_delete", chat.delete_channel(new))
    assert await stored_channel(discord, new) is None
    assert await discord.services.database.read(tombstones) == []

    await handled.after("delete", chat.delete(deleted))
    await handled.after("edit", chat.edit(edited, "new words"))
    await handled.after("thread_delete", chat.delete_channel(chat.thread(root)))
    assert await discord.stored(old) == ["c", "OK"]


@pytest.mark.parametrize("how", ["by its event", "while away", "by a message"])
async def test_a_channel_is_told_once_that_it_is_shared_with_outsiders(slack, handled, how):
    def told():
        return sum("organisation" in m.text for m in slack.chat.bot_messages(slack.general))

    await slack.command("/memory listen on")
    if how == "by its event":
        await slack.chat.share(slack.general)
    elif how == "while away":
        slack.general.shared = True
        await slack.start()
    else:
        slack.general.shared = True
        await slack.overhear("hello from outside")
    await until(told)
    await slack.start()
    await handled.after("channel_change", slack.chat.share(slack.general))
    await slack.overhear("more")
    assert told() == 1

    await handled.after("channel_change", slack.chat.share(slack.general, False))
    await handled.after("channel_change", slack.chat.share(slack.general))
    await until(lambda: told() == 2)


async def test_names_and_visibility_are_brought_up_to_date_at_connect(bot):
    hiring = bot.chat.private_channel("hiring", [bot.ada])
    for channel in bot.general, hiring:
        await bot.ask("hi", where=channel)
    as_in_format_1 = "UPDATE conversations SET visibility = NULL, name = 'old'"
    await bot.services.database.write(lambda sql: sql.run(as_in_format_1))
    await bot.start()

    async def described():
        found = [await stored_channel(bot, channel) for channel in (bot.general, hiring)]
        wanted = [("general", "public"), ("hiring", "private")]
        return [(each.name, each.visibility) for each in found] == wanted

    await until(described)


async def test_stopping_just_after_connecting_logs_no_problem(bot, caplog):
    await bot.command("/memory listen on")
    await bot.ask("hi")
    for turns in range(8):
        await bot.start()
        await asyncio.sleep(turns / 1000)
        await bot.stop()
        left = [task.get_coro().__qualname__ for task in asyncio.all_tasks()]
        assert not [name for name in left if name.startswith(("Tasks.", "Events.", "repeated"))]
    assert [r.getMessage() for r in caplog.records if r.levelno >= logging.ERROR] == []
