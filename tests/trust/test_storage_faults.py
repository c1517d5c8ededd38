import sqlite3
from contextlib import closing

import pytest

from storage import clock
from storage.database import StorageError
from storage.database.connect import open_database
from tests.harness import Installed, until, without_hint


async def limit_pages(bot, pages):
    await bot.services.database.write(lambda sql: sql.rows(f"PRAGMA max_page_count = {pages}"))


async def test_a_full_disk_is_told_once_and_loses_nothing_stored(slack, handled):
    await slack.ask("before")
    await limit_pages(slack, 1)  # Raised to the file's present size.
    assert "disk is full" in (await slack.ask("too many words " * 2500)).answer
    await until(lambda: handled["post"] == 4)
    assert len(slack.chat.bot_messages(slack.general)) == 2
    await limit_pages(slack, 10**6)
    await slack.ask("after")
    assert await slack.stored() == ["before", "OK", "after", "OK"]


async def test_a_deletion_outlasts_a_locked_database(slack, monkeypatch, caplog):
    monkeypatch.setattr("storage.database.sqlite.LOCK_WAIT_MS", 100)
    monkeypatch.setattr("bot.ingest.events.ERASURE_RETRY_SECONDS", 0.05)
    await slack.start()
    secret = await slack.ask("code 4821")
    with closing(sqlite3.connect(slack.env["BACKSCROLL_DATABASE"])) as other_program:
        await slack.services.database.write(lambda sql: None)
        other_program.execute("BEGIN IMMEDIATE")
        await slack.chat.delete(secret)
        assert "locked" in await slack.chat.answer_to(await slack.say("hello?"))
        await until(lambda: "is waiting" in caplog.text)
    await slack.until_erased("4821")
    assert without_hint((await slack.ask("and now?")).answer) == "OK"


async def test_damage_is_named_and_the_file_is_left_as_it_was(slack, tmp_path):
    await slack.ask("hello")
    await slack.stop()
    path = tmp_path / "backscroll.db"
    with closing(sqlite3.connect(path)) as connection:
        statement = "SELECT rootpage FROM sqlite_master WHERE name = 'messages'"
        ((page,),) = connection.execute(statement)
    with path.open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"\xff" * 4096)
    await slack.start()
    assert "damaged" in (await slack.ask("again")).answer
    assert "damaged" in (await slack.command("/memory export")).text
    await slack.stop()

    path.write_bytes(ruined := b"\xff" * 100 + path.read_bytes()[100:])
    with pytest.raises(StorageError, match="damaged"):
        await open_database(str(path))
    assert path.read_bytes() == ruined


async def test_a_database_from_a_newer_version_is_named_and_left_alone(tmp_path):
    path = tmp_path / "backscroll.db"
    await (await open_database(str(path))).close()
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("UPDATE backscroll_version SET version = version + 1")
    before = path.read_bytes()
    refused = await Installed(tmp_path)("chat", stdin="hello")
    assert (refused.code, refused.out, refused.err.count("\n")) == (1, "", 1)
    assert "Upgrade Backscroll" in refused.err
    assert path.read_bytes() == before


async def test_a_file_that_is_no_database_is_one_line(tmp_path):
    (tmp_path / "backscroll.db").write_bytes(b"junk" * 2000)
    refused = await Installed(tmp_path)("chat", stdin="hello")
    assert (refused.code, refused.err.count("\n")) == (1, 1)
    assert "BACKSCROLL_DATABASE" in refused.err


async def test_what_was_overheard_on_a_full_disk_is_read_in_later(slack, monkeypatch, caplog):
    monkeypatch.setattr("memory.leases.TERM", clock.SECOND)
    await slack.command("/memory listen on")
    await limit_pages(slack, 1)
    await slack.say("too many words " * 2500, mention=False)
    # The first failure is on hearing it, and the second on reading it from the platform.
    await until(lambda: caplog.text.count("disk is full") >= 2)
    await limit_pages(slack, 10**6)
    await slack.until_stored("too many words")
    assert len(await slack.stored()) == 1
