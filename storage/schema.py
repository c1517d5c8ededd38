"""Numbered migrations. Each table is defined in the module that uses it."""

from storage import (
    barriers,
    conversations,
    facts,
    index,
    leases,
    log,
    memberships,
    people,
    replies,
    segments,
    usage,
)
from storage.database import Sql, StorageError

_MODULES = (
    conversations,
    people,
    log,
    barriers,
    replies,
    leases,
    usage,
    index,
    segments,
    facts,
    memberships,
)

MIGRATIONS: tuple[tuple[str, ...], ...] = (
    tuple(definition for module in _MODULES for definition in module.SCHEMA),
)
VERSION = len(MIGRATIONS)


def version(sql: Sql) -> int:
    """0 for an empty database. Refuses one that this program must not touch."""
    tables = sql.tables()
    if not tables:
        return 0
    if "backscroll_version" not in tables:
        raise StorageError("That database holds another program's tables. Choose an empty one.")
    found: int = sql.rows("SELECT version FROM backscroll_version")[0][0]
    if found > VERSION:
        raise StorageError(
            f"The database is from a newer Backscroll (format {found}; this one reads up to "
            f"{VERSION}). Upgrade Backscroll, or restore an older backup."
        )
    return found


def migrate(sql: Sql) -> None:
    sql.lock("schema")
    current = version(sql)
    if current == 0:
        sql.create("CREATE TABLE backscroll_version (version INTEGER NOT NULL)")
        sql.run("INSERT INTO backscroll_version VALUES (0)")
    for migration in MIGRATIONS[current:]:
        for definition in migration:
            sql.create(definition)
    sql.run("UPDATE backscroll_version SET version = ?", VERSION)
