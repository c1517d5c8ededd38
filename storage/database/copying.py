"""Copies a whole database into an empty one, of either engine."""

import asyncio
from collections.abc import Callable, Iterator

from storage.database import Database, Row, Sql, StorageError, migrations

ROWS_BETWEEN_REPORTS = 500
NOT_EMPTY = "The destination already holds data. Choose a new file or database."
_NOT_COPIED = {"backscroll_version"}


async def copy_database(
    source: Database, destination: Database, progress: Callable[[int], None]
) -> int:
    """One snapshot goes into one transaction, so the source may be in use meanwhile.

    Returns how many rows there were. `progress` is told the count so far, and may raise to stop.
    """
    loop = asyncio.get_running_loop()

    def from_snapshot(reading: Sql) -> int:
        writing = destination.write(_copy_tables, reading, progress)
        return asyncio.run_coroutine_threadsafe(writing, loop).result()

    return await source.read(from_snapshot)


def _copy_tables(writing: Sql, reading: Sql, progress: Callable[[int], None]) -> int:
    writing.lock("copy")
    # The copy keeps the source's format, so that the version which wrote it can still open it.
    wanted = migrations.version(reading) or migrations.VERSION
    if migrations.version(writing) not in (0, wanted):
        raise StorageError(NOT_EMPTY)
    migrations.migrate(writing, wanted)
    tables = sorted(writing.tables() - _NOT_COPIED)
    if any(writing.rows(f"SELECT 1 FROM {table} LIMIT 1") for table in tables):
        raise StorageError(NOT_EMPTY)
    copied = 0

    def rows_of(table: str) -> Iterator[Row]:
        nonlocal copied
        for row in reading.stream(f"SELECT * FROM {table}"):
            if copied % ROWS_BETWEEN_REPORTS == 0:
                progress(copied)
            copied += 1
            yield row

    for table in sorted(reading.tables().intersection(tables)):
        writing.load(table, rows_of(table))
    writing.resume_serial("conversations", "key")
    return copied
