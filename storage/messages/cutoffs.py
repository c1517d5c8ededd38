"""An import cutoff keeps older history out of the log: a channel's, an author's or a thread's.

After `/memory forget me`, for example, no backfill adds what that person had said until then.
"""

from typing import NamedTuple

from storage.conversations import Conversation
from storage.database import Sql

_WHOLE_SPACE = 0
_ANY = ""


class Cutoffs(NamedTuple):
    until: dict[tuple[str, str], int]

    def exclude(self, author_id: str, thread: str | None, time: int) -> bool:
        keys = ((_ANY, _ANY), (author_id, _ANY), (_ANY, thread or _ANY))
        return any(time <= self.until[key] for key in keys if key in self.until)


def add(
    sql: Sql,
    conversation: Conversation,
    until: int,
    *,
    author_id: str | None = None,
    thread: str | None = None,
    whole_space: bool = False,
) -> None:
    sql.run(
        "INSERT INTO import_cutoffs VALUES (?, ?, ?, ?, ?)"
        " ON CONFLICT (space, conversation, author_id, thread) DO UPDATE SET until = excluded.until"
        " WHERE excluded.until > import_cutoffs.until",
        _WHOLE_SPACE if whole_space else conversation.key,
        *(conversation.space, author_id or _ANY, thread or _ANY, until),
    )


def of(sql: Sql, conversation: Conversation) -> Cutoffs:
    rows = sql.rows(
        "SELECT author_id, thread, MAX(until) FROM import_cutoffs"
        " WHERE space = ? AND conversation IN (?, ?) GROUP BY author_id, thread",
        *(conversation.space, conversation.key, _WHOLE_SPACE),
    )
    return Cutoffs({(author_id, thread): until for author_id, thread, until in rows})
