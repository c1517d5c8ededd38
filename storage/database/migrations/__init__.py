"""Brings a database up to the current format, through one numbered module for each format."""

from storage.database import Sql, StorageError
from storage.database.migrations import format_1, format_2

MIGRATIONS = (format_1.migrate, format_2.migrate)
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


def migrate(sql: Sql, to: int = VERSION) -> None:
    sql.lock("schema")
    current = version(sql)
    if current == 0:
        sql.create("CREATE TABLE backscroll_version (version INTEGER NOT NULL)")
        sql.run("INSERT INTO backscroll_version VALUES (0)")
    for migration in MIGRATIONS[current:to]:
        migration(sql)
    sql.run("UPDATE backscroll_version SET version = ?", to)
