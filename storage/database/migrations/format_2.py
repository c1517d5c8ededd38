"""Format 2, of release 0.2."""

import json

from storage.database import Sql

_PADDING = 4096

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
    # Where an erased row's message went, if only its attached text changed.
    "ALTER TABLE messages ADD COLUMN moved_to BIGINT",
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
    """CREATE TABLE reply_sources (
        source_conversation BIGINT NOT NULL,
        source_seq BIGINT NOT NULL,
        conversation BIGINT NOT NULL,
        seq BIGINT NOT NULL,
        PRIMARY KEY (source_conversation, source_seq, conversation, seq)
    )""",
    "CREATE INDEX sources_by_reply ON reply_sources (conversation, seq)",
    # A message that is not in the log, and the row that is erased when it is deleted. One with a
    # time can be looked up on the platform.
    """CREATE TABLE unstored_sources (
        conversation BIGINT NOT NULL,
        message_id TEXT NOT NULL,
        seq BIGINT NOT NULL,
        author_id TEXT NOT NULL,
        time BIGINT,
        thread TEXT,
        edited BIGINT,
        PRIMARY KEY (conversation, message_id, seq)
    )""",
    "CREATE INDEX unstored_sources_by_seq ON unstored_sources (conversation, seq)",
    # What the prompt of a conversation's last answer held of each other conversation.
    """CREATE TABLE last_answer_spans (
        conversation BIGINT NOT NULL,
        source_conversation BIGINT NOT NULL,
        spans BLOB NOT NULL,
        PRIMARY KEY (conversation, source_conversation)
    )""",
    "CREATE INDEX last_answers_by_source ON last_answer_spans (source_conversation)",
    # Stretches of the log in which a reply's sources have yet to be found. An imported reply
    # crosses if it drew on other conversations.
    """CREATE TABLE untraced_replies (
        conversation BIGINT NOT NULL,
        seq BIGINT NOT NULL,
        spans BLOB,
        summary_spans BLOB,
        crosses INTEGER NOT NULL DEFAULT 0,
        PRIMARY KEY (conversation, seq)
    )""",
    "CREATE INDEX untraced_crossings ON untraced_replies (conversation, seq) WHERE crosses = 1",
    # What an erasure has yet to select, in one or more parts.
    """CREATE TABLE erasure_parts (
        erasure TEXT NOT NULL,
        number INTEGER NOT NULL,
        conversation BIGINT NOT NULL,
        selection TEXT NOT NULL,
        began BIGINT NOT NULL,
        last_seq BIGINT NOT NULL,
        selected INTEGER NOT NULL,
        PRIMARY KEY (erasure, number)
    )""",
    "CREATE INDEX erasure_parts_by_conversation ON erasure_parts (conversation)",
    # What an erasure has selected, and has yet to remove.
    """CREATE TABLE erasure_queue (
        erasure TEXT NOT NULL,
        conversation BIGINT NOT NULL,
        seq BIGINT NOT NULL,
        PRIMARY KEY (erasure, conversation, seq)
    )""",
)

# Format 1 knew only what each prompt held. Which of that a reply took is worked out later.
_REPLIES = (
    """INSERT INTO untraced_replies (conversation, seq, spans)
        SELECT conversation, seq, spans
        FROM messages LEFT JOIN reply_prompts USING (conversation, seq) WHERE kind = 'bot'""",
    """INSERT INTO unstored_sources (conversation, message_id, seq, author_id)
        SELECT conversation, message_id, reply_seq, author_id FROM reply_ties""",
    "DROP TABLE reply_prompts",
    "DROP TABLE reply_ties",
)

# A page of padding made these ten times their size. Like `messages`, the new tables are only
# appended to, and erasing shrinks a row in place. Never delete from them or grow a row.
_UNPADDING = (
    """CREATE TABLE segment_bodies (
        conversation BIGINT NOT NULL,
        layer TEXT NOT NULL,
        number BIGINT NOT NULL,
        body BLOB NOT NULL,
        PRIMARY KEY (conversation, layer, number)
    )""",
    f"""INSERT INTO segment_bodies SELECT conversation, layer, number, substr(body, {_PADDING + 1})
        FROM segments WHERE items > 0""",
    "ALTER TABLE segments DROP COLUMN body",
    # An erased row has no model.
    """CREATE TABLE message_vectors (
        conversation BIGINT NOT NULL,
        model TEXT,
        seq BIGINT NOT NULL,
        vectors BLOB NOT NULL,
        UNIQUE (conversation, seq, model)
    )""",
    f"""INSERT INTO message_vectors
        SELECT conversation, model, seq, substr(vectors, {_PADDING + 1}) FROM model_vectors""",
    "DROP TABLE model_vectors",
)


def migrate(sql: Sql) -> None:
    for definition in (*_DEFINITIONS, *_UNPADDING):
        sql.create(definition)
    for statement in _REPLIES:
        sql.run(statement)
    for (conversation,) in sql.rows("SELECT conversation FROM last_answers"):
        _migrate_report(sql, conversation)


def _migrate_report(sql: Sql, conversation: int) -> None:
    """Format 1's report of the last answer named messages by their IDs."""
    ((stored,),) = sql.rows("SELECT report FROM last_answers WHERE conversation = ?", conversation)
    report = json.loads(stored[_PADDING:])
    for old_field, field in (("source_ids", "sources"), ("cited_ids", "cited")):
        report[field] = sql.rows(
            "SELECT conversation, seq FROM messages"
            " WHERE conversation = ? AND erased_in_epoch IS NULL AND id IN ? ORDER BY seq",
            conversation,
            report.pop(old_field),
        )
    sql.run(
        "UPDATE last_answers SET report = ? WHERE conversation = ?",
        bytes(_PADDING) + json.dumps(report).encode(),
        conversation,
    )
