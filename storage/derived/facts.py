"""Facts: one segment for each extracted batch, found again by the terms that it mentions."""

import zlib
from collections.abc import Iterable, Sequence

from storage.conversations import Conversation
from storage.database import Sql
from storage.derived import segments
from storage.derived.segments import Content, Layer, Segment, Stretch
from storage.messages.log import Erasure
from storage.messages.message import Position


def layer_of(conversation: Conversation) -> Layer:
    return Layer(conversation.key, "facts")


def _bucket(term: str) -> int:
    """An index cannot be padded, so it holds two bytes that countless words share."""
    return zlib.crc32(term.encode()) & 0xFFFF


def add_batch(
    sql: Sql,
    layer: Layer,
    stretch: Stretch,
    content: Content,
    terms: Iterable[str],
    source_seqs: Iterable[int],
) -> None:
    """`source_seqs` are the messages outside `stretch` whose erasure must drop the batch too."""
    number = segments.add(sql, layer, 0, stretch, content)
    sources = [(layer.conversation, seq, number) for seq in source_seqs]
    sql.run_many("INSERT INTO fact_sources VALUES (?, ?, ?)", sources)
    sql.run_many(
        "INSERT INTO fact_terms VALUES (?, ?, ?, ?)",
        [
            (layer.conversation, number, bucket, stretch.until[0])
            for bucket in set(map(_bucket, terms))
        ],
    )


def all_batches(sql: Sql, layer: Layer) -> list[Segment]:
    return segments.select(sql, layer, "level = 0")


def batches_mentioning(sql: Sql, layer: Layer, term: str, limit: int) -> list[int]:
    """The numbers of the newest. A few may only share the term's bucket."""
    rows = sql.rows(
        "SELECT batch FROM fact_terms WHERE conversation = ? AND bucket = ?"
        " ORDER BY time DESC, batch DESC LIMIT ?",
        layer.conversation,
        _bucket(term),
        limit,
    )
    return [number for (number,) in rows]


def recent_speakers(sql: Sql, conversation: Conversation, until: Position, limit: int) -> list[str]:
    """The IDs of the people who wrote the last `limit` messages."""
    rows = sql.rows(
        """SELECT DISTINCT author_id FROM (
            SELECT author_id, kind FROM messages
            WHERE conversation = ? AND erased_in_epoch IS NULL AND (time, seq) <= (?, ?)
            ORDER BY time DESC, seq DESC LIMIT ?
        ) AS latest WHERE kind = 'person'""",
        conversation.key,
        *until,
        limit,
    )
    return [author_id for (author_id,) in rows]


def drop_holding(sql: Sql, layer: Layer, positions: Sequence[Position]) -> int:
    return _drop(sql, layer, segments.leaves_holding(sql, layer, positions))


def drop_erased(sql: Sql, conversation: Conversation, erasures: Sequence[Erasure]) -> int:
    """Runs inside the erasing transaction. Returns how many facts went."""
    layer = layer_of(conversation)
    dropped = drop_holding(sql, layer, [(time, seq) for seq, time in erasures])
    rows = sql.rows(
        "SELECT DISTINCT batch FROM fact_sources WHERE conversation = ? AND seq IN ?",
        conversation.key,
        [erasure.seq for erasure in erasures],
    )
    return dropped + _drop(sql, layer, segments.by_numbers(sql, layer, [row[0] for row in rows]))


def _drop(sql: Sql, layer: Layer, batches: Sequence[Segment]) -> int:
    if numbers := [batch.number for batch in batches]:
        for table in ("fact_terms", "fact_sources"):
            statement = f"DELETE FROM {table} WHERE conversation = ? AND batch IN ?"
            sql.run(statement, layer.conversation, numbers)
    return segments.remove(sql, layer, batches)
