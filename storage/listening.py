"""Where the bot listens, and at whose word: a channel's own, or its whole server's.

A conversation's `listening_since` is NULL until either has spoken. It is 0 after the channel's own
`/memory listen off`, which its server never overrides. A channel that has turned private keeps
`listens_with_server`, with no `listening_since`, until it has been told that listening stopped.
"""

from storage import clock, conversations
from storage.database import Sql

_AWAITS_SERVER = """listening_since IS NULL AND visibility = 'public'
    AND space IN (SELECT space FROM servers WHERE everywhere_days IS NOT NULL)"""


def start(sql: Sql, key: int, told_external: bool) -> None:
    sql.run(
        "UPDATE conversations SET listening_since = ?, listens_with_server = 0, told_external = ?"
        " WHERE key = ?",
        *(clock.now(), int(told_external), key),
    )


def keep(sql: Sql, key: int) -> None:
    """Go on listening whatever the server decides."""
    sql.run("UPDATE conversations SET listens_with_server = 0 WHERE key = ?", key)


def stop(sql: Sql, key: int) -> None:
    keep(sql, key)
    conversations.configure(sql, key, "listening_since", 0)


def turned_off(sql: Sql, space: str) -> set[str]:
    """The IDs of the conversations that have chosen not to be listened to."""
    rows = sql.rows("SELECT id FROM conversations WHERE space = ? AND listening_since = 0", space)
    return {conversation_id for (conversation_id,) in rows}


def awaits_server(sql: Sql, key: int) -> bool:
    """Whether its server listens everywhere, and should listen here but does not yet."""
    return bool(sql.rows(f"SELECT 1 FROM conversations WHERE key = ? AND {_AWAITS_SERVER}", key))


def start_with_server(sql: Sql, key: int, told_external: bool) -> bool:
    """False if it no longer `awaits_server`."""
    started = sql.run(
        "UPDATE conversations SET listening_since = ?, listens_with_server = 1, told_external = ?"
        f" WHERE key = ? AND {_AWAITS_SERVER}",
        *(clock.now(), int(told_external), key),
    )
    return started == 1


def stop_with_server(sql: Sql, space: str) -> int:
    """Returns in how many conversations."""
    conversations.lock_all(sql, space)
    return sql.run(
        "UPDATE conversations SET listening_since = NULL, listens_with_server = 0"
        " WHERE space = ? AND listens_with_server = 1 AND listening_since > 0",
        space,
    )


def set_told_stopped(sql: Sql, key: int, told: bool) -> bool:
    """For a channel that has turned private. True if that is a change, so one process tells it."""
    statement = """UPDATE conversations SET listens_with_server = ? WHERE key = ?
        AND listens_with_server = ? AND listening_since IS NULL AND visibility = 'private'"""
    return sql.run(statement, int(not told), key, int(told)) == 1


def set_told_external(sql: Sql, key: int, told: bool) -> bool:
    """True if that is a change, so that only one process does the telling."""
    statement = "UPDATE conversations SET told_external = ? WHERE key = ? AND told_external <> ?"
    return sql.run(statement, int(told), key, int(told)) == 1
