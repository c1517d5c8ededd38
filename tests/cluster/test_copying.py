"""`copy` and `import` as the installed command, beside a bot that is running."""

import asyncio
import json
import signal
import sqlite3
from contextlib import aclosing, closing
from itertools import count

import psycopg
import pytest

from bot.cli.indexing import Indexer
from storage import conversations, leases
from storage.conversations import Address
from storage.database.connect import opened
from storage.derived import index
from storage.leases import Job
from storage.messages import appending, cutoffs
from storage.messages.appending import NewMessage
from tests.fakes.discord import FakeDiscord
from tests.harness import Bot, Installed, until

FACT = {"line": 1, "subject": "Ada", "relation": "lives in", "object": "Lisbon", "attribute": ""}
BUSY = Address("terminal:busy")


@pytest.fixture
def backscroll(tmp_path):
    return Installed(tmp_path)


def new_messages(first, many):
    return [
        NewMessage(
            str(n), n, f"u{n % 5}", f"U{n % 5}", "person", f"parcel {n} \\N\tleft\nat é汉 {n % 7}"
        )
        for n in range(first, first + many)
    ]


async def contents(location):
    def read(sql):
        return {t: sorted(sql.rows(f"SELECT * FROM {t}"), key=repr) for t in sql.tables()}

    async with opened(str(location)) as database:
        return await database.read(read)


async def fill_every_table(location, model):
    model.upkeep = lambda body: (
        json.dumps({"facts": [FACT]}) if "response_format" in body else "Ada lives in Lisbon."
    )
    async with FakeDiscord(rate_limits=False) as chat:
        bot = Bot(chat, model, location)
        await bot.start(messages_per_minute=100)
        try:
            database = bot.services.database
            await chat.delete(await bot.ask("the safe opens with marzipan"))
            await bot.until_erased("marzipan")
            for memory_type in ("summary", "entity"):
                await bot.command(f"/memory-type {memory_type}")
                for _ in range(3):
                    await bot.ask("I live in Lisbon")
                await bot.services.upkeep.drain()
            await database.write(appending.append_history, BUSY, new_messages(0, 1_500))
            busy = await database.read(conversations.find, BUSY.id)
            await bot.services.recall.index(busy)
        finally:
            await bot.stop()
    async with opened(location) as database:
        await database.write(fill_the_rest, busy)


def fill_the_rest(sql, conversation):
    cutoffs.add(sql, conversation, 1, author_id="gone")
    leases.offer(sql, Job(conversation.key, "backfill"), "halfway")
    index.add_vectors(sql, "own", index.IndexPage(conversation, 1), {1: b"\x00\\\xff"})
    samples = {"TEXT": "é\t", "BLOB": b"\x00\xff", "BIGINT": 2**40, "INTEGER": 1}
    for table in sql.tables():
        if not sql.rows(f"SELECT 1 FROM {table}"):
            columns = sql.rows("SELECT type FROM pragma_table_info(?)", table)
            sql.load(table, [[samples[kind] for (kind,) in columns]])


async def test_every_table_goes_to_postgres_and_back(backscroll, model, tmp_path, postgres_url):
    source, returned = tmp_path / "backscroll.db", tmp_path / "backups" / "returned.db"
    await fill_every_table(str(source), model)
    original = await contents(source)
    assert [table for table, rows in original.items() if not rows] == []
    assert {layer for _, layer, *_ in original["segments"]} == {"summary", "facts"}

    assert (await backscroll("copy", postgres_url)).code == 0
    search = ("search", "--channel", BUSY.id, "--json")
    back, again, *searches = await asyncio.gather(
        backscroll("copy", "~/backups/returned.db", database=postgres_url),
        backscroll("copy", postgres_url, database=postgres_url),
        backscroll(*search, stdin="parcel 77\nwhat did U3 leave?\n"),
        backscroll(*search, stdin="parcel 77\nwhat did U3 leave?\n", database=postgres_url),
    )
    assert (back.code, again.code, "already holds data" in again.err) == (0, 1, True)
    assert "parcel 77 " in searches[0].out
    assert searches[0].out == searches[1].out
    assert [(p.name, p.stat().st_mode & 0o777) for p in returned.parent.iterdir()] == [
        ("returned.db", 0o600)
    ]
    assert b"Lisbon" in returned.read_bytes()
    assert b"marzipan" not in returned.read_bytes()
    assert await contents(postgres_url) == await contents(returned) == original


async def test_import_and_backup_beside_a_running_bot(backscroll, model, tmp_path, location):
    async def keep_writing():
        for first in count(0, 10):
            await bot.services.database.write(
                appending.append_history, BUSY, new_messages(first, 10)
            )
            await asyncio.sleep(0.005)

    async with FakeDiscord(rate_limits=False) as chat:
        bot = Bot(chat, model, location)
        await bot.start()
        writing = asyncio.create_task(keep_writing())
        try:
            await bot.ask("where is the spare key?")
            write_export(tmp_path / "old.json", bot.general, "The spare key is in the flowerpot")
            imported, copied = await asyncio.gather(
                backscroll("import", "old.json", database=location),
                backscroll("copy", "backup.db", database=location),
            )
            assert (imported.code, copied.code, writing.done()) == (0, 0, False)
            await bot.ask("where is the spare key?")
            assert "flowerpot" in bot.prompt
        finally:
            writing.cancel()
            await bot.stop()
    with closing(sqlite3.connect(tmp_path / "backup.db")) as backup:
        counted = "SELECT conversation, COUNT(*), MAX(seq) FROM messages GROUP BY 1 ORDER BY 1"
        claimed = "SELECT key, size, last_seq FROM conversations ORDER BY 1"
        assert len(backup.execute(counted).fetchall()) == 2
        assert backup.execute(counted).fetchall() == backup.execute(claimed).fetchall()


async def test_an_import_s_second_process_indexes_what_it_is_told_of(database, location):
    await database.write(appending.append_history, BUSY, new_messages(0, 30))
    async with aclosing(Indexer(location)) as indexer:
        await indexer.index(BUSY.id)
        await indexer.finish()
    conversation = await database.read(conversations.find, BUSY.id)
    assert await database.read(index.indexed_seq, conversation.key) == 30


def write_export(path, channel, text):
    _, guild_id, channel_id = channel.conversation.split(":")
    message = {"id": "1", "type": "Default", "timestamp": "2024-01-01T10:00:00+00:00"}
    author = {"id": "7", "name": "cy", "nickname": "Cy", "isBot": False}
    export = {
        "guild": {"id": guild_id, "name": "Home"},
        "channel": {"id": channel_id, "type": "GuildTextChat", "name": channel.name},
        "messages": [message | {"content": text, "author": author}],
    }
    path.write_text(json.dumps(export))


async def test_a_wrong_destination_is_refused_untouched(backscroll, tmp_path):
    async with opened(str(tmp_path / "backscroll.db")) as database:
        await database.write(appending.append_history, BUSY, new_messages(0, 3))
    with closing(sqlite3.connect(tmp_path / "other.db")) as other:
        other.execute("CREATE TABLE recipes (name)")
    (tmp_path / "restored.db-wal").write_text("left by a crash")

    def files():
        return {path: (path.read_bytes(), path.stat().st_mode) for path in tmp_path.iterdir()}

    before = files()
    causes = {
        "backscroll.db": "already holds data",
        "other.db": "already holds data",
        ".": "is a folder",
        "restored.db": "restored.db-wal",
        "other.db/inside.db": "Cannot write",
    }
    results = await asyncio.gather(*(backscroll("copy", destination) for destination in causes))
    for result, cause in zip(results, causes.values(), strict=True):
        assert (result.code, result.err.count("\n"), cause in result.err) == (1, 1, True)
    assert files() == before


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
async def test_an_interrupted_copy_leaves_no_backup(backscroll, tmp_path, postgres_url, ending):
    """A lock on the source's messages holds the copy up halfway."""
    async with opened(postgres_url) as database:
        await database.write(appending.append_history, BUSY, new_messages(0, 1_500))
    with psycopg.connect(postgres_url) as connection:
        connection.execute("LOCK TABLE messages")
        process = await backscroll.spawn("copy", "backup.db", database=postgres_url)
        waiting = "SELECT 1 FROM pg_locks WHERE relation = 'messages'::regclass AND NOT granted"
        await until(lambda: connection.execute(waiting).fetchall())
        process.send_signal(ending)
    _, err = await process.communicate()
    assert not (tmp_path / "backup.db").exists()
    if ending == signal.SIGINT:
        assert (process.returncode, err) == (1, b"Stopped. Nothing was copied.\n")
        assert not list(tmp_path.iterdir())
