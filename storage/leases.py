"""Who is doing which piece of work. A lease that has expired marks work left unfinished."""

from typing import NamedTuple

from storage.database import Sql

_IS_JOB = "conversation = ? AND kind = ? AND subject = ?"
_IS_IN_SPACE = "kind = ? AND conversation IN (SELECT key FROM conversations WHERE space = ?)"


class Job(NamedTuple):
    conversation: int
    kind: str
    subject: str = ""


def take(sql: Sql, job: Job, owner: str, now: int, expires: int, progress: str = "") -> bool:
    """Take a job that is new, or that its owner has left. `progress` is for whoever resumes it."""
    taken = sql.run(
        """INSERT INTO leases VALUES (?, ?, ?, ?, ?, ?)
        ON CONFLICT (conversation, kind, subject)
        DO UPDATE SET owner = excluded.owner, expires = excluded.expires
        WHERE leases.expires < ?""",
        *job,
        owner,
        expires,
        progress,
        now,
    )
    return taken == 1


def offer(sql: Sql, job: Job, progress: str) -> None:
    """Leave a job for any process to take over, unless it is there already."""
    sql.run("INSERT INTO leases VALUES (?, ?, ?, '', 0, ?) ON CONFLICT DO NOTHING", *job, progress)


def take_over(sql: Sql, job: Job, owner: str, now: int, expires: int) -> bool:
    """Take a job only if it was left unfinished, not if someone has finished it meanwhile."""
    statement = f"UPDATE leases SET owner = ?, expires = ? WHERE {_IS_JOB} AND expires < ?"
    return sql.run(statement, owner, expires, *job, now) == 1


def holds(sql: Sql, job: Job, owner: str) -> bool:
    statement = f"SELECT 1 FROM leases WHERE {_IS_JOB} AND owner = ? FOR UPDATE"
    return bool(sql.rows(statement, *job, owner))


def extend(sql: Sql, jobs: list[Job], owner: str, expires: int) -> None:
    sql.run_many(
        f"UPDATE leases SET expires = ? WHERE {_IS_JOB} AND owner = ?",
        [(expires, *job, owner) for job in jobs],
    )


def finish(sql: Sql, job: Job, owner: str) -> None:
    sql.run(f"DELETE FROM leases WHERE {_IS_JOB} AND owner = ?", *job, owner)


def expire(sql: Sql, kind: str, platform: str, except_owner: str) -> None:
    """Do not wait out the leases of a process that is known to be gone."""
    sql.run(
        """UPDATE leases SET expires = 0 WHERE kind = ? AND owner <> ?
        AND conversation IN (SELECT key FROM conversations WHERE id LIKE ?)""",
        kind,
        except_owner,
        f"{platform}:%",
    )


def unfinished(sql: Sql, kind: str, now: int) -> list[tuple[Job, str]]:
    """Each with the ID of its conversation."""
    rows = sql.rows(
        """SELECT conversation, subject, id FROM leases JOIN conversations ON key = conversation
        WHERE kind = ? AND expires < ? ORDER BY conversation, subject""",
        kind,
        now,
    )
    return [(Job(key, kind, subject), conversation_id) for key, subject, conversation_id in rows]


def save_progress(sql: Sql, job: Job, progress: str, owner: str | None = None) -> bool:
    """False if the job has been cancelled, or is no longer that owner's."""
    statement = f"UPDATE leases SET progress = ? WHERE {_IS_JOB} AND owner = COALESCE(?, owner)"
    return sql.run(statement, progress, *job, owner) == 1


def progress(sql: Sql, job: Job) -> str:
    rows = sql.rows(f"SELECT progress FROM leases WHERE {_IS_JOB}", *job)
    return rows[0][0] if rows else ""


def count_in(sql: Sql, space: str, kind: str) -> int:
    """The jobs of a kind that are waiting or under way in a server."""
    count: int = sql.rows(f"SELECT COUNT(*) FROM leases WHERE {_IS_IN_SPACE}", kind, space)[0][0]
    return count


def cancel_in(sql: Sql, space: str, kind: str) -> None:
    sql.run(f"DELETE FROM leases WHERE {_IS_IN_SPACE}", kind, space)
