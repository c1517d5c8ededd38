"""Conversations and their settings."""

from collections.abc import Collection
from typing import Literal, NamedTuple

from storage.database import Sql

Setting = Literal[
    "listening_since", "persona", "model", "retention_days", "shares", "rechecked_until"
]
PROFILES = "profiles/"
"""With a space after it, the ID of the conversation that holds its `/memory me` notes."""

Visibility = Literal["public", "private", "direct"]


class Address(NamedTuple):
    """What is known of a conversation before it has a row."""

    id: str
    name: str = ""
    site: str = ""
    parent: str | None = None
    topic: str | None = None
    visibility: Visibility | None = None


class Conversation(NamedTuple):
    """A conversation at one moment. Settings that it has not chosen are its parent's."""

    key: int
    id: str
    space: str
    name: str
    site: str
    parent: str | None
    size: int
    """How many messages it holds."""
    last_seq: int
    epoch: int
    """Raised by every erasure."""
    last_asked: int | None
    """When someone last talked to the bot here."""
    memory_type: str | None
    memory_size: int | None
    listening_since: int
    """0 when not listening."""
    persona: str | None
    model: str | None
    retention_days: int | None
    topic: str
    visibility: Visibility | None
    """As last seen. What an answer may draw on is asked of the platform instead."""
    shares: bool
    """False if an admin keeps it from being a source for other channels."""
    server_shares: bool
    """Whether sharing between channels is on for its server."""
    erasing: bool
    """Whether an erasure is under way, during which nothing may be read from it."""

    @property
    def in_server(self) -> bool:
        """False for a Discord DM and the terminal, which are spaces of their own."""
        return self.space != self.id


# A private thread follows its channel's own choice, but not its server's, which is for the public.
_LISTENING_SINCE = """COALESCE(
    own.listening_since,
    CASE WHEN parent.listens_with_server = 0 THEN parent.listening_since END,
    0
)"""
_ERASING = "EXISTS (SELECT 1 FROM erasure_parts WHERE conversation = own.key)"
_SELECT = f"""
    SELECT own.key, own.id, own.space, own.name, own.site, own.parent,
        own.size, own.last_seq, own.epoch, own.last_asked,
        COALESCE(own.memory_type, parent.memory_type),
        CASE WHEN own.memory_type IS NULL THEN parent.memory_size ELSE own.memory_size END,
        {_LISTENING_SINCE},
        COALESCE(own.persona, parent.persona),
        COALESCE(own.model, parent.model),
        COALESCE(own.retention_days, parent.retention_days),
        own.topic, own.visibility, own.shares = 1, COALESCE(servers.sharing, 0) = 1,
        {_ERASING}
    FROM conversations own LEFT JOIN conversations parent ON parent.id = own.parent
        LEFT JOIN servers ON servers.space = own.space
"""


def _where(sql: Sql, rest: str, *parameters: object) -> list[Conversation]:
    return list(map(Conversation._make, sql.rows(f"{_SELECT} WHERE {rest}", *parameters)))


def space_of(conversation_id: str) -> str:
    """The server or workspace, within which people are known. Discord's DMs belong to none."""
    if conversation_id.startswith(PROFILES):
        return conversation_id.removeprefix(PROFILES)
    platform, _, rest = conversation_id.partition(":")
    group, in_group, _ = rest.partition(":")
    return f"{platform}:{group}" if in_group and group != "@me" else conversation_id


def find(sql: Sql, conversation_id: str) -> Conversation | None:
    return next(iter(_where(sql, "own.id = ?", conversation_id)), None)


def get(sql: Sql, key: int) -> Conversation:
    return _where(sql, "own.key = ?", key)[0]


def by_keys(sql: Sql, keys: list[int]) -> dict[int, Conversation]:
    return {it.key: it for it in _where(sql, "own.key IN ?", keys)}


def none_erased_from(sql: Sql, seen: Collection[Conversation]) -> bool:
    """Whether each is as it was seen, but for what has been added, and no erasure is waiting."""
    epochs = {it.key: it.epoch for it in seen}
    statement = f"SELECT key, epoch FROM conversations own WHERE key IN ? AND NOT {_ERASING}"
    return dict(sql.rows(statement, list(epochs))) == epochs


def all_but(sql: Sql, key: int) -> dict[int, Conversation]:
    return {it.key: it for it in _where(sql, "own.key <> ?", key)}


def lock(sql: Sql, key: int) -> Conversation:
    """Every write to a conversation starts here, so its `seq` and `epoch` follow commit order."""
    sql.rows("SELECT key FROM conversations WHERE key = ? FOR UPDATE", key)
    return get(sql, key)


def lock_each(sql: Sql, keys: list[int]) -> dict[int, Conversation]:
    sql.rows("SELECT key FROM conversations WHERE key IN ? ORDER BY key FOR UPDATE", keys)
    return by_keys(sql, keys)


def enter(sql: Sql, address: Address) -> Conversation:
    """Lock a conversation, first creating it or bringing its description up to date."""
    if conversation := describe(sql, address):
        return conversation
    space = space_of(address.id)
    lock_space(sql, space)
    sql.run(
        "INSERT INTO conversations (id, space, name, site) VALUES (?, ?, '', '')"
        " ON CONFLICT (id) DO NOTHING",
        address.id,
        space,
    )
    return enter(sql, address)


def describe(sql: Sql, address: Address, *, is_current: bool = False) -> Conversation | None:
    """Like `enter`, but it creates no conversation.

    An address may come from an old export or a cache, so unless it `is_current`, it cannot make a
    channel public again. One that is no longer public leaves its server's listening.
    """
    may_open = is_current or address.visibility != "public"
    visibility = "COALESCE(?, visibility)" if may_open else "COALESCE(visibility, ?)"
    found = sql.rows(
        f"""UPDATE conversations SET name = COALESCE(NULLIF(?, ''), name),
            site = COALESCE(NULLIF(?, ''), site), parent = COALESCE(?, parent),
            topic = COALESCE(?, topic), visibility = {visibility}
        WHERE id = ? RETURNING key, listens_with_server = 1 AND visibility <> 'public'""",
        *(address.name, address.site, address.parent, address.topic, address.visibility),
        address.id,
    )
    if not found:
        return None
    key, has_turned_private = found[0]
    if has_turned_private:
        sql.run("UPDATE conversations SET listening_since = NULL WHERE key = ?", key)
    return get(sql, key)


def lock_space(sql: Sql, space: str) -> None:
    """Keep new conversations out of a space, so that `in_space` misses none."""
    sql.lock(f"conversations of {space}")


def lock_all(sql: Sql, space: str) -> None:
    """In the order of their keys, as every write to several conversations must."""
    lock_space(sql, space)
    sql.rows("SELECT key FROM conversations WHERE space = ? ORDER BY key FOR UPDATE", space)


def is_known(sql: Sql, conversation_id: str) -> bool:
    """Whether it has a row, or one of its private threads has."""
    statement = "SELECT 1 FROM conversations WHERE space = ? AND ? IN (id, parent) LIMIT 1"
    return bool(sql.rows(statement, space_of(conversation_id), conversation_id))


def was_used_live(sql: Sql, key: int) -> bool:
    """Whether the bot has been asked or has listened there, and not only imported it.

    A question from a terminal, whose ID starts with "t", shows nothing about the platform.
    """
    return bool(
        sql.rows(
            f"""SELECT 1 FROM conversations own LEFT JOIN conversations parent
                ON parent.id = own.parent
            WHERE own.key = ? AND (own.listening_since IS NOT NULL OR {_LISTENING_SINCE} > 0
                OR EXISTS (
                    SELECT 1 FROM messages m WHERE m.conversation = own.key AND addressed = 1
                    AND erased_in_epoch IS NULL AND claimed = 1 AND substr(m.id, 1, 1) <> 't'
                ))""",
            key,
        )
    )


def is_listening(sql: Sql, address: Address) -> bool:
    """Answers without creating a row, as most channels that the bot can see never need one."""
    rows = sql.rows(
        "SELECT listening_since FROM conversations"
        " WHERE (id = ? OR id = ? AND listens_with_server = 0) AND listening_since IS NOT NULL"
        " ORDER BY id = ? DESC",
        address.id,
        address.parent,
        address.id,
    )
    return bool(rows and rows[0][0])


def in_use(sql: Sql) -> list[Conversation]:
    """Those that hold a message or have chosen how to remember."""
    rest = "own.size > 0 OR own.memory_type IS NOT NULL OR own.listening_since > 0 ORDER BY own.id"
    return [it for it in _where(sql, rest) if not it.id.startswith(PROFILES)]


def listened_to(sql: Sql) -> list[Conversation]:
    return _where(sql, f"{_LISTENING_SINCE} > 0")


def with_retention(sql: Sql) -> list[Conversation]:
    return _where(sql, "own.size > 0 AND COALESCE(own.retention_days, parent.retention_days) > 0")


def in_space(sql: Sql, space: str) -> list[Conversation]:
    return _where(sql, "own.space = ? ORDER BY own.key", space)


def sources_in(sql: Sql, spaces: list[str]) -> list[Conversation]:
    """Those that may be sources for other channels, if their readers allow it."""
    rest = """own.space IN ? AND own.last_seq > 0 AND own.shares = 1
        AND own.parent IS NULL AND COALESCE(own.visibility, '') <> 'direct' ORDER BY own.key"""
    return [source for source in _where(sql, rest, spaces) if not source.erasing]


def one_of_each_server(sql: Sql) -> list[tuple[str, str]]:
    """Each server's space, with the ID of any of its conversations on the platform."""
    rows = sql.rows(
        "SELECT space, MIN(id) FROM conversations WHERE space <> id AND id <> ? || space"
        " GROUP BY space",
        PROFILES,
    )
    return [(space, conversation_id) for space, conversation_id in rows]


def first_key(sql: Sql, space: str) -> int:
    key: int = sql.rows("SELECT MIN(key) FROM conversations WHERE space = ?", space)[0][0]
    return key


def being_rechecked(sql: Sql, keys: list[int]) -> dict[int, int]:
    """By key, how far back each unfinished comparison with the platform has got."""
    statement = "SELECT key, rechecked_until FROM conversations WHERE key IN ?"
    return {key: until for key, until in sql.rows(statement, keys) if until is not None}


def choose_type(sql: Sql, key: int, name: str, size: int | None) -> Conversation:
    sql.run(
        "UPDATE conversations SET memory_type = ?, memory_size = ? WHERE key = ?", name, size, key
    )
    return get(sql, key)


def configure(sql: Sql, key: int, setting: Setting, value: str | int | None) -> Conversation:
    sql.run(f"UPDATE conversations SET {setting} = ? WHERE key = ?", value, key)
    return get(sql, key)


def reset(sql: Sql, key: int) -> None:
    """Forget the name and settings of a conversation that is gone."""
    sql.run(
        """UPDATE conversations SET name = '', last_asked = NULL, memory_type = NULL,
            memory_size = NULL, listening_since = NULL, persona = NULL, model = NULL,
            retention_days = NULL, topic = '', shares = 1, told_external = 0,
            listens_with_server = 0, rechecked_until = NULL,
            visibility = NULLIF(visibility, 'public')
        WHERE key = ?""",
        key,
    )


def mark_asked(sql: Sql, key: int, time: int) -> None:
    sql.run("UPDATE conversations SET last_asked = ? WHERE key = ?", time, key)


def move(sql: Sql, conversation_id: str, new_id: str) -> None:
    """Follow a change of ID, unless the new one is already in use."""
    if find(sql, new_id) is None:
        sql.run("UPDATE conversations SET id = ? WHERE id = ?", new_id, conversation_id)
