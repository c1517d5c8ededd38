"""Copies a whole database into an empty one, of either engine."""

import asyncio
from collections.abc import Callable
from itertools import islice

from storage.database import Database, Sql, StorageError

ROWS_AT_ONCE = 500
_NOT_COPIED = {"backscroll_version"}


async def copy_database(
    source: Database, destination: Database, progress: Callable[[int], None]
) -> None:
    """One snapshot goes into one transaction, so the source may be in use meanwhile."""
    loop = asyncio.get_running_loop()

    def from_snapshot(reading: Sql) -> None:
        writing = destination.write(_copy_tables, reading, progress)
        asyncio.run_coroutine_threadsafe(writing, loop).result()

    await source.read(from_snapshot)


def _copy_tables(writing: Sql, reading: Sql, progress: Callable[[int], None]) -> None:
    tables = sorted(writing.tables() - _NOT_COPIED)
    if any(writing.rows(f"SELECT 1 FROM {table} LIMIT 1") for table in tables):
        raise StorageError("The destination already holds data. Choose a new file or database.")
    for table in tables:
        rows = reading.stream(f"SELECT * FROM {table}")
        while batch := list(islice(rows, ROWS_AT_ONCE)):
            writing.run_many(
                f"INSERT INTO {table} VALUES ({', '.join('?' * len(batch[0]))})", batch
            )
            progress(len(batch))
    writing.resume_serial("conversations", "key")
