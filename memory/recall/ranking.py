"""Ranks a channel's passages for a query."""

from typing import NamedTuple

import numpy as np

from memory.recall import signals, traits
from memory.recall.arrays import Floats, Ints
from memory.recall.channel import Channel
from memory.recall.embedder import Embedder
from memory.recall.matching import Matches
from memory.recall.query import Query
from memory.recall.question import parse_query
from memory.recall.signals import Candidates
from memory.recall.weights import WEIGHTS

# What a passage loses for being a copy of a better one, and a secondhand row for following others.
COPY_PENALTY = 3.0
CROWDING_PENALTY = 2.5
# A correction is looked for this many rows after what it corrects.
_CORRECTION_STEPS = np.arange(1, 5)


class Ranked(NamedTuple):
    seq: int
    start: int
    length: int
    score: float
    partner: "Ranked | None" = None
    """What corrects it, or what it corrects."""


def gather(
    channel: Channel, query: Query, embedder: Embedder, model_vector: Floats | None, limit: int
) -> Candidates | None:
    if not channel.size:
        return None
    channel.timeline.settle()
    question = parse_query(query, channel)
    matches = Matches(channel, question, embedder)
    excluded = channel.rows_of(seq for key, seq in query.exclude if key == channel.key)
    rows = signals.choose(channel, matches, model_vector, excluded, limit)
    return signals.measure(channel, question, matches, model_vector, rows) if len(rows) else None


def rank(
    channel: Channel, query: Query, embedder: Embedder, model_vector: Floats | None, limit: int
) -> list[Ranked]:
    """The best passages first: `limit` of them, and more where they share a message."""
    candidates = gather(channel, query, embedder, model_vector, limit)
    if candidates is None:
        return []
    weights = np.array([WEIGHTS[name] for name in candidates.signals])
    scores = (weights @ np.array(list(candidates.signals.values())))[candidates.related]
    rows = candidates.window[signals.SELF, candidates.related]
    order = np.lexsort((-channel["time"][rows], -scores))
    rows, scores = rows[order], scores[order] - _crowding(channel, rows[order])
    order = np.argsort(-scores, kind="stable")
    _, firsts = np.unique(channel["seq"][rows[order]], return_index=True)
    if len(firsts) > limit:
        order = order[: np.sort(firsts)[limit]]
    rows, scores = rows[order], scores[order]
    ranked = _describe(channel, rows, scores)
    partners = _partners(channel, rows, candidates.window[signals.AFTER])
    paired = np.flatnonzero(partners >= 0)
    for place, partner in zip(
        paired, _describe(channel, partners[paired], scores[paired]), strict=True
    ):
        if (channel.key, partner.seq) not in query.exclude:
            ranked[place] = ranked[place]._replace(partner=partner)
    return ranked


def _describe(channel: Channel, rows: Ints, scores: Floats) -> list[Ranked]:
    columns = (channel[name][rows].tolist() for name in ("seq", "start", "length"))
    return list(map(Ranked, *columns, scores.tolist()))


def _crowding(channel: Channel, rows: Ints) -> Floats:
    """Penalties, for rows that come best first."""
    penalties = np.full(len(rows), COPY_PENALTY)
    said = channel["fingerprint"][rows] ^ channel["author"][rows]
    penalties[np.unique(said, return_index=True)[1]] = 0
    secondhand = channel["traits"][rows] & traits.SECONDHAND > 0
    penalties[secondhand] += CROWDING_PENALTY * np.sqrt(np.arange(secondhand.sum()))
    return penalties


def _partners(channel: Channel, rows: Ints, answers: Ints) -> Ints:
    """A correction is of the message that it replies to, else of its author's last."""
    partners = np.full(len(rows), -1)
    nearby = np.append(rows, channel.timeline.around(rows, _CORRECTION_STEPS))
    if channel.has_links:
        nearby = np.append(nearby, answers)
    kinds = channel["traits"][nearby] & (traits.CORRECTS | traits.SECONDHAND)
    corrections = np.unique(nearby[(kinds == traits.CORRECTS) & (nearby >= 0)])
    if not len(corrections):
        return partners
    earlier = channel.timeline.around(corrections, -_CORRECTION_STEPS)
    own = (channel["author"][earlier] == channel["author"][corrections]) & (earlier >= 0)
    parent = channel["parent"][corrections]
    is_reply = (parent > 0) & (parent != channel["thread"][corrections])
    last_own = earlier[own.argmax(axis=0), np.arange(len(corrections))]
    before = signals.windows(channel, corrections)[signals.BEFORE]
    corrected = np.where(own.any(axis=0) & ~is_reply, last_own, before)
    pairs = list(zip(corrections.tolist(), corrected.tolist(), strict=True))
    partner_of = dict(pairs) | {old: new for new, old in pairs}
    return np.array([partner_of.get(row, -1) for row in rows.tolist()], int)
