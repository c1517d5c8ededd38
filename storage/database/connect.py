"""Opens the database that a setting names."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from storage.database import Database, StorageError, migrations
from storage.database.sqlite import SqliteDatabase


@asynccontextmanager
async def opened(location: str, *, migrate: bool = True) -> AsyncIterator[Database]:
    database = await (open_database if migrate else _connect)(location)
    try:
        yield database
    finally:
        await database.close()


async def open_database(location: str) -> Database:
    """Open a SQLite path or a PostgreSQL URL, creating or migrating its tables."""
    database = await _connect(location)
    try:
        # Only an out-of-date database needs the write lock, which another process may hold.
        if await database.read(migrations.version) != migrations.VERSION:
            await database.write(migrations.migrate)
    except BaseException:
        await database.close()
        raise
    return database


async def _connect(location: str) -> Database:
    scheme, is_url, _ = location.partition("://")
    if not is_url:
        return await SqliteDatabase.open(Path(location))
    if scheme not in ("postgresql", "postgres"):
        raise StorageError(
            f"A database is a file path or a postgresql:// URL; {scheme}:// is not supported."
        )
    try:
        from storage.database.postgres import PostgresDatabase
    except ImportError as error:
        raise StorageError(
            "PostgreSQL needs the postgres extra. In a checkout, run pip install -e '.[postgres]'; "
            "otherwise install Backscroll again with [postgres]."
        ) from error
    return await PostgresDatabase.open(location)
