"""The index of some channels, in memory. It has a row for each passage, and no message text."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memory.recall.arrays import Column, Ints, ranges
from memory.recall.order import ConversationOrder
from memory.recall.postings import Postings, keys_of
from memory.recall.terms import id_term, term
from memory.recall.vectors import Vectors
from memory.recall.words import fold, split_words
from storage.derived.index import DIMENSIONS, PASSAGE, Block
from storage.messages.message import StoredMessage

_OVERHEAD_BYTES = 12_000
_BYTES_A_CHANNEL = 1000
_BYTES_A_NAME = 200
_LAYOUT: dict[str, np.dtype[Any]] = {
    **{name: PASSAGE[name] for name in PASSAGE.names or ()},
    "channel": np.dtype(np.uint32),
    "alive": np.dtype(bool),
    # Whether the operator's embeddings model has reached it.
    "embedded": np.dtype(bool),
}


@dataclass(slots=True)
class IndexedChannel:
    """How much of one conversation a shard holds, and in which rows."""

    last_seq: int = 0
    epoch: int = 0
    embedded_seq: int = 0
    latest_time: int = 0
    seqs: Column = field(default_factory=lambda: Column(np.int64, 0))
    rows: Column = field(default_factory=lambda: Column(np.int32, 0))

    def rows_of(self, seqs: Iterable[int]) -> Ints:
        wanted = np.fromiter(seqs, np.int64)
        starts = self.seqs.values.searchsorted(wanted)
        counts = self.seqs.values.searchsorted(wanted, "right") - starts
        return np.asarray(self.rows.values[ranges(starts, counts)], np.intp)


class Shard:
    def __init__(self, expected_rows: int) -> None:
        self.channels: dict[int, IndexedChannel] = {}
        """By their conversation's key."""
        self._room = expected_rows + expected_rows // 4 + 8
        self._columns = {name: Column(dtype, self._room) for name, dtype in _LAYOUT.items()}
        self.postings = Postings()
        """A message is filed under its words, and under its own ID."""
        self.replies = Postings()
        """By their parent's ID. They are few, and so are found much sooner than among words."""
        self.order = ConversationOrder()
        self.vectors = Vectors(DIMENSIONS, self._room)
        self.model_vectors: Vectors | None = None
        self.sources = Column(np.uint32, 0, 2)
        """Pairs of a reply's row and another conversation that the reply drew on."""
        self.names: dict[int, int] = {}
        """The term for each author's first name."""

    def __len__(self) -> int:
        return len(self["seq"])

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self._columns[name].values

    @property
    def nbytes(self) -> int:
        parts = self.vectors, self.model_vectors, self.postings, self.replies, self.order
        return (
            _OVERHEAD_BYTES
            + len(self) * (PASSAGE.itemsize + 18)
            + len(self.channels) * _BYTES_A_CHANNEL
            + len(self.names) * _BYTES_A_NAME
            + sum(part.nbytes for part in parts if part is not None)
        )

    def extend(self, blocks: Sequence[tuple[int, Block]]) -> None:
        """Each block comes with its conversation's key."""
        passages = np.concatenate([block.passages for _, block in blocks])
        first, count = len(self), len(passages)
        rows = np.arange(first, first + count, dtype=np.uint32)
        keys = np.repeat([key for key, _ in blocks], [len(it.passages) for _, it in blocks])
        for name in PASSAGE.names or ():
            self._columns[name].extend(passages[name])
        self._columns["channel"].extend(keys)
        self._columns["alive"].extend(np.ones(count, bool))
        self._columns["embedded"].extend(np.zeros(count, bool))
        terms = np.concatenate([block.terms for _, block in blocks])
        self.postings.add(keys_of(terms, rows.repeat(passages["terms"])))
        sources = np.concatenate([block.sources for _, block in blocks])
        self.sources.extend(np.column_stack([rows.repeat(passages["sources"]), sources]))
        self.order.extend(keys, passages["thread"], passages["time"])
        self.vectors.extend(np.concatenate([block.vectors for _, block in blocks]))
        is_reply = (passages["parent"] > 0) & (passages["start"] == 0)
        self.replies.add(keys_of(passages["parent"][is_reply], rows[is_reply]))
        for key, block in blocks:
            channel, end = self.channels[key], first + len(block.passages)
            channel.seqs.extend(self["seq"][first:end])
            channel.rows.extend(np.arange(first, end))
            channel.latest_time = int(self["time"][first:end].max(initial=channel.latest_time))
            first = end

    def add_model_vectors(self, key: int, by_seq: Mapping[int, bytes]) -> None:
        """The next messages' vectors. All of those messages have rows already."""
        channel = self.channels[key]
        for seq, stored in by_seq.items():
            rows = channel.rows_of([seq])
            vectors = np.frombuffer(stored, np.int8).reshape(len(rows), -1)
            if self.model_vectors is None:
                self.model_vectors = Vectors(vectors.shape[1], self._room)
            # A server may start to answer with another model under the same name.
            if vectors.shape[1] == self.model_vectors.dimensions:
                self.model_vectors.put(rows, vectors)
                self["embedded"][rows] = True
        channel.embedded_seq = max(by_seq)

    def erase(self, rows: Ints) -> None:
        """Rows keep their numbers, but all that came of their text goes."""
        for name in self._columns.keys() - {"seq", "time", "channel"}:
            self[name][rows] = 0
        self.postings.keep_only(self["alive"])
        self.replies.keep_only(self["alive"])
        self.order.keep_only(self["alive"])
        self.vectors.erase(rows)
        if self.model_vectors:
            self.model_vectors.erase(rows)

    def learn_names(self, messages: Iterable[StoredMessage]) -> None:
        """Learn the names that their authors go by."""
        people = {it.author_id: it.author for it in messages if it.kind != "bot"}
        for author_id, name in people.items():
            words = split_words(fold(name))
            self.names[id_term(author_id)] = term(words[0]) if words else 0
