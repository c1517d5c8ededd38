"""What only PostgreSQL can get wrong: transactions that overlap, and connections that break."""

import asyncio
import threading
from uuid import uuid4

import psycopg
import pytest
from psycopg.conninfo import make_conninfo

from memory import leases as held
from memory.erasure.forgetting import Forgetting
from storage import clock, conversations, leases, usage
from storage.conversations import Address
from storage.database import StorageError
from storage.database.connect import open_database, opened
from storage.database.postgres import PostgresDatabase
from storage.leases import Job
from storage.messages import appending
from storage.messages.appending import NewMessage
from tests.harness import until

HERE, THERE = Address("discord:1:2"), Address("discord:1:3")
DAY = "2027-01-01"


@pytest.fixture
def location(postgres_url):
    return postgres_url


def new(number, author_id="ada", author="Ada"):
    return NewMessage(str(number), number, author_id, author, "person", "hello")


def rows(database, statement):
    return database.read(lambda sql: sql.rows(statement))


async def overlapping(database, first, second):
    """Leave the write `first` uncommitted until `second` has ended, or is waiting for it."""
    backend, go_on = [], threading.Event()

    def paused(sql):
        first(sql)
        backend.extend(sql.rows("SELECT pg_backend_pid()")[0])
        go_on.wait(30)

    async def ended_or_waiting():
        waiting = f"SELECT 1 FROM pg_stat_activity WHERE {backend[0]} = ANY(pg_blocking_pids(pid))"
        return later.done() or await rows(database, waiting)

    earlier = asyncio.create_task(database.write(paused))
    await until(lambda: backend)
    later = asyncio.create_task(second)
    await until(ended_or_waiting)
    go_on.set()
    await asyncio.gather(earlier, later)


async def test_an_opt_out_catches_a_first_message_in_a_new_channel(database):
    await database.write(appending.append_one, HERE, new(1))
    await overlapping(
        database,
        lambda sql: appending.append_one(sql, THERE, new(2)),
        Forgetting(database).opt_out(HERE, "ada"),
    )
    assert not await rows(database, "SELECT 1 FROM messages WHERE text <> ''")


async def test_namesakes_who_first_speak_at_once_get_different_labels(database):
    for address in (HERE, THERE):
        await database.write(conversations.enter, address)
    await overlapping(
        database,
        lambda sql: appending.append_one(sql, HERE, new(1, "one")),
        database.write(appending.append_one, THERE, new(2, "other")),
    )
    assert len(await rows(database, "SELECT DISTINCT label FROM people")) == 2


async def test_a_deadlock_is_run_again_and_counted_once(database):
    both_hold_one, runs = threading.Barrier(2), []

    def spend(sql, one, other):
        runs.append(one)
        usage.spend(sql, DAY, [one], "replies", 1)
        if len(runs) <= 2:
            both_hold_one.wait(30)
        usage.spend(sql, DAY, [other], "replies", 1)

    await asyncio.gather(database.write(spend, "a", "b"), database.write(spend, "b", "a"))
    assert len(runs) > 2
    assert await rows(database, "SELECT replies FROM spending") == [(2,), (2,)]


async def test_a_write_that_loses_its_connection_is_run_again(database):
    runs = []

    def spend(sql):
        runs.append(usage.spend(sql, DAY, ["bot"], "replies", 5))
        if len(runs) == 1:
            sql.run("SELECT pg_terminate_backend(pg_backend_pid())")

    await database.write(spend)
    assert runs == [{"bot": 5}, {"bot": 5}]


async def test_a_commit_whose_answer_is_lost_is_not_run_again(database, monkeypatch):
    commit = psycopg.Connection.commit

    def unanswered(connection):
        monkeypatch.undo()
        commit(connection)
        connection.execute("SELECT pg_terminate_backend(pg_backend_pid())")

    monkeypatch.setattr(psycopg.Connection, "commit", unanswered)
    with pytest.raises(StorageError, match="during a write"):
        await database.write(usage.spend, DAY, ["bot"], "replies", 5)
    assert await rows(database, "SELECT replies FROM spending") == [(5,)]


async def test_a_stream_left_half_read_does_not_disturb_the_next_transaction(database):
    left = []

    def abandon(sql):
        left.append(sql.stream("SELECT generate_series(1, 1000)"))
        next(left[0])

    def collect(sql):
        sql.rows("SELECT 1")
        left.clear()
        return sql.rows("SELECT name FROM pg_cursors WHERE name <> ''")

    await database.read(abandon)
    assert await database.read(collect) == []


async def test_leases_are_not_taken_over_straight_after_an_outage(database, monkeypatch):
    key = (await database.write(conversations.enter, HERE)).key
    await database.write(leases.offer, Job(key, "reply"), "")
    ours, now, read = held.Leases(database), [clock.now()], database.read

    async def stalled(*arguments):
        now[0] += held.TERM
        return await read(*arguments)

    monkeypatch.setattr(clock, "now", lambda: now[0])
    monkeypatch.setattr(database, "read", stalled)
    assert not await ours.unfinished("reply")
    monkeypatch.setattr(database, "read", read)
    assert not await ours.unfinished("reply")
    now[0] += held.TERM
    assert await ours.unfinished("reply")


async def test_an_import_does_not_read_the_whole_channel_for_each_batch(database):
    def rows_read_by_batch(sql, first):
        counter = "SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_xact_user_tables"
        counter += " WHERE relid = 'messages'::regclass"
        ((before,),) = sql.rows(counter)
        appending.append_history(sql, HERE, [new(n) for n in range(first, first + 200)])
        return sql.rows(counter)[0][0] - before

    counts = [await database.write(rows_read_by_batch, n) for n in range(0, 10_000, 200)]
    assert counts[-1] < 1_000


async def test_several_can_start_on_an_empty_database_at_once(location):
    databases = await asyncio.gather(*(open_database(location) for _ in range(4)))
    assert len(await rows(databases[0], "SELECT * FROM backscroll_version")) == 1
    await asyncio.gather(*(database.close() for database in databases))


async def test_a_schema_with_another_programs_tables_is_left_alone(location):
    with psycopg.connect(location, autocommit=True) as connection:
        connection.execute("CREATE TABLE recipes (name TEXT)")
        with pytest.raises(StorageError, match="another program"):
            await open_database(location)
        ours = "SELECT tablename FROM pg_tables WHERE schemaname = current_schema()"
        assert connection.execute(ours).fetchall() == [("recipes",)]


async def test_a_missing_schema_is_named(location):
    with pytest.raises(StorageError, match="search_path"):
        async with opened(f"{location}_missing"):
            pass


async def test_a_database_that_is_not_utf8_is_refused(location):
    name = f"test_{uuid4().hex}"
    with psycopg.connect(location, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name} ENCODING LATIN1 LOCALE 'C' TEMPLATE template0")
        try:
            with pytest.raises(StorageError, match="LATIN1"):
                await PostgresDatabase.open(make_conninfo(location, dbname=name))
        finally:
            connection.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.mark.parametrize("password", ["hunter2", "hunter2%zz", "a@hunter2", "hunter2/a"])
async def test_no_error_shows_the_password(location, password):
    with psycopg.connect(location) as connection:
        server = f"{connection.info.host}:{connection.info.port}"
    with pytest.raises(StorageError) as refusal:
        await open_database(f"postgresql://nobody:{password}@{server}/absent")
    assert "hunter2" not in str(refusal.value)
    assert "\n" not in str(refusal.value)
