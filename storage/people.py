"""People: keyed by platform ID, shown by their current name."""

import re
import unicodedata
import zlib
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from storage.conversations import Conversation
from storage.database import Sql

LONGEST_LABEL = 80
# What a transcript uses for structure, and what cannot be seen.
_NOT_IN_LABELS = re.compile(r"[\s:#()\[\]<>\x00-\x1f\x7f-\x9f\u200b-\u200f\u202a-\u202e\u2060]+")


class Person(NamedTuple):
    id: str
    name: str
    label: str
    """The name as a model reads it: one plain line that nobody else in the space has."""
    named_at: int
    is_bot: bool
    """Backscroll's own account."""
    opted_out: bool


def find(sql: Sql, space: str, ids: list[str]) -> dict[str, Person]:
    rows = sql.rows(
        "SELECT id, name, label, named_at, is_bot = 1, opted_out = 1 FROM people"
        " WHERE space = ? AND id IN ?",
        space,
        ids,
    )
    return {row[0]: Person(*row) for row in rows}


def known_in(sql: Sql, spaces: list[str], person_id: str) -> list[str]:
    """Those of the spaces in which the person has been seen to write."""
    rows = sql.rows("SELECT space FROM people WHERE space IN ? AND id = ?", spaces, person_id)
    return [space for (space,) in rows]


def labels_for(sql: Sql, space: str, names: Mapping[str, str]) -> dict[str, str]:
    """By ID. Whoever had a name first keeps it plain; a namesake gets a tag that no name holds."""
    plain = {person_id: plain_name(name) for person_id, name in names.items()}
    rows = sql.rows(
        "SELECT folded_label, id FROM people WHERE space = ? AND folded_label IN ? AND is_bot = 0",
        space,
        [label.casefold() for label in plain.values()],
    )
    holders: dict[str, str] = dict(rows)
    return {
        person_id: label
        if holders.setdefault(label.casefold(), person_id) == person_id
        else f"{label} #{zlib.crc32(person_id.encode()) & 0xFFFF:04x}"
        for person_id, label in plain.items()
    }


def id_named(sql: Sql, space: str, name: str) -> str | None:
    statement = "SELECT id FROM people WHERE space = ? AND folded_label = ? AND is_bot = 0"
    rows = sql.rows(statement, space, plain_name(name).casefold())
    return rows[0][0] if rows else None


def authors_named(sql: Sql, conversations: Sequence[Conversation], name: str) -> dict[str, str]:
    """The labels, by ID, of those who wrote in `conversations` and have `name` in their own.

    If it is the whole name or the ID of any, it means only them.
    """
    if not _NOT_IN_LABELS.sub("", name):
        return {}
    wanted = plain_name(name).casefold()
    rows = sql.rows(
        """SELECT id, label FROM people
        WHERE space IN ? AND (id = ? OR folded_label LIKE ? ESCAPE '!')
        AND EXISTS (
            SELECT 1 FROM messages
            WHERE conversation IN ? AND author_id = people.id AND erased_in_epoch IS NULL
        )""",
        list({conversation.space for conversation in conversations}),
        name,
        "%{}%".format(re.sub("[!%_]", r"!\g<0>", wanted)),
        [conversation.key for conversation in conversations],
    )
    exact = {
        key: label for key, label in rows if key == name or plain_name(label).casefold() == wanted
    }
    as_word = re.compile(rf"(?<![^\W_]){re.escape(wanted)}(?![^\W_])")
    return exact or {key: label for key, label in rows if as_word.search(label.casefold())}


def plain_name(name: str) -> str:
    words = _NOT_IN_LABELS.sub(" ", unicodedata.normalize("NFKC", name))
    return words.strip()[:LONGEST_LABEL] or "someone"


def upsert(
    sql: Sql, space: str, person_id: str, name: str, time: int, known: Person | None, is_bot: bool
) -> None:
    """Note the name that someone had at `time`, unless a later one is known."""
    if known and known.named_at > time:
        return
    if known and known.name == name:
        label = known.label
    else:
        label = labels_for(sql, space, {person_id: name})[person_id]
    sql.run(
        """INSERT INTO people (space, id, name, label, folded_label, named_at, is_bot)
        VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT (space, id) DO UPDATE SET
            name = excluded.name, label = excluded.label, folded_label = excluded.folded_label,
            named_at = excluded.named_at, is_bot = excluded.is_bot""",
        space,
        person_id,
        name,
        label,
        label.casefold(),
        time,
        int(is_bot),
    )


def set_opted_out(sql: Sql, space: str, person_id: str, opted_out: bool) -> None:
    """Also forgets their name, which only their messages needed."""
    sql.run(
        """INSERT INTO people (space, id, name, label, folded_label, named_at, opted_out)
        VALUES (?, ?, '', '', '', 0, ?) ON CONFLICT (space, id) DO UPDATE SET
            name = '', label = '', folded_label = '', named_at = 0,
            opted_out = excluded.opted_out""",
        space,
        person_id,
        int(opted_out),
    )


def forget_space(sql: Sql, space: str) -> None:
    """An opt-out holds no name, and must still stand if the bot is added again."""
    sql.run("DELETE FROM people WHERE space = ? AND opted_out = 0 AND is_bot = 0", space)
