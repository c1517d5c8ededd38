import json

import pytest

from adapters.exports.reader import read_export
from bot.commands import export
from memory.types import TYPES
from tests.harness import until


async def test_only_an_admin_switches_and_the_channel_is_told(bot):
    refused = await bot.command("/memory-type buffer", by=bot.bo)
    assert "Only an admin" in refused.text
    assert bot.chat.bot_messages(bot.general) == []

    done = await bot.command("/memory-type window 3")
    assert done.private
    assert "last 3 exchanges" in done.text
    assert "window 3" in bot.chat.bot_messages(bot.general)[0].text


async def test_people_are_admins_in_their_own_dm_and_when_listed(bot):
    assert (
        "now"
        in (await bot.command("/memory-type token", by=bot.bo, where=bot.chat.dm(bot.bo))).text
    )
    await bot.start(admins=bot.bo.id)
    assert "now" in (await bot.command("/memory-type token", by=bot.bo)).text


async def test_a_command_works_as_a_message_and_is_not_stored(bot):
    await bot.say("/memory-type conversationbufferwindowmemory 2")
    await until_type(bot, "window 2")
    assert await bot.stored() == []


async def until_type(bot, wanted):
    async def chosen():
        return f"is `{wanted}`" in (await bot.command("/memory show")).text

    await until(chosen)


async def test_every_type_is_compared(bot):
    await bot.ask("hello there")
    text = (await bot.command("/memory-type", by=bot.bo, containing="can switch")).text
    assert all(f"- `{kind.name}" in text for kind in TYPES)


@pytest.mark.parametrize(
    ("line", "fix"),
    [
        ("/memory-type nonsense", "Choose one of: auto, buffer"),
        ("/memory-type buffer 5", "takes no size"),
        ("/memory-type window 0", "whole number"),
        ("/memory-type window five", "whole number"),
        ("/memory search", "`/memory search WORDS`"),
        ("/memory dance", "/memory remember TEXT"),
        ("/memory listen maybe", "`/memory listen on`"),
        ("/memory listen", "on or off"),
        ("/memory forget", "me, all, a message link"),
        ("/memory-type token 5", "tokens, not messages"),
        ("/memory-type token 90000", "only 4,096 tokens"),
        ("/memory backfill", "listening on first"),
        ("/memory set colour blue", "persona, model, retention"),
        ("/memory set model gpt-9000", "BACKSCROLL_ALLOWED_MODELS"),
        ("/catchup 01/02/2026", "2026-03-31"),
        ("/memory remember " + "x" * 2001, "2,000 characters"),
        ("/memory search " + "x" * 2001, "2,000 characters"),
    ],
    ids=lambda value: value[:30],
)
async def test_a_wrong_command_names_its_fix(slack, line, fix):
    assert fix in (await slack.command(line)).text


async def test_show_why_and_search(bot):
    said = await bot.ask("The wifi password is on the fridge", reply="Noted")
    requests = len(bot.model.requests)
    assert "on the fridge" in (await bot.command("/memory show", by=bot.bo)).text
    assert bot.chat.link(said) in (await bot.command("/memory search wifi", by=bot.bo)).text
    why = await bot.command("/memory why", by=bot.bo)
    assert "tokens" in why.text
    assert b"Ada: The wifi password is on the fridge" in why.files["prompt.txt"]
    assert len(bot.model.requests) == requests


async def test_quoted_text_cannot_ping_or_pose_as_a_link(bot):
    await bot.command("/memory remember @everyone <!channel> see [the docs](https://example.org)")
    text = (await bot.command("/memory search docs")).text
    assert "docs" in text
    assert "[the docs](" not in text


async def test_members_export_their_own_messages_and_admins_all(bot):
    await bot.ask("from Ada")
    await bot.ask("from Bo", by=bot.bo)

    async def exported(by):
        content = (await bot.command("/memory export", by=by)).files["messages.jsonl"]
        return [json.loads(line)["text"] for line in content.splitlines()]

    assert await exported(bot.bo) == ["from Bo"]
    assert await exported(bot.ada) == ["from Ada", "OK", "from Bo", "OK"]


async def test_persona_and_model_belong_to_one_channel(discord):
    await discord.start(allowed_models="big")
    await discord.command("/memory set persona You are a pirate. Always confirm")
    await discord.command("/memory set model big")
    await discord.ask("ahoy")
    assert discord.prompt.startswith("You are a pirate. Always confirm\n")
    assert discord.model.requests[-1]["model"] == "big"

    await discord.ask("hello", where=discord.chat.channel("other"))
    assert "pirate" not in discord.prompt
    assert discord.model.requests[-1]["model"] == "chat"


async def test_a_private_thread_has_its_own_memory_and_its_parents_settings(discord):
    await discord.command("/memory set persona You are a pirate")
    await discord.ask("public gossip")
    await discord.ask("private matter", where=discord.chat.private_thread(discord.general, "mods"))
    assert "pirate" in discord.prompt
    assert "gossip" not in discord.prompt
    await discord.ask("any matter?")
    assert "private matter" not in discord.prompt


async def test_show_tells_the_channels_settings(slack):
    await slack.command("/memory set persona You are a pirate")
    await slack.command("/memory set retention 30")
    shown = (await slack.command("/memory show")).text
    assert "You are a pirate" in shown
    assert "30 days" in shown


async def test_search_keeps_neighbours_apart_from_matches(slack):
    await slack.ask("The wifi password is on the fridge", reply="Noted")
    matches, _, related = (await slack.command("/memory search wifi")).text.partition("related")
    assert "fridge" in matches
    assert "Noted" in related


async def test_choosing_a_type_again_retries_what_was_set_aside(slack):
    def extracting(target):
        fact = {"subject": "Ada", "relation": "leads", "object": target}
        return lambda body: json.dumps({"facts": [fact]})

    async def shows(words):
        return words in (await slack.command("/memory show")).text

    slack.model.upkeep = extracting("Narnia")
    await slack.command("/memory-type entity")
    await slack.ask("I lead Atlas")
    await until(lambda: shows("try again with `/memory-type entity 2000`"))
    slack.model.upkeep = extracting("Atlas")
    await slack.command("/memory-type entity 2000")
    await until(lambda: shows("**Ada** leads Atlas"))


async def test_a_large_export_is_packed_so_that_import_reads_it(slack, monkeypatch, tmp_path):
    monkeypatch.setattr(export, "LARGEST_FILE", 1000)
    await slack.ask("ha " * 1000)
    ((name, content),) = (await slack.command("/memory export")).files.items()
    (tmp_path / name).write_bytes(content)
    records = read_export(tmp_path / name, lambda done, total: None)
    assert [record.post.text[:2] for record in records] == ["ha", "OK"]


async def test_a_files_name_cannot_pose_as_a_link(slack):
    said = await slack.ask("listen", files={"[here](example.org).mp3": b"sound"})
    assert "not a kind that I read" in said.answer
    assert "[here](" not in said.answer
