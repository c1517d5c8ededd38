"""SQLite: WAL, one writer with grouped commits, a few readers, and one on the event loop."""

import asyncio
import json
import os
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any, Concatenate, Self

import aiosqlite

from storage.database import Database, P, Row, Sql, StorageError, T

READERS = 4
LOCK_WAIT_MS = 15_000
# A group's callers all wake in one turn of the event loop.
LARGEST_GROUP = 48
# A quick read that is still in SQLite after this, as on a slow disk, starts again in a thread.
QUICK_SECONDS = 0.025
_STEPS_BETWEEN_CHECKS = 500

_FIXES = {
    sqlite3.SQLITE_FULL: "The database's disk is full. Free some space.",
    sqlite3.SQLITE_IOERR: "The database's disk failed to read or write. Check its free space.",
    sqlite3.SQLITE_BUSY: "The database is locked by another program. Close that program.",
    sqlite3.SQLITE_CORRUPT: "The database file is damaged. Restore it from a backup.",
    sqlite3.SQLITE_NOTADB: (
        "The database file is damaged or is not SQLite. "
        "Check BACKSCROLL_DATABASE, or restore a backup."
    ),
    sqlite3.SQLITE_READONLY: "The database is read-only. Let the bot's user write to its folder.",
    sqlite3.SQLITE_CANTOPEN: "The database file cannot be opened. Check BACKSCROLL_DATABASE.",
}

_Work = Callable[[Sql], Any]


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        # The low byte of an extended code is its kind. Any other error is a bug of ours.
        if fix := _FIXES.get(getattr(error, "sqlite_errorcode", 0) & 0xFF):
            raise StorageError(fix) from error
        raise


@lru_cache(maxsize=512)
def _translate(statement: str) -> str:
    lists_as_json = statement.replace("IN ?", "IN (SELECT value FROM json_each(?))")
    return lists_as_json.removesuffix("FOR UPDATE")


class _Sql:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def _execute(self, statement: str, parameters: Sequence[object]) -> sqlite3.Cursor:
        bound = [json.dumps(value) if type(value) is list else value for value in parameters]
        return self._connection.execute(_translate(statement), bound)

    def rows(self, statement: str, *parameters: object) -> list[Row]:
        return self._execute(statement, parameters).fetchall()

    def stream(self, statement: str, *parameters: object) -> Iterator[Row]:
        return self._execute(statement, parameters)

    def run(self, statement: str, *parameters: object) -> int:
        return self._execute(statement, parameters).rowcount

    def run_many(self, statement: str, rows: Iterable[Sequence[object]]) -> None:
        self._connection.executemany(statement, rows)

    def load(self, target: str, rows: Iterable[Sequence[object]]) -> None:
        rest = iter(rows)
        if first := next(rest, None):
            places = ", ".join("?" * len(first))
            self.run_many(f"INSERT INTO {target} VALUES ({places})", chain([first], rest))

    def lock(self, name: str) -> None:
        """SQLite's writers already take turns."""

    def create(self, definition: str) -> None:
        self.run(definition.replace("SERIAL KEY", "INTEGER PRIMARY KEY"))

    def tables(self) -> set[str]:
        return {name for (name,) in self.rows("SELECT name FROM sqlite_master WHERE type='table'")}

    def resume_serial(self, table: str, column: str) -> None:
        """SQLite always goes on from the largest key."""


def _connect(path: Path) -> sqlite3.Connection:
    # A copy reads this connection from the thread that writes the destination.
    connection = sqlite3.connect(
        path, timeout=LOCK_WAIT_MS / 1000, isolation_level=None, check_same_thread=False
    )
    try:
        connection.executescript(
            "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL; PRAGMA secure_delete=ON;"
            # Sorts and statement journals would otherwise spill text into temporary files.
            "PRAGMA temp_store=MEMORY;"
        )
    except sqlite3.Error:
        connection.close()
        raise
    return connection


def _read(connection: sqlite3.Connection, work: _Work) -> Any:
    connection.execute("BEGIN")
    try:
        return work(_Sql(connection))
    finally:
        connection.rollback()


def _read_in_time(connection: sqlite3.Connection, work: _Work) -> Any:
    def limited(sql: Sql) -> Any:
        connection.set_progress_handler(lambda: time.monotonic() > deadline, _STEPS_BETWEEN_CHECKS)
        try:
            return work(sql)
        finally:
            connection.set_progress_handler(None, 0)

    deadline = time.monotonic() + QUICK_SECONDS
    return _read(connection, limited)


def _write_group(connection: sqlite3.Connection, group: Sequence[_Work]) -> list[Any]:
    """One commit for all. Gives each work's result, or the exception that undid it alone."""
    sql = _Sql(connection)
    outcomes = []
    connection.execute("BEGIN IMMEDIATE")
    try:
        for work in group:
            connection.execute("SAVEPOINT work")
            try:
                with _explained():
                    outcomes.append(work(sql))
            except Exception as error:
                if not connection.in_transaction:
                    raise
                connection.execute("ROLLBACK TO work")
                outcomes.append(error)
            connection.execute("RELEASE work")
        connection.commit()
    finally:
        connection.rollback()
    return outcomes


def _empty_log(connection: sqlite3.Connection) -> None:
    # A long read elsewhere, such as a backup, must not hold up the writer: the next scrub retries.
    connection.executescript(
        "PRAGMA busy_timeout=50; PRAGMA wal_checkpoint(TRUNCATE);"
        f"PRAGMA busy_timeout={LOCK_WAIT_MS};"
    )


def _sync_log(path: Path) -> None:
    """SQLite syncs its log only at a checkpoint. It holds no lock on it that closing could drop."""
    try:
        with Path(f"{path.resolve()}-wal").open("r+b") as log:
            os.fsync(log)
    except OSError as error:
        raise StorageError(_FIXES[sqlite3.SQLITE_IOERR]) from error


class _Thread(aiosqlite.Connection):
    """A connection whose thread runs whole functions, not only single statements.

    It uses aiosqlite's private `_execute` and `_conn`. If those change, every storage test fails.
    """

    @classmethod
    async def open(cls, path: Path) -> Self:
        # If aiosqlite itself fails to connect, its thread outlives the loop and prints a traceback.
        with _explained():
            connection = await asyncio.to_thread(_connect, path)
        thread = cls(lambda: connection, iter_chunk_size=64)
        await thread
        return thread

    async def run(self, function: Callable[..., T], *args: object) -> T:
        with _explained():
            result: T = await self._execute(function, self._conn, *args)  # type: ignore[no-untyped-call]
        return result


class SqliteDatabase(Database):
    shared = False

    def __init__(
        self, path: Path, writer: _Thread, readers: Sequence[_Thread], on_loop: sqlite3.Connection
    ) -> None:
        self._path = path
        self._on_loop = on_loop
        self._on_loop_turn = asyncio.Lock()
        self._writer = writer
        self._readers = readers
        # Last in, first out: one reader's page cache stays warm while the load is light.
        self._idle_readers: asyncio.LifoQueue[_Thread] = asyncio.LifoQueue()
        for reader in readers:
            self._idle_readers.put_nowait(reader)
        self._waiting: list[tuple[_Work, asyncio.Future[Any]]] = []
        self._committer: asyncio.Task[None] | None = None

    @classmethod
    async def open(cls, path: Path) -> Self:
        _make_private(path)
        threads: list[_Thread] = []
        try:
            for _ in range(1 + READERS):
                threads.append(await _Thread.open(path))
            with _explained():
                on_loop = await asyncio.to_thread(_connect, path)
                on_loop.execute("PRAGMA busy_timeout=0")
        except BaseException:
            for thread in threads:
                await thread.close()
            raise
        return cls(path, threads[0], threads[1:], on_loop)

    async def read(
        self, work: Callable[Concatenate[Sql, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        reader = await self._idle_readers.get()
        try:
            result: T = await reader.run(_read, lambda sql: work(sql, *args, **kwargs))
        finally:
            self._idle_readers.put_nowait(reader)
        return result

    async def quick_read(
        self, work: Callable[Concatenate[Sql, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Runs on the event loop. A thread would trade the GIL with it at every row."""
        # A crowd's reads are spread over turns of the loop, so that replies go on streaming.
        async with self._on_loop_turn:
            await asyncio.sleep(0)
        # A thread may wait for a lock or a disk, and explains any failure that lasts.
        with suppress(sqlite3.DatabaseError):
            result: T = _read_in_time(self._on_loop, lambda sql: work(sql, *args, **kwargs))
            return result
        return await self.read(work, *args, **kwargs)

    async def write(
        self, work: Callable[Concatenate[Sql, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        outcome: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._waiting.append((lambda sql: work(sql, *args, **kwargs), outcome))
        if self._committer is None or self._committer.done():
            self._committer = asyncio.create_task(self._commit_waiting())
        return await outcome

    async def _commit_waiting(self) -> None:
        while self._waiting:
            group = self._waiting[:LARGEST_GROUP]
            del self._waiting[:LARGEST_GROUP]
            try:
                outcomes = await self._writer.run(_write_group, [work for work, _ in group])
            except Exception as error:
                outcomes = [error] * len(group)
            for (_, future), outcome in zip(group, outcomes, strict=True):
                if future.cancelled():
                    continue
                if isinstance(outcome, Exception):
                    future.set_exception(outcome)
                else:
                    future.set_result(outcome)

    async def flush(self) -> None:
        await asyncio.to_thread(_sync_log, self._path)

    async def scrub(self) -> None:
        await self._writer.run(_empty_log)

    async def close(self) -> None:
        if self._committer:
            await self._committer
        self._on_loop.close()
        for reader in self._readers:
            await reader.close()
        with suppress(StorageError):
            await self.scrub()
        await self._writer.close()


def _make_private(path: Path) -> None:
    """SQLite gives its other files the permissions of this one."""
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not path.exists():
            path.touch(mode=0o600)
        elif path.is_file() and path.stat().st_mode & 0o077:
            path.chmod(0o600)
    except OSError as error:
        raise StorageError(
            f"Cannot use {path} as the database ({error.strerror}). Choose a path you can write."
        ) from error
