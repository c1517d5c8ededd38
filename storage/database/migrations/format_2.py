"""Format 2, of release 0.2."""

from storage.database import Sql

_DEFINITIONS = (
    "ALTER TABLE fences RENAME TO import_cutoffs",
    "ALTER TABLE conversations ADD COLUMN topic TEXT NOT NULL DEFAULT ''",
    "ALTER TABLE conversations ADD COLUMN visibility TEXT",
    "ALTER TABLE conversations ADD COLUMN shares INTEGER NOT NULL DEFAULT 1",
    # Whether the channel has been told that another organisation's messages are stored.
    "ALTER TABLE conversations ADD COLUMN told_external INTEGER NOT NULL DEFAULT 0",
    # Whether `/memory everywhere` turned its listening on.
    "ALTER TABLE conversations ADD COLUMN listens_with_server INTEGER NOT NULL DEFAULT 0",
    # How far back its messages have been compared with the platform's.
    "ALTER TABLE conversations ADD COLUMN rechecked_until BIGINT",
    """UPDATE conversations SET visibility = 'direct' WHERE parent IS NOT NULL OR space = id
        OR id LIKE 'slack:%:D%' OR (id LIKE 'slack:%' AND name LIKE 'mpdm-%')""",
    "ALTER TABLE messages ADD COLUMN drew_on TEXT",
    """CREATE TABLE message_files (
        file_id TEXT NOT NULL,
        conversation BIGINT NOT NULL,
        message_id TEXT NOT NULL,
        header_hash BIGINT NOT NULL,
        PRIMARY KEY (file_id, conversation, message_id)
    )""",
    """CREATE INDEX messages_by_author ON messages (conversation, author_id, time, seq, drew_on)
        WHERE erased_in_epoch IS NULL""",
    """CREATE INDEX links_by_time ON messages (conversation, time, seq)
        WHERE erased_in_epoch IS NULL AND text LIKE '%://%'""",
    """CREATE INDEX attached_by_time ON messages (conversation, time, seq)
        WHERE erased_in_epoch IS NULL AND attached <> ''""",
    "CREATE INDEX files_by_message ON message_files (conversation, message_id)",
    # The messages outside a batch's own stretch that its facts were made from.
    """CREATE TABLE fact_sources (
        conversation BIGINT NOT NULL,
        seq BIGINT NOT NULL,
        batch BIGINT NOT NULL,
        PRIMARY KEY (conversation, seq, batch)
    )""",
    "CREATE INDEX fact_sources_by_batch ON fact_sources (conversation, batch)",
    """CREATE TABLE servers (
        space TEXT PRIMARY KEY,
        sharing INTEGER NOT NULL DEFAULT 0,
        everywhere_days INTEGER
    )""",
    """CREATE TABLE preferences (
        person TEXT PRIMARY KEY,
        time_zone TEXT,
        digest_conversation BIGINT,
        digest_time TEXT,
        digest_due BIGINT,
        digested_until BIGINT
    )""",
    # Stretches of the log in which a reply's sources have yet to be found.
    """CREATE TABLE untraced_replies (
        conversation BIGINT NOT NULL,
        seq BIGINT NOT NULL,
        spans BLOB,
        summary_spans BLOB,
        PRIMARY KEY (conversation, seq)
    )""",
    # What an erasure has yet to select, in one or more parts.
    """CREATE TABLE erasure_parts (
        erasure TEXT NOT NULL,
        number INTEGER NOT NULL,
        conversation BIGINT NOT NULL,
        selection TEXT NOT NULL,
        after_seq BIGINT NOT NULL,
        last_seq BIGINT NOT NULL,
        PRIMARY KEY (erasure, number)
    )""",
    "CREATE INDEX erasure_parts_by_conversation ON erasure_parts (conversation)",
)


def migrate(sql: Sql) -> None:
    for definition in _DEFINITIONS:
        sql.create(definition)
