"""One conversation's index in memory. It has a row for each passage, and no message text."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memory.recall.arrays import Column, Ints
from memory.recall.postings import Postings, keys_of
from memory.recall.terms import id_term, term
from memory.recall.timeline import Timeline
from memory.recall.vectors import Vectors
from memory.recall.words import fold, split_words
from storage.derived.index import DIMENSIONS, PASSAGE, Block
from storage.messages.log import Erasure
from storage.messages.message import StoredMessage

_OVERHEAD_BYTES = 12_000
_BYTES_A_NAME = 200


class Channel:
    def __init__(self, key: int, expected_rows: int) -> None:
        self.key = key
        self.last_seq = 0
        self.epoch = 0
        self.latest_time = 0
        self.size = 0
        """How many rows are not erased."""
        self._room = expected_rows + expected_rows // 4 + 8
        layout = {name: PASSAGE[name] for name in PASSAGE.names or ()}
        layout |= {"alive": np.dtype(bool)}
        self._columns = {name: Column(dtype, self._room) for name, dtype in layout.items()}
        self.postings = Postings()
        self.timeline = Timeline()
        self.vectors = Vectors(DIMENSIONS, self._room)
        self.model_vectors: Vectors | None = None
        """From the operator's model, for as many of the first rows as it has reached."""
        self.embedded_seq = 0
        self.has_links = False
        self.names: dict[int, int] = {}
        """The term for each author's first name."""

    def __len__(self) -> int:
        return len(self["seq"])

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self._columns[name].values

    @property
    def nbytes(self) -> int:
        vectors = sum(table.nbytes for table in (self.vectors, self.model_vectors) if table)
        rows = len(self) * (PASSAGE.itemsize + 1)
        names = len(self.names) * _BYTES_A_NAME
        return (
            _OVERHEAD_BYTES + rows + names + vectors + self.postings.nbytes + self.timeline.nbytes
        )

    def extend(self, blocks: Sequence[Block]) -> None:
        passages = np.concatenate([block.passages for block in blocks])
        first, count = len(self), len(passages)
        rows = np.arange(first, first + count, dtype=np.uint32).repeat(passages["terms"])
        keys = keys_of(np.concatenate([block.terms for block in blocks]), rows)
        for name in PASSAGE.names or ():
            self._columns[name].extend(passages[name])
        self._columns["alive"].extend(np.ones(count, bool))
        self.postings.add(keys)
        self.timeline.extend(passages["thread"], passages["time"])
        for block in blocks:
            self.vectors.extend(block.vectors)
        self.size += count
        self.latest_time = int(passages["time"].max(initial=self.latest_time))
        self.has_links |= bool(passages["parent"].any())

    def extend_model_vectors(self, by_seq: Mapping[int, bytes]) -> None:
        """The next messages' vectors, in seq order. All of those messages have rows already."""
        starts, ends = (self["seq"].searchsorted(list(by_seq), side) for side in ("left", "right"))
        for start, end, stored in zip(starts, ends, by_seq.values(), strict=True):
            vectors = np.frombuffer(stored, np.int8).reshape(end - start, -1)
            if self.model_vectors is None:
                self.model_vectors = Vectors(vectors.shape[1], self._room)
            table = self.model_vectors
            # A server may start to answer with another model under the same name.
            if vectors.shape[1] == table.dimensions:
                if skipped := start - len(table):
                    table.extend(np.zeros((skipped, table.dimensions), np.int8))
                table.extend(vectors)
        self.embedded_seq = max(by_seq)

    def erase(self, erasures: Sequence[Erasure]) -> None:
        """Rows keep their numbers, but all that came of their text goes."""
        rows = self.rows_of([erasure.seq for erasure in erasures])
        if not len(rows):
            return
        for name in self._columns.keys() - {"seq", "time"}:
            self[name][rows] = 0
        alive = self["alive"]
        self.size = int(alive.sum())
        self.postings.keep_only(alive)
        self.timeline.keep_only(alive)
        self.vectors.erase(rows)
        if self.model_vectors:
            self.model_vectors.erase(rows)

    def rows_of(self, seqs: Iterable[int]) -> Ints:
        wanted = np.fromiter(seqs, np.int64)
        starts = self["seq"].searchsorted(wanted)
        counts = self["seq"].searchsorted(wanted, "right") - starts
        return np.asarray(
            (starts + counts - counts.cumsum()).repeat(counts) + np.arange(counts.sum())
        )

    def learn_names(self, messages: Iterable[StoredMessage]) -> None:
        """Learn the names that their authors go by."""
        people = {it.author_id: it.author for it in messages if it.kind != "bot"}
        for author_id, name in people.items():
            words = split_words(fold(name))
            self.names[id_term(author_id)] = term(words[0]) if words else 0
