"""What a person has chosen for themselves, in all of a platform's servers."""

from storage.database import Sql


def time_zone(sql: Sql, person: str) -> str | None:
    rows = sql.rows("SELECT time_zone FROM preferences WHERE person = ?", person)
    return rows[0][0] if rows else None


def set_time_zone(sql: Sql, person: str, name: str | None) -> None:
    sql.run(
        "INSERT INTO preferences (person, time_zone) VALUES (?, ?)"
        " ON CONFLICT (person) DO UPDATE SET time_zone = excluded.time_zone",
        person,
        name,
    )
