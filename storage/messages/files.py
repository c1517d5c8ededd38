"""Which messages a file was read from, as Slack reports a file's deletion by its ID alone."""

import zlib
from collections.abc import Iterable
from typing import NamedTuple

from storage import conversations
from storage.database import Sql


class FileUse(NamedTuple):
    conversation: str
    message_id: str
    header_hash: int


def hash_of(header: str) -> int:
    """Tells a message's files apart, without keeping a name that would outlive an erasure."""
    return zlib.crc32(header.encode(errors="replace"))


def note(sql: Sql, conversation_id: str, message_id: str, files: Iterable[tuple[str, str]]) -> None:
    """`files` has each one's ID and header."""
    if conversation := conversations.find(sql, conversation_id):
        sql.run_many(
            "INSERT INTO message_files (file_id, conversation, message_id, header_hash)"
            " VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING",
            [(file_id, conversation.key, message_id, hash_of(header)) for file_id, header in files],
        )


def uses(sql: Sql, space: str, file_id: str) -> list[FileUse]:
    rows = sql.rows(
        "SELECT id, message_id, header_hash FROM message_files"
        " JOIN conversations ON key = conversation WHERE file_id = ? AND space = ?",
        file_id,
        space,
    )
    return list(map(FileUse._make, rows))


def forget(sql: Sql, space: str, file_id: str) -> None:
    sql.run(
        "DELETE FROM message_files WHERE file_id = ?"
        " AND conversation IN (SELECT key FROM conversations WHERE space = ?)",
        file_id,
        space,
    )
