"""Format 1, of release 0.1. It is released, so this module never changes."""

from storage.database import Sql

_DEFINITIONS = (
    """CREATE TABLE conversations (
        key SERIAL KEY,
        id TEXT NOT NULL UNIQUE,
        space TEXT NOT NULL,
        name TEXT NOT NULL,
        site TEXT NOT NULL,
        parent TEXT,
        size BIGINT NOT NULL DEFAULT 0,
        last_seq BIGINT NOT NULL DEFAULT 0,
        epoch BIGINT NOT NULL DEFAULT 0,
        last_asked BIGINT,
        memory_type TEXT,
        memory_size INTEGER,
        listening_since BIGINT,
        persona TEXT,
        model TEXT,
        retention_days INTEGER
    )""",
    "CREATE INDEX conversations_by_space ON conversations (space)",
    """CREATE TABLE people (
        space TEXT NOT NULL,
        id TEXT NOT NULL,
        name TEXT NOT NULL,
        label TEXT NOT NULL,
        folded_label TEXT NOT NULL,
        named_at BIGINT NOT NULL,
        is_bot INTEGER NOT NULL DEFAULT 0,
        opted_out INTEGER NOT NULL DEFAULT 0,
        PRIMARY KEY (space, id)
    )""",
    "CREATE INDEX people_by_label ON people (space, folded_label)",
    # Rows are only appended, and erasing shrinks one in place. SQLite then never moves a row, so
    # it leaves no stale copy of one (see padding.py). Never delete from this table or grow a row.
    """CREATE TABLE messages (
        conversation BIGINT NOT NULL,
        seq BIGINT NOT NULL,
        erased_in_epoch BIGINT,
        time BIGINT NOT NULL,
        id TEXT NOT NULL,
        author_id TEXT NOT NULL,
        kind TEXT NOT NULL,
        thread TEXT,
        reply_to TEXT,
        addressed INTEGER NOT NULL,
        claimed INTEGER NOT NULL,
        edited BIGINT,
        text TEXT NOT NULL,
        attached TEXT NOT NULL,
        PRIMARY KEY (conversation, seq)
    )""",
    """CREATE UNIQUE INDEX messages_by_id ON messages (conversation, id)
        WHERE erased_in_epoch IS NULL""",
    """CREATE INDEX messages_by_time ON messages (conversation, time, seq)
        WHERE erased_in_epoch IS NULL""",
    """CREATE INDEX messages_by_thread ON messages (conversation, thread, time, seq)
        WHERE erased_in_epoch IS NULL AND thread IS NOT NULL""",
    """CREATE INDEX exchanges_by_time ON messages (conversation, time, seq)
        WHERE erased_in_epoch IS NULL AND addressed = 1""",
    """CREATE INDEX notes_by_time ON messages (conversation, time, seq)
        WHERE erased_in_epoch IS NULL AND kind = 'note'""",
    """CREATE INDEX erasures ON messages (conversation, erased_in_epoch, time)
        WHERE erased_in_epoch IS NOT NULL""",
    """CREATE TABLE tombstones (
        conversation BIGINT NOT NULL, id TEXT NOT NULL, PRIMARY KEY (conversation, id)
    )""",
    """CREATE TABLE fences (
        conversation BIGINT NOT NULL,
        space TEXT NOT NULL,
        author_id TEXT NOT NULL,
        thread TEXT NOT NULL,
        until BIGINT NOT NULL,
        PRIMARY KEY (space, conversation, author_id, thread)
    )""",
    # Holds only times, so it can outlive its reply, and still show where words may have passed.
    """CREATE TABLE reply_prompts (
        conversation BIGINT NOT NULL,
        seq BIGINT NOT NULL,
        time BIGINT NOT NULL,
        spans BLOB NOT NULL,
        PRIMARY KEY (conversation, seq)
    )""",
    "CREATE INDEX prompts_by_time ON reply_prompts (conversation, time, seq)",
    """CREATE TABLE reply_ties (
        conversation BIGINT NOT NULL,
        message_id TEXT NOT NULL,
        reply_seq BIGINT NOT NULL,
        author_id TEXT NOT NULL,
        PRIMARY KEY (conversation, message_id, reply_seq)
    )""",
    "CREATE INDEX ties_by_reply ON reply_ties (conversation, reply_seq)",
    """CREATE TABLE last_answers (
        conversation BIGINT PRIMARY KEY, spans BLOB NOT NULL, report BLOB NOT NULL
    )""",
    """CREATE TABLE leases (
        conversation BIGINT NOT NULL,
        kind TEXT NOT NULL,
        subject TEXT NOT NULL,
        owner TEXT NOT NULL,
        expires BIGINT NOT NULL,
        progress TEXT NOT NULL,
        PRIMARY KEY (conversation, kind, subject)
    )""",
    """CREATE TABLE spending (
        day TEXT NOT NULL,
        account TEXT NOT NULL,
        replies BIGINT NOT NULL,
        upkeep BIGINT NOT NULL,
        PRIMARY KEY (day, account)
    )""",
    """CREATE TABLE rates (
        person TEXT PRIMARY KEY,
        answered TEXT NOT NULL,
        last_asked BIGINT NOT NULL,
        told_until BIGINT NOT NULL
    )""",
    # A conversation's blocks cover its seqs from the first, with no gap.
    """CREATE TABLE index_blocks (
        conversation BIGINT NOT NULL,
        last_seq BIGINT NOT NULL,
        encoding TEXT NOT NULL,
        passages INTEGER NOT NULL,
        content BLOB NOT NULL,
        PRIMARY KEY (conversation, last_seq)
    )""",
    # From the operator's own embeddings model, if there is one: all of a message's passages.
    """CREATE TABLE model_vectors (
        conversation BIGINT NOT NULL,
        model TEXT NOT NULL,
        seq BIGINT NOT NULL,
        vectors BLOB NOT NULL,
        PRIMARY KEY (conversation, model, seq)
    )""",
    """CREATE TABLE layers (
        conversation BIGINT NOT NULL,
        layer TEXT NOT NULL,
        checked BIGINT NOT NULL,
        last_number BIGINT NOT NULL,
        PRIMARY KEY (conversation, layer)
    )""",
    """CREATE TABLE gaps (
        conversation BIGINT NOT NULL,
        layer TEXT NOT NULL,
        after_time BIGINT NOT NULL, after_seq BIGINT NOT NULL,
        until_time BIGINT NOT NULL, until_seq BIGINT NOT NULL,
        PRIMARY KEY (conversation, layer, until_time, until_seq)
    )""",
    """CREATE TABLE segments (
        conversation BIGINT NOT NULL,
        layer TEXT NOT NULL,
        number BIGINT NOT NULL,
        level INTEGER NOT NULL,
        after_time BIGINT NOT NULL, after_seq BIGINT NOT NULL,
        until_time BIGINT NOT NULL, until_seq BIGINT NOT NULL,
        parent BIGINT,
        items INTEGER NOT NULL,
        set_aside INTEGER NOT NULL,
        body BLOB NOT NULL,
        PRIMARY KEY (conversation, layer, number)
    )""",
    """CREATE INDEX segments_by_level
        ON segments (conversation, layer, level, until_time, until_seq)""",
    """CREATE INDEX segments_by_parent
        ON segments (conversation, layer, parent, until_time, until_seq)""",
    """CREATE INDEX segments_set_aside ON segments (conversation, layer, until_time, until_seq)
        WHERE set_aside > 0""",
    """CREATE TABLE fact_terms (
        conversation BIGINT NOT NULL,
        batch BIGINT NOT NULL,
        bucket INTEGER NOT NULL,
        time BIGINT NOT NULL,
        PRIMARY KEY (conversation, batch, bucket)
    )""",
    "CREATE INDEX fact_terms_by_bucket ON fact_terms (conversation, bucket, time, batch)",
    "CREATE TABLE memberships (space TEXT PRIMARY KEY, bot_id TEXT NOT NULL)",
)


def migrate(sql: Sql) -> None:
    for definition in _DEFINITIONS:
        sql.create(definition)
