"""Recall's index: hashed terms and vectors, in blocks of many messages, and never a word."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from storage import conversations
from storage.conversations import Conversation
from storage.database import Sql
from storage.database.padding import pad, unpad
from storage.messages import log
from storage.messages.log import Erasure
from storage.messages.message import StoredMessage

# Change this with the layout below, the local model or the making of terms: blocks in another
# encoding are ignored, then replaced.
ENCODING = "wordllama-l2-supercat-128/4"
DIMENSIONS = 128
PASSAGE = np.dtype(
    [
        ("seq", "<i8"),
        ("time", "<i8"),
        # Hashes of IDs, or 0 for none. The parent is what it replies to, else its thread's root.
        ("id", "<u4"),
        ("author", "<u4"),
        ("thread", "<u4"),
        ("parent", "<u4"),
        ("fingerprint", "<u4"),
        # Where it lies in the message's content.
        ("start", "<u4"),
        ("length", "<u2"),
        # How many of its terms are not phrases, and how many there are in all.
        ("words", "<u2"),
        ("terms", "<u2"),
        # How many other conversations a reply drew on.
        ("sources", "<u2"),
        ("traits", "<u2"),
    ]
)
# A block of fewer passages is joined to the next, since each costs a page of padding.
SMALL_BLOCK = 128
PAGE_MESSAGES = 1024
PAGE_CHARACTERS = 500_000
# Deleting a row would make SQLite move others, and leave copies of them.
_BLANK_VECTORS = (
    "UPDATE message_vectors SET model = NULL, vectors = ?"
    " WHERE conversation = ? AND model IS NOT NULL"
)


class Block(NamedTuple):
    """The passages of a run of messages, in seq order. Most messages are one passage."""

    passages: NDArray[np.void]
    terms: NDArray[np.uint32]
    """Each passage's, end to end."""
    sources: NDArray[np.uint32]
    """Likewise, the keys of the other conversations that each drew on."""
    vectors: NDArray[np.int8]

    def where(self, keep: NDArray[np.bool_]) -> "Block":
        if keep.all():
            return self
        terms = self.terms[np.repeat(keep, self.passages["terms"])]
        sources = self.sources[np.repeat(keep, self.passages["sources"])]
        return Block(self.passages[keep], terms, sources, self.vectors[keep])

    def without(self, erasures: Sequence[Erasure]) -> "Block":
        return self.where(~np.isin(self.passages["seq"], [erasure.seq for erasure in erasures]))

    def followed_by(self, other: "Block") -> "Block":
        return Block(
            np.concatenate([self.passages, other.passages]),
            np.concatenate([self.terms, other.terms]),
            np.concatenate([self.sources, other.sources]),
            np.concatenate([self.vectors, other.vectors]),
        )

    def pack(self) -> bytes:
        arrays = self.vectors, self.passages, self.terms, self.sources
        return pad(b"".join(array.tobytes() for array in arrays))

    @classmethod
    def unpack(cls, count: int, stored: bytes) -> Self:
        content = unpad(stored)
        vectors = np.frombuffer(content, np.int8, count * DIMENSIONS).reshape(count, DIMENSIONS)
        passages = np.frombuffer(content, PASSAGE, count, vectors.nbytes)
        rest = np.frombuffer(content, "<u4", offset=vectors.nbytes + passages.nbytes)
        terms = int(passages["terms"].sum())
        return cls(passages, rest[:terms], rest[terms:], vectors)


class IndexPage(NamedTuple):
    """The next stretch of the log after some seq: as blocks where it has them, else as messages."""

    conversation: Conversation
    """As it stood when the page was read."""
    last_seq: int
    messages: Sequence[StoredMessage] = ()
    blocks: Sequence[Block] = ()


def indexed_seq(sql: Sql, key: int) -> int:
    rows = sql.rows(
        "SELECT last_seq, encoding FROM index_blocks WHERE conversation = ?"
        " ORDER BY last_seq DESC LIMIT 1",
        key,
    )
    return int(rows[0][0]) if rows and rows[0][1] == ENCODING else 0


def lagging(sql: Sql, by: int) -> list[Conversation]:
    """The conversations whose blocks are at least `by` messages behind."""
    rows = sql.rows(
        """SELECT key FROM conversations own WHERE last_seq >= ? AND last_seq - ? >= COALESCE((
            SELECT CASE WHEN encoding = ? THEN block.last_seq END FROM index_blocks block
            WHERE conversation = own.key ORDER BY block.last_seq DESC LIMIT 1
        ), 0)""",
        *(by, by, ENCODING),
    )
    return [conversations.get(sql, key) for (key,) in rows]


def page_after(sql: Sql, key: int, seq: int) -> IndexPage:
    rows = sql.rows(
        "SELECT last_seq, passages, content FROM index_blocks"
        " WHERE conversation = ? AND last_seq > ? AND encoding = ? ORDER BY last_seq LIMIT 64",
        key,
        seq,
        ENCODING,
    )
    if not rows:
        return messages_after(sql, key, seq)
    blocks = [Block.unpack(count, content) for _, count, content in rows]
    blocks[0] = blocks[0].where(blocks[0].passages["seq"] > seq)
    return IndexPage(conversations.get(sql, key), rows[-1][0], blocks=blocks)


def messages_after(sql: Sql, key: int, seq: int, limit: int = PAGE_MESSAGES) -> IndexPage:
    """Fewer than `limit` if they are long, so that a run of big files is never held at once."""
    conversation = conversations.get(sql, key)
    sizes = sql.rows(
        "SELECT seq, length(text) + length(attached) FROM messages"
        " WHERE conversation = ? AND seq > ? AND erased_in_epoch IS NULL ORDER BY seq LIMIT ?",
        key,
        seq,
        limit,
    )
    room = PAGE_CHARACTERS
    for count, (last_seq, size) in enumerate(sizes, 1):
        room -= size
        if room <= 0 or count == limit:
            return IndexPage(conversation, last_seq, log.added_after(sql, conversation, seq, count))
    return IndexPage(
        conversation, conversation.last_seq, log.added_after(sql, conversation, seq, limit)
    )


def add_block(sql: Sql, after_seq: int, page: IndexPage, block: Block) -> None:
    """Store what was made of `page`, less what was erased meanwhile, unless a rival was first."""
    key = page.conversation.key
    conversation = conversations.lock(sql, key)
    if indexed_seq(sql, key) != after_seq:
        return
    if after_seq == 0:
        sql.run("DELETE FROM index_blocks WHERE conversation = ?", key)
    block = block.without(log.erased_after(sql, conversation, page.conversation.epoch))
    for count, content in sql.rows(
        "DELETE FROM index_blocks WHERE conversation = ? AND last_seq = ? AND passages < ?"
        " RETURNING passages, content",
        *(key, after_seq, SMALL_BLOCK),
    ):
        block = Block.unpack(count, content).followed_by(block)
    sql.run(
        "INSERT INTO index_blocks VALUES (?, ?, ?, ?, ?)",
        *(key, page.last_seq, ENCODING, len(block.passages), block.pack()),
    )


def embedded_seq(sql: Sql, key: int, model: str) -> int:
    rows = sql.rows(
        "SELECT MAX(seq) FROM message_vectors WHERE conversation = ? AND model = ?", key, model
    )
    return int(rows[0][0] or 0)


def vectors_between(sql: Sql, key: int, model: str, after: int, last: int) -> dict[int, bytes]:
    """The first page of them, by seq."""
    rows = sql.rows(
        "SELECT seq, vectors FROM message_vectors"
        " WHERE conversation = ? AND model = ? AND seq > ? AND seq <= ? ORDER BY seq LIMIT ?",
        *(key, model, after, last, PAGE_MESSAGES),
    )
    return dict(rows)


def add_vectors(sql: Sql, model: str, page: IndexPage, vectors: Mapping[int, bytes]) -> None:
    """Store what `model` made of `page`, less what was erased meanwhile."""
    key = page.conversation.key
    conversation = conversations.lock(sql, key)
    if not embedded_seq(sql, key, model):
        sql.run(_BLANK_VECTORS, b"", key)
    gone = {erasure.seq for erasure in log.erased_after(sql, conversation, page.conversation.epoch)}
    sql.run_many(
        "INSERT INTO message_vectors VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING",
        [(key, model, seq, vector) for seq, vector in vectors.items() if seq not in gone],
    )


def drop_erased(sql: Sql, conversation: Conversation, erasures: Sequence[Erasure]) -> None:
    """Runs inside the erasing transaction."""
    key = conversation.key
    seqs = sorted(erasure.seq for erasure in erasures)
    sql.run(f"{_BLANK_VECTORS} AND seq IN ?", b"", key, seqs)
    erased = np.array(seqs)
    while len(erased):
        rows = sql.rows(
            "SELECT last_seq, encoding, passages, content FROM index_blocks"
            " WHERE conversation = ? AND last_seq >= ? ORDER BY last_seq LIMIT 1",
            key,
            int(erased[0]),
        )
        if not rows:
            return
        ((last_seq, encoding, count, content),) = rows
        if encoding != ENCODING:
            sql.run("DELETE FROM index_blocks WHERE conversation = ?", key)
            return
        inside, erased = np.split(erased, [np.searchsorted(erased, last_seq, "right")])
        block = Block.unpack(count, content)
        block = block.where(~np.isin(block.passages["seq"], inside))
        sql.run(
            "UPDATE index_blocks SET passages = ?, content = ?"
            " WHERE conversation = ? AND last_seq = ?",
            *(len(block.passages), block.pack(), key, last_seq),
        )
