"""What one search may read, as one table: the rows of its shards, end to end.

A shard may hold channels that are out of scope. Every lookup here leaves their rows out, so they
can neither be found nor sway a ranking. Row -1 stands for no row.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memory.recall.arrays import Floats, Ints, Mask, best, best_among, joined
from memory.recall.shard import IndexedChannel, Shard
from memory.recall.vectors import SHORTLIST, Vectors
from memory.scope import Scope
from storage.conversations import Conversation
from storage.messages.message import MessageKey

# How rare a word is depends on where one asks. The asker's channel has up to this share in that,
# and half of the share at this size, so that a short DM has next to none.
HOME_SHARE = 0.9
HALF_SHARE_ROWS = 100

ScopedShard = tuple[Shard, Sequence[Conversation]]
"""A shard, and the conversations to read from it."""


class Corpus:
    def __init__(self, scope: Scope, parts: Sequence[ScopedShard]) -> None:
        """At least one of the shards has a row."""
        parts = [part for part in parts if len(part[0])]
        self.home = scope.home
        self.conversations = sorted((it for _, some in parts for it in some), key=lambda c: c.key)
        """A channel's number is its place here."""
        self._keys = np.array([it.key for it in self.conversations])
        self.is_home: Mask = self._keys == scope.home.key
        self._shards = [shard for shard, _ in parts]
        self._starts = [0, *accumulate(map(len, self._shards))]
        self._channels: dict[int, tuple[IndexedChannel, int]] = {
            it.key: (shard.channels[it.key], start)
            for (shard, some), start in zip(parts, self._starts, strict=False)
            for it in some
        }
        self._columns: dict[str, NDArray[Any]] = {}
        self.has_links = any(shard.replies.nbytes for shard in self._shards)
        self.latest_time = max(channel.latest_time for channel, _ in self._channels.values())

        # By key, with one more element for every key past the last.
        readable = np.zeros(max([scope.home.key, *scope.others]) + 2, bool)
        readable[[it.key for it in scope.conversations]] = True
        sizes: list[Ints] = []
        visible, bursts, keys = [], [], []
        for shard, some in parts:
            order = shard.order
            order.settle()
            owners = shard["channel"][order.burst_starts]
            alive, burst_sizes = shard["alive"].copy(), order.burst_sizes
            if len(some) < len(shard.channels) and len(owners):
                inside = np.isin(owners, [it.key for it in some])
                alive &= inside.take(order.burst)
                burst_sizes = burst_sizes * inside
            if len(pairs := shard.sources.values):
                alive[pairs[~readable.take(pairs[:, 1], mode="clip"), 0]] = False
            bursts.append(order.burst + sum(map(len, sizes)) if sizes else order.burst)
            visible.append(alive)
            sizes.append(burst_sizes)
            keys.append(owners)
        self.visible: Mask = np.concatenate([*visible, [False]])
        """With one more element, which is what row -1 reads."""
        self.size = int(np.count_nonzero(self.visible))
        self.burst: Ints = joined(bursts)
        """Each row's. That of a row which is not visible is meaningless."""
        self.burst_sizes: Ints = joined(sizes)
        """0 for a burst that is out of scope."""
        self.burst_channel = self._numbers(joined(keys))
        self.burst_weights = self._weigh_bursts()
        """What each burst's rows count for in statistics. Over all rows, the mean is 1."""

    def __len__(self) -> int:
        return self._starts[-1]

    def column(self, name: str) -> NDArray[Any]:
        """For every row, visible or not. This copies where there are several shards."""
        if name not in self._columns:
            self._columns[name] = joined([shard[name] for shard in self._shards])
        return self._columns[name]

    def at(self, name: str, rows: Ints) -> NDArray[Any]:
        return self._gather(rows, lambda shard, own, _: shard[name].take(own))

    def channel_of(self, rows: Ints) -> Ints:
        return self._numbers(self.at("channel", rows))

    def in_channels(self, chosen: Mask) -> Mask:
        """Which rows are in the chosen channels, of those that are visible."""
        return chosen[self.burst_channel].take(self.burst, mode="clip") & self.visible[:-1]

    def rows_of(self, keys: Iterable[MessageKey]) -> Ints:
        seqs = defaultdict(list)
        for conversation, seq in keys:
            seqs[conversation].append(seq)
        rows: list[Ints] = [np.empty(0, np.intp)]
        for key in seqs.keys() & self._channels.keys():
            channel, start = self._channels[key]
            rows.append(channel.rows_of(seqs[key]) + start)
        return np.concatenate(rows)

    def find(self, terms: Ints) -> tuple[Ints, Ints]:
        """Every match, as a place in `terms` and a row."""
        return self._visible_of([shard.postings.find(terms) for shard in self._shards])

    def replies_to(self, rows: Ints) -> tuple[Ints, Ints]:
        """Every reply, as its parent's place in `rows` and its own row."""
        ids = self.at("id", rows)
        return self._visible_of([shard.replies.find(ids) for shard in self._shards])

    def parent_of(self, rows: Ints) -> Ints:
        return self._linked(rows, lambda shard, own: shard.postings.first(shard["parent"][own]))

    def first_reply_to(self, rows: Ints) -> Ints:
        return self._linked(rows, lambda shard, own: shard.replies.first(shard["id"][own]))

    def around(self, rows: Ints, steps: Ints) -> Ints:
        """For each step, the row that far from each of `rows`, or -1 if a pause parts them."""

        def walk(shard: Shard, own: Ints, start: int) -> Ints:
            found = shard.order.around(own, steps).T
            return np.where(found >= 0, found + start, -1) if start else found

        return self._if_visible(self._gather(rows, walk).T)

    def in_order(self, rows: Ints) -> Ints:
        """Each of the rows once, in the order of conversation."""
        places = self._gather(rows, lambda shard, own, start: shard.order.places(own) + start)
        return np.asarray(rows[np.unique(places, return_index=True)[1]])

    def authors_named(self, terms: Iterable[int]) -> dict[int, list[int]]:
        """Those whose first name is each term, whether or not they have spoken in scope."""
        wanted, authors = set(terms), defaultdict(set)
        for shard in self._shards:
            for author, name in shard.names.items():
                if name in wanted:
                    authors[name].add(author)
        return {name: sorted(found) for name, found in authors.items()}

    def is_person(self, author: int) -> bool:
        return any(author in shard.names for shard in self._shards)

    def written_by(self, authors: Iterable[int]) -> Mask:
        """With one more element, like `visible`."""
        wrote = np.zeros(len(self) + 1, bool)
        for author in authors:
            wrote[:-1] |= self.column("author") == author
        return wrote & self.visible

    def similarity(self, rows: Ints, query: Floats, *, by_model: bool = False) -> Floats:
        """`query` may be several vectors, one to a column. A row with no vector scores 0."""

        def compare(shard: Shard, own: Ints, _: int) -> Floats:
            table = _vectors(shard, query, by_model)
            return table.similarity(own, query) if table else np.zeros(len(own), np.float32)

        return self._gather(rows, compare)

    def nearest(
        self, query: Floats, count: int, groups: Sequence[Mask], *, by_model: bool = False
    ) -> Ints:
        """About the nearest `count` rows of each group."""
        agreement = np.zeros(len(self), np.int16)
        for shard, start in zip(self._shards, self._starts, strict=False):
            if table := _vectors(shard, query, by_model):
                table.count_agreement(query, agreement[start : start + len(table)])
        nearest = []
        for group in groups:
            rows = best_among(group, agreement, SHORTLIST)
            rows = rows[group[rows] & (agreement[rows] > 0)]
            nearest.append(rows[best(self.similarity(rows, query, by_model=by_model), count)])
        return np.concatenate(nearest)

    def _weigh_bursts(self) -> Floats:
        at_home = self.is_home[self.burst_channel]
        home_rows = self.burst_sizes[at_home].sum()
        share = HOME_SHARE * home_rows / (home_rows + HALF_SHARE_ROWS)
        extra = share * self.burst_sizes.sum() / max(home_rows, 1)
        return np.asarray((1 - share + extra * at_home) * (self.burst_sizes > 0))

    def count(self, rows: Ints) -> Floats:
        """What each of the rows counts for in statistics."""
        return self.burst_weights[self.burst[rows]]

    def _visible_of(self, found: Sequence[tuple[Ints, Ints]]) -> tuple[Ints, Ints]:
        """`found` has each shard's places, and its own numbers for the rows."""
        places = joined([places for places, _ in found])
        rows = joined([rows + start for (_, rows), start in zip(found, self._starts, strict=False)])
        seen = self.visible[rows]
        return places[seen], rows[seen]

    def _linked(self, rows: Ints, follow: Callable[[Shard, Ints], Ints]) -> Ints:
        """IDs are hashed, so a link that leads to another channel is a collision."""

        def within_channel(shard: Shard, own: Ints, start: int) -> Ints:
            found = follow(shard, own)
            same = (found >= 0) & (shard["channel"][found] == shard["channel"][own])
            return np.where(same, found + start, -1)

        return self._if_visible(self._gather(rows, within_channel))

    def _numbers(self, keys: Ints) -> Ints:
        return np.minimum(self._keys.searchsorted(keys), len(self._keys) - 1)

    def _if_visible(self, rows: Ints) -> Ints:
        return np.where(self.visible.take(rows), rows, -1)

    def _gather(self, rows: Ints, read: Callable[[Shard, Ints, int], NDArray[Any]]) -> NDArray[Any]:
        """`read` is given each shard, its own numbers for the rows in it, and its first row."""
        if len(self._shards) == 1:
            return read(self._shards[0], rows, 0)
        flat = np.maximum(rows.ravel(), 0)
        owners = np.searchsorted(self._starts, flat, "right") - 1
        values = np.concatenate(
            [
                read(shard, flat[owners == number] - start, start)
                for number, (shard, start) in enumerate(
                    zip(self._shards, self._starts, strict=False)
                )
            ]
        )
        ordered = np.empty_like(values)
        ordered[owners.argsort(kind="stable")] = values
        return ordered.reshape(*rows.shape, *values.shape[1:])


def _vectors(shard: Shard, query: Floats, by_model: bool) -> Vectors | None:
    table = shard.model_vectors if by_model else shard.vectors
    return table if table and table.dimensions == len(query) else None
