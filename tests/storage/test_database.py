import asyncio
import sqlite3
import stat
import threading
from contextlib import closing

import pytest

from storage import clock, conversations, leases
from storage.conversations import Address
from storage.database import StorageError, sqlite
from storage.database.connect import opened
from storage.database.copying import copy_database
from storage.leases import Job
from storage.messages import appending, log, questions
from storage.messages.appending import NewMessage
from storage.messages.message import START
from storage.usage import Rate

HERE = Address("discord:1:2", "general")


def new(number, text="hello", **fields):
    return NewMessage(str(number), number, "ada", "Ada", "person", text)._replace(**fields)


async def messages(database, address=HERE):
    conversation = await database.read(conversations.find, address.id)
    return await database.read(log.following, conversation, START, 10_000)


async def test_the_log_is_in_platform_time_and_holds_each_id_once(database):
    await database.write(appending.append_history, HERE, [new(5), new(6)])
    tally = await database.write(appending.append_history, HERE, [new(1), new(1), new(5)])
    assert (tally.added, tally.known) == (1, 2)
    assert [(m.id, m.seq) for m in await messages(database)] == [("1", 3), ("5", 1), ("6", 2)]


async def test_text_stays_text(database):
    text = "'); DROP TABLE messages; -- ? %s IN ? {braces} \x1b[31m 汉字 🙂"
    await database.write(appending.append_one, HERE, new(1, text, author=text, id=text))
    assert [(m.id, m.author, m.text) for m in await messages(database)] == [(text, text, text)]


async def test_people_show_by_their_latest_name_whatever_the_order_of_storing(database):
    await database.write(appending.append_one, HERE, new(9, author="Ada L"))
    await database.write(appending.append_one, HERE, new(1, author="Ada"))
    await database.write(appending.append_one, HERE, new(10, author_id="bo", author="ada l"))
    labels = [message.label for message in await messages(database)]
    assert labels[:2] == ["Ada L", "Ada L"]
    assert labels[2].startswith("ada l #")


async def test_one_claim_wins_also_after_a_backfill_got_there_first(location):
    async with opened(location) as one, opened(location) as other:
        await one.write(appending.append_history, HERE, [new(1)])
        claims = [
            database.write(questions.admit, HERE, new(number, addressed=True), None, Rate("", 0))
            for number in (1, 2)
            for database in (one, other) * 3
        ]
        assert sum(claim is not None for claim in await asyncio.gather(*claims)) == 2


async def test_a_failed_write_undoes_itself_and_no_other(database):
    def fail_halfway(sql):
        appending.append_one(sql, HERE, new(2))
        raise LookupError

    outcomes = await asyncio.gather(
        database.write(appending.append_one, HERE, new(1)),
        database.write(fail_halfway),
        database.write(appending.append_one, HERE, new(3)),
        return_exceptions=True,
    )
    assert isinstance(outcomes[1], LookupError)
    assert [message.id for message in await messages(database)] == ["1", "3"]


async def test_a_lease_is_taken_over_only_once_it_has_run_out(database):
    job, now = Job(1, "upkeep"), clock.now()
    assert await database.write(leases.take, job, "one", now, now + 10)
    assert not await database.write(leases.take_over, job, "other", now + 5, now + 20)
    assert await database.write(leases.take_over, job, "other", now + 11, now + 20)
    assert not await database.write(leases.holds, job, "one")
    await database.write(leases.finish, job, "other")
    assert not await database.write(leases.take_over, job, "one", now + 30, now + 40)


async def test_a_copy_goes_to_either_engine_and_back_and_goes_on_from_there(location, tmp_path):
    async with (
        opened(str(tmp_path / "first.db")) as first,
        opened(location) as second,
        opened(str(tmp_path / "third.db")) as third,
    ):
        await first.write(appending.append_history, HERE, [new(n) for n in range(1, 1200)])
        await copy_database(first, second, lambda rows: None)
        await second.write(appending.append_one, Address("terminal:new"), new(1))
        await copy_database(second, third, lambda rows: None)
        assert await messages(third) == await messages(first)
        assert len(await messages(third, Address("terminal:new"))) == 1
        with pytest.raises(StorageError, match="already holds data"):
            await copy_database(first, second, lambda rows: None)


async def test_a_newer_format_is_refused(location):
    async with opened(location) as database:
        await database.write(lambda sql: sql.run("UPDATE backscroll_version SET version = 99"))
    with pytest.raises(StorageError, match="newer Backscroll"):
        async with opened(location):
            pass


async def test_another_programs_database_is_refused(tmp_path):
    with closing(sqlite3.connect(tmp_path / "other.db")) as connection:
        connection.execute("CREATE TABLE recipes (name)")
    with pytest.raises(StorageError, match="another program"):
        async with opened(str(tmp_path / "other.db")):
            pass


async def test_only_the_owner_can_read_the_files(tmp_path):
    async with opened(str(tmp_path / "data" / "bot.db")) as database:
        await database.write(appending.append_one, HERE, new(1))
        modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in tmp_path.rglob("bot.*")}
    assert modes == {"bot.db": 0o600, "bot.db-wal": 0o600, "bot.db-shm": 0o600}


async def test_a_quick_read_sees_what_was_just_written(database):
    for number in (1, 2):
        await database.write(appending.append_one, HERE, new(number))
        assert (await database.quick_read(conversations.find, HERE.id)).size == number


async def test_a_quick_read_that_takes_too_long_leaves_the_event_loop(tmp_path, monkeypatch):
    def count(sql):
        threads.append(threading.current_thread())
        return sql.rows(
            "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 9000)"
            " SELECT COUNT(*) FROM n"
        )

    async with opened(str(tmp_path / "quick.db")) as database:
        for seconds, on_the_loop in ((0, [True, False]), (3600, [True])):
            monkeypatch.setattr(sqlite, "QUICK_SECONDS", seconds)
            threads = []
            assert await database.quick_read(count) == [(9000,)]
            assert [it is threading.current_thread() for it in threads] == on_the_loop
