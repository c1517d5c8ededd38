"""Format 2, of release 0.2."""

from storage.database import Sql

_DEFINITIONS = ("ALTER TABLE fences RENAME TO import_cutoffs",)


def migrate(sql: Sql) -> None:
    for definition in _DEFINITIONS:
        sql.create(definition)
