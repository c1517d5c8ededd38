"""kill -9 under load, with both platforms in one process. CI runs all 100 points."""

import asyncio
import json
import os
import re
import shutil
import sqlite3
from collections import Counter
from contextlib import closing
from functools import partial
from random import Random

from tests.fakes.discord import FakeDiscord
from tests.fakes.model import Answer, prompt_of
from tests.fakes.slack import FakeSlack
from tests.harness import Installed, reply_prompts, until, without_hint
from tests.trust import child

KILLS = 100 if os.environ.get("CI") else 3
QUESTION = re.compile(r"question (\d+)")


def answer_slowly(body):
    number = QUESTION.findall(prompt_of(body))[-1:]
    return Answer([f"answer {''.join(number)}", " is", " now", " complete"], delay=0.01)


def read_copy(folder, statement):
    """From a copy, so that recovering the files themselves is left to the bot."""
    copy = folder / "copy"
    shutil.rmtree(copy, ignore_errors=True)
    copy.mkdir()
    for file in folder.glob("backscroll.db*"):
        shutil.copy(file, copy)
    with closing(sqlite3.connect(copy / "backscroll.db")) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        return [row[0] for row in connection.execute(statement)]


def owes_replies(folder):
    with closing(sqlite3.connect(folder / "backscroll.db")) as connection:
        return connection.execute("SELECT 1 FROM leases WHERE kind = 'reply'").fetchall()


async def test_kill_9_loses_nothing_stored_and_doubles_no_answer(model, tmp_path):
    random, stored, asked = Random(0), set(), 0
    model.respond = answer_slowly
    async with FakeDiscord(rate_limits=False) as discord, FakeSlack(rate_limits=False) as slack:
        slack.sockets.retry_after = 3600
        env = Installed(tmp_path, **model.env, **discord.env, **slack.env).env
        env |= {"BACKSCROLL_MEMORY_TYPE": "summary", "BACKSCROLL_DAILY_TOKENS": "0"}
        places, roots = [], {}
        for chat in (discord, slack):
            user = chat.user("Ada")
            channels = [chat.dm(user), *(chat.channel(f"room-{n}") for n in range(3))]
            places += [(chat, channel, user) for channel in channels]

        async def start():
            await until(lambda: not (discord.gateway.live or slack.sockets.connections))
            process = await asyncio.to_thread(child.start, tmp_path, env)
            await asyncio.gather(discord.connected(), slack.connected())
            return process

        async def keep_asking():
            nonlocal asked
            while True:
                chat, channel, user = random.choice(places)
                asked += 1
                thread = roots.get(channel.id) if random.random() < 0.5 else None
                said = await chat.say(channel, user, f"question {asked}", thread=thread)
                if not thread and channel is not chat.dm(user):
                    roots[channel.id] = said
                await asyncio.sleep(random.uniform(0, 0.06))

        def moved_on(requests):
            return len(model.requests) > requests or not owes_replies(tmp_path)

        for point in map(Random, range(KILLS)):
            process = await start()
            load = asyncio.create_task(keep_asking())
            try:
                await model.wait_for_requests(len(model.requests) + point.randrange(12))
                await asyncio.sleep(point.uniform(0, 0.1))
            finally:
                process.kill()
                load.cancel()
            await asyncio.to_thread(process.join)
            now_stored = set(read_copy(tmp_path, "SELECT text FROM messages"))
            shown = {f"question {QUESTION.findall(p)[-1]}" for p in reply_prompts(model)}
            assert stored | shown <= now_stored
            stored = now_stored

        process = await start()
        try:
            # A slow machine leaves a longer backlog, so only a standstill counts as failure.
            while owes_replies(tmp_path):
                await until(partial(moved_on, len(model.requests)), timeout=120)
        finally:
            process.terminate()
            await asyncio.to_thread(process.join)
        assert process.exitcode == 0

    log = read_copy(tmp_path, "SELECT text FROM messages")
    numbers = QUESTION.findall("\n".join(log))
    answers = Counter(f"answer {number} is now complete" for number in numbers)
    posted = Counter(
        without_hint(m.text) for chat, channel, _ in places for m in chat.bot_messages(channel)
    )
    print(f"{asked} asked, {len(numbers)} stored, {len(reply_prompts(model))} model calls")
    assert numbers
    assert (posted - answers, answers - posted) == ({}, {})
    assert Counter(text for text in log if text.startswith("answer")) == answers
    assert "ERROR" not in (tmp_path / "log.txt").read_text()


async def test_an_erasure_outlasts_kill_9(tmp_path):
    lines = (
        {"id": str(n), "author": "Ada", "time": "2024-01-01T10:00:00Z", "text": f"marzipan {n}"}
        | {"conversation": "terminal:old", "author_id": "ada", "kind": "person"}
        for n in range(20_000)
    )
    (tmp_path / "old.jsonl").write_text("\n".join(map(json.dumps, lines)))
    backscroll, channel = Installed(tmp_path), ("--channel", "terminal:old")
    assert (await backscroll("import", "old.jsonl")).code == 0

    def size():
        with closing(sqlite3.connect(tmp_path / "backscroll.db")) as connection:
            return connection.execute("SELECT SUM(size) FROM conversations").fetchone()[0]

    process = await backscroll.spawn("chat", *channel)
    process.stdin.write(b"/memory forget all confirm\n")
    await until(lambda: size() < 20_000, timeout=60)
    process.kill()
    await process.wait()
    assert size() > 0

    assert "marzipan" not in (await backscroll("search", *channel, "marzipan")).out
    assert size() == 0
    assert not any(b"marzipan" in file.read_bytes() for file in tmp_path.glob("backscroll.db*"))
