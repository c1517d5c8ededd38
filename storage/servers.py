"""The settings of a whole server or workspace."""

from storage.database import Sql


def set_sharing(sql: Sql, space: str, sharing: bool) -> None:
    sql.run(
        "INSERT INTO servers (space, sharing) VALUES (?, ?)"
        " ON CONFLICT (space) DO UPDATE SET sharing = excluded.sharing",
        space,
        int(sharing),
    )


def sharing(sql: Sql) -> list[str]:
    """The spaces whose channels may be sources for each other."""
    return [space for (space,) in sql.rows("SELECT space FROM servers WHERE sharing = 1")]


def set_everywhere(sql: Sql, space: str, days: int | None) -> None:
    """Listen in all public channels and share between them or, with None, do neither."""
    set_sharing(sql, space, days is not None)
    sql.run("UPDATE servers SET everywhere_days = ? WHERE space = ?", days, space)


def everywhere_days(sql: Sql, space: str) -> int | None:
    """How much of each public channel's past is read in, or None unless it listens everywhere."""
    rows = sql.rows("SELECT everywhere_days FROM servers WHERE space = ?", space)
    return rows[0][0] if rows else None


def forget(sql: Sql, space: str) -> None:
    sql.run("DELETE FROM servers WHERE space = ?", space)
