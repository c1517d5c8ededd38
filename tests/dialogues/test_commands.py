import json

import pytest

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
    assert len(TYPES) == 9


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
