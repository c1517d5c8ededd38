"""The servers in which a bot account has been seen to be a member. An import proves none."""

from storage.database import Sql


def note(sql: Sql, space: str, bot_id: str) -> None:
    sql.run(
        "INSERT INTO memberships VALUES (?, ?)"
        " ON CONFLICT (space) DO UPDATE SET bot_id = excluded.bot_id",
        space,
        bot_id,
    )


def spaces_of(sql: Sql, bot_id: str) -> list[str]:
    return [row[0] for row in sql.rows("SELECT space FROM memberships WHERE bot_id = ?", bot_id)]


def end(sql: Sql, space: str) -> None:
    sql.run("DELETE FROM memberships WHERE space = ?", space)
