"""Text that means something to a database, a search engine, a template or a terminal."""

import asyncio
import json
import logging

from bot.runtime.logs import configure_logging
from tests.fakes.model import Answer, Failure
from tests.harness import Installed, reply_prompts

HOSTILE = (
    'heron \0 \ud83d {x} {0} %s ${y} "a" OR NEAR(b* -c) \'; DROP TABLE x;-- \\ '
    "\x1b[2J\x1b]0;t\a\x9b"
)
AS_STORED = "{x} {0} %s ${y}"


async def everything_in_and_out(bot):
    bot.model.upkeep = lambda body: (
        json.dumps({"facts": [{"subject": "I", "relation": "like", "object": HOSTILE[:12]}]})
        if "response_format" in body
        else HOSTILE
    )
    user = bot.chat.user(f"Eve {HOSTILE[:30]}", admin=True)
    outputs = []
    for memory_type in ("summary", "graph", "vector"):
        await bot.command(f"/memory-type {memory_type}")
        for _ in range(2):
            said = await bot.ask(f"I like {HOSTILE}", by=user, reply=HOSTILE)
            outputs.append(said.answer)
        await bot.services.upkeep.drain()
        outputs.append((await bot.command("/memory show", by=user)).text)
    await bot.chat.edit(said, f"{HOSTILE} edited")
    await bot.until_stored("edited")
    await bot.ask("read this", files={"{a}\x1b.txt": HOSTILE.encode(errors="replace")})
    for line in ("remember", "search", "set persona", "forget", "set model"):
        outputs.append((await bot.command(f"/memory {line} {HOSTILE}", by=user)).text)
    for line in ("/memory why", "/memory-type", f"/catchup {HOSTILE}", "/memory listen on"):
        outputs.append((await bot.command(line, by=user)).text)
    bot.model.replies.append(HOSTILE)
    outputs.append((await bot.command("/catchup 1d", by=user, containing="since")).text)
    await bot.ask("and finally?")
    (exported,) = (await bot.command("/memory export")).files.values()
    assert any(AS_STORED in json.loads(line)["text"] for line in exported.splitlines())
    assert AS_STORED in reply_prompts(bot.model)[-1]
    assert not [output for output in outputs if "went wrong" in output]


async def test_it_stays_text_on_discord_and_in_both_engines(discord, caplog):
    await everything_in_and_out(discord)
    assert [record.message for record in caplog.records if record.levelname == "ERROR"] == []


async def test_it_stays_text_on_slack(slack, caplog):
    await everything_in_and_out(slack)
    assert [record.message for record in caplog.records if record.levelname == "ERROR"] == []


async def test_no_escape_reaches_a_terminal(model, tmp_path):
    model.respond = lambda body: HOSTILE
    backscroll, channel = Installed(tmp_path, **model.env), ("--channel", "terminal:default")
    line = HOSTILE.encode(errors="surrogatepass")
    lines = b"\n".join([line, b"/memory remember " + line, b"/memory search heron", b"/memory why"])
    results = [await backscroll("chat", "--user", "Eve\x1b[2J", stdin=lines)]
    results += await asyncio.gather(
        backscroll("search", *channel, stdin=line), backscroll("export", *channel)
    )
    for result in results:
        assert (result.code, AS_STORED in result.out) == (0, True), result.err
        assert not set(result.out + result.err) & set("\0\x1b\a\x9b")


async def test_debug_logs_hold_no_text_and_no_secret(bot, capsys, monkeypatch):
    await bot.start(log_level="DEBUG")
    monkeypatch.setattr(logging.root, "handlers", [])
    levels = {
        name: logging.getLogger(name).level for name in ("", *logging.root.manager.loggerDict)
    }
    configure_logging(bot.services.settings)
    try:
        said = await bot.ask("heron", reply="heron", files={"heron.pdf": b"heron"})
        await bot.ask("heron", reply=Failure(400, "heron sk-fake"))
        await bot.ask("heron", reply=Answer("heron", error={"message": "heron"}))
        await bot.command("/memory search heron")
        await bot.chat.edit(said, "heron again")
        await bot.until_stored("heron again")
        monkeypatch.setattr(
            "bot.answering.plan.build_prompt", lambda _, asked, *__: int(asked.text)
        )
        assert "went wrong" in (await bot.ask("heron")).answer
        await bot.start()
    finally:
        for name, level in levels.items():
            logging.getLogger(name).setLevel(level)
    logged = capsys.readouterr().err
    secrets = [value for name, value in bot.env.items() if name.endswith(("_TOKEN", "_KEY"))]
    assert "DEBUG" in logged
    assert "ValueError" in logged
    assert not [word for word in ("heron", *secrets) if word in logged]
