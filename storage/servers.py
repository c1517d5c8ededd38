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
