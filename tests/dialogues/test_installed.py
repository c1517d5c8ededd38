"""The installed command, as real processes."""

import asyncio
import json
import signal
import socket

import aiohttp
import pytest

from tests.adapters.exports.samples import discord_file, discord_message, write
from tests.fakes.discord import FakeDiscord
from tests.fakes.model import Answer
from tests.fakes.slack import FakeSlack
from tests.harness import Installed, reply_prompts, without_hint


@pytest.fixture
def backscroll(tmp_path, model):
    return Installed(tmp_path, **model.env)


async def test_one_process_serves_both_platforms_and_remembers(backscroll, model):
    async with FakeDiscord() as discord, FakeSlack() as slack:
        ada, sam = discord.user("Ada", admin=True), slack.user("Sam")
        general, dm = discord.channel("general"), slack.dm(sam)
        settings = discord.env | slack.env

        async with backscroll.running(**settings) as process:
            await asyncio.gather(discord.connected(), slack.connected())
            await discord.answer_to(await discord.say(general, ada, "the secret word is cat"))
            released = asyncio.Event()
            model.replies.append(Answer("Hello Sam", gate=released))
            said = await slack.say(dm, sam, "I keep bees", mention=False)
            await model.wait_for_requests(2)
            process.send_signal(signal.SIGTERM)
            while b"Finishing" not in (line := await process.stderr.readline()):
                assert line
                assert b"secret word" not in line
            released.set()
            assert without_hint(await slack.answer_to(said)) == "Hello Sam"
            assert await process.wait() == 0

        async with backscroll.running(**settings):
            await asyncio.gather(discord.connected(), slack.connected())
            await slack.answer_to(await slack.say(dm, sam, "what do I keep?", mention=False))
            await discord.answer_to(await discord.say(general, ada, "what is the secret word?"))
            await discord.command(general, ada, "/memory-type window 1")
            await discord.answer_to(await discord.say(general, ada, "and again?"))
    from_slack, from_discord, in_window = reply_prompts(model)[2:]
    assert "bees" in from_slack
    assert "cat" not in from_slack.split()
    assert "is cat" in from_discord
    assert "is cat" not in in_window


async def test_one_platform_failing_leaves_the_other_and_health_tells(backscroll):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    async with FakeDiscord() as discord, FakeSlack() as slack, aiohttp.ClientSession() as http:
        sam = slack.user("Sam")
        settings = discord.env | slack.env | {"DISCORD_TOKEN": "wrong-token"}
        async with backscroll.running(**settings, monitor_port=port, log_format="json") as process:
            assert "DISCORD_TOKEN" in await first_error(process)
            await slack.connected()
            await slack.answer_to(await slack.say(slack.dm(sam), sam, "hi", mention=False))
            async with http.get(f"http://127.0.0.1:{port}/health") as health:
                assert health.status == 503
                assert await health.json() == {"database": True, "discord": False, "slack": True}
            async with http.get(f"http://127.0.0.1:{port}/metrics") as metrics:
                assert 'backscroll_up{part="slack"} 1.0' in await metrics.text()


async def first_error(process):
    while (entry := json.loads(await process.stderr.readline()))["level"] != "ERROR":
        pass
    return entry["message"]


async def test_chat_ask_search_export_import_and_copy(backscroll, model, tmp_path):
    model.replies += ["Noted", "Under the flowerpot"]
    lines = (
        "\ufeffthe key is under the flowerpot\r\n\r\n/memory-type token 500\r\n/memory backfill\n"
    )
    chat = await backscroll("chat", "--user", "Ada", stdin=lines)
    assert (chat.code, chat.out.splitlines()[0], chat.err) == (0, "Noted", "")
    assert "backscroll import" in chat.out

    channel = ("--channel", "terminal:default")
    asked = await backscroll("ask", *channel, "where is the key?")
    assert asked.out == "Under the flowerpot\n"
    assert "Ada: the key is under the flowerpot" in model.prompts[-1]

    searched, exported, channels, copied = await asyncio.gather(
        backscroll("search", *channel, "--json", "--limit", 1, stdin='key\nwhat\'s "up" OR {x}?\n'),
        backscroll("export", *channel),
        backscroll("channels"),
        backscroll("copy", "backup.db"),
    )
    found, _ = map(json.loads, searched.out.splitlines())
    assert found["query"] == "key"
    assert [set(result) for result in found["results"]] == [
        {"id", "author", "time", "text", "url", "conversation", "channel"}
    ]
    texts = [json.loads(line)["text"] for line in exported.out.splitlines()]
    assert texts == ["the key is under the flowerpot", "Noted"]
    assert channels.out == "terminal:default\tdefault\ttoken 500\t2\n"
    assert copied.code == 0

    (tmp_path / "saved.jsonl").write_text(exported.out)
    (tmp_path / "cut.jsonl").write_text(exported.out[:-20])
    imported, known, cut, refused = await asyncio.gather(
        backscroll("import", "saved.jsonl", database="fresh.db"),
        backscroll("import", "saved.jsonl", database="backup.db"),
        backscroll("import", "cut.jsonl", database="untouched.db"),
        backscroll("copy", "backscroll.db"),
    )
    assert (imported.out, imported.err) == (
        "terminal:default\n",
        "2 messages added, 0 already known, 0 skipped.\n",
    )
    assert "0 messages added, 2 already known" in known.err
    assert (cut.code, "cut.jsonl, line 2" in cut.err) == (1, True)
    assert not (tmp_path / "untouched.db").exists()
    assert (refused.code, "already holds data" in refused.err) == (1, True)
    assert (await backscroll("export", *channel, database="fresh.db")).out == exported.out


async def test_import_does_not_bring_back_words_in_a_forget_command(backscroll, tmp_path):
    texts = ["@Backscroll /memory forget hunter2", "@Bo /memory forget me is the command"]
    write(tmp_path / "a.json", discord_file([discord_message(*said) for said in enumerate(texts)]))
    assert (
        "1 message added, 0 already known, 1 skipped" in (await backscroll("import", "a.json")).err
    )


async def test_mistakes_are_one_line_that_names_the_fix(backscroll):
    results = await asyncio.gather(
        backscroll("run"),
        backscroll("chat", memory_type="nonsense"),
        backscroll("chat", "--channel", "general"),
        backscroll("export", "--channel", "terminal:missing"),
    )
    fixes = ["DISCORD_TOKEN", "BACKSCROLL_MEMORY_TYPE", "terminal:NAME", "backscroll channels"]
    for result, fix in zip(results, fixes, strict=True):
        assert (result.code, result.out, result.err.count("\n")) == (1, "", 1)
        assert fix in result.err


async def test_a_failure_to_start_is_a_json_line_too(backscroll):
    async with FakeSlack() as slack:
        failed = await backscroll("run", **slack.env, log_format="json", database="mysql://db")
    assert failed.code == 1
    assert "postgresql://" in json.loads(failed.err)["message"]


async def test_doctor_passes_a_sound_set_up_and_catches_silent_truncation(backscroll, model):
    model.respond = lambda body: "marzipan" if "marzipan" in str(body["messages"]) else "No idea"
    async with FakeDiscord() as discord, FakeSlack() as slack:
        discord.channel("general")
        sound = await backscroll("doctor", **discord.env, **slack.env)
        assert sound.code == 0, sound.out
        model.truncate_at = 2048
        cutting = await backscroll("doctor", SLACK_BOT_TOKEN="xoxb-alone")
    assert cutting.code == 1
    assert "OLLAMA_CONTEXT_LENGTH" in cutting.out
    assert "SLACK_APP_TOKEN" in cutting.out
