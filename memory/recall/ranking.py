"""Ranks a scope's passages for a query."""

from typing import NamedTuple

import numpy as np

from memory.recall import signals, traits
from memory.recall.arrays import Floats, Ints, Mask, distinct
from memory.recall.corpus import Corpus
from memory.recall.embedder import Embedder
from memory.recall.matching import Matches
from memory.recall.query import Query
from memory.recall.question import ParsedQuery, parse_query
from memory.recall.signals import Candidates
from memory.recall.terms import id_term
from memory.recall.weights import WEIGHTS, weigh
from storage.messages.message import MessageKey

# What a passage loses for being a copy of a better one, and a secondhand row for following others.
COPY_PENALTY = 3.0
CROWDING_PENALTY = 2.5
# A correction is looked for this many rows after what it corrects.
_CORRECTION_STEPS = np.arange(1, 5)


class Ranked(NamedTuple):
    key: MessageKey
    start: int
    length: int
    score: float
    partner: "Ranked | None" = None
    """What corrects it, or what it corrects."""


def gather(
    corpus: Corpus, query: Query, embedder: Embedder, model_vector: Floats | None, limit: int
) -> Candidates | None:
    if not corpus.size:
        return None
    question = parse_query(query, corpus)
    matches = Matches(corpus, question, embedder)
    allowed = _allowed(corpus, query, question)
    rows = signals.choose(corpus, question, matches, model_vector, allowed, limit)
    if not len(rows):
        return None
    return signals.measure(corpus, question, matches, model_vector, rows, allowed)


def _allowed(corpus: Corpus, query: Query, question: ParsedQuery) -> Mask:
    """The rows that may be results. The other visible ones still count as their context."""
    allowed = corpus.visible.copy()
    if query.authors is not None:
        allowed &= corpus.written_by(map(id_term, query.authors))
    if query.period:
        times = corpus.column("time")
        allowed[:-1] &= (query.period.start <= times) & (times < query.period.end)
    if query.among is not None:
        among = np.zeros_like(allowed)
        among[corpus.rows_of(query.among)] = True
        allowed &= among
    if question.channels.surely.any():
        allowed[:-1] &= corpus.in_channels(question.channels.surely)
    allowed[corpus.rows_of(query.exclude)] = False
    return allowed


def order(corpus: Corpus, candidates: Candidates) -> tuple[Ints, Floats]:
    """The rows that have to do with the question, best first, and their scores."""
    scores = weigh(WEIGHTS, candidates.signals)[candidates.related]
    rows = candidates.window[signals.SELF, candidates.related]
    places = np.lexsort((-corpus.at("time", rows), -scores))
    rows, scores = rows[places], scores[places] - _crowding(corpus, candidates, rows[places])
    places = np.argsort(-scores, kind="stable")
    return rows[places], scores[places]


def rank(corpus: Corpus, candidates: Candidates, limit: int) -> list[Ranked]:
    """The best passages first: `limit` of them, and more where they share a message."""
    rows, scores = order(corpus, candidates)
    messages = corpus.at("seq", rows) << 32 | corpus.at("channel", rows)
    _, firsts = np.unique(messages, return_index=True)
    end = np.sort(firsts)[limit] if len(firsts) > limit else len(rows)
    return _describe(corpus, rows[:end], scores[:end])


def with_corrections(
    corpus: Corpus, candidates: Candidates, rows: Ints, scores: Floats
) -> list[Ranked]:
    ranked = _describe(corpus, rows, scores)
    partners = _partners(corpus, rows, candidates.window[signals.AFTER])
    paired = np.flatnonzero(candidates.allowed[partners])
    for place, partner in zip(
        paired, _describe(corpus, partners[paired], scores[paired]), strict=True
    ):
        ranked[place] = ranked[place]._replace(partner=partner)
    return ranked


def _describe(corpus: Corpus, rows: Ints, scores: Floats) -> list[Ranked]:
    channels, seqs, *spans = (
        corpus.at(name, rows).tolist() for name in ("channel", "seq", "start", "length")
    )
    return list(map(Ranked, map(MessageKey, channels, seqs), *spans, scores.tolist()))


def _crowding(corpus: Corpus, candidates: Candidates, rows: Ints) -> Floats:
    """Penalties, for rows that come best first."""
    penalties = np.full(len(rows), COPY_PENALTY)
    said = corpus.at("fingerprint", rows) ^ corpus.at("author", rows)
    penalties[np.unique(said, return_index=True)[1]] = 0
    secondhand = candidates.matches.question.secondhand(corpus.at("traits", rows))
    penalties[secondhand] += CROWDING_PENALTY * np.sqrt(np.arange(secondhand.sum()))
    return penalties


def _partners(corpus: Corpus, rows: Ints, answers: Ints) -> Ints:
    """A correction is of the message that it replies to, else of its author's last."""
    partners = np.full(len(rows), -1)
    nearby = np.append(rows, corpus.around(rows, _CORRECTION_STEPS))
    if corpus.has_links:
        nearby = np.append(nearby, answers)
    kinds = corpus.at("traits", nearby) & (traits.CORRECTS | traits.SECONDHAND)
    corrections = distinct(nearby[(kinds == traits.CORRECTS) & (nearby >= 0)])
    if not len(corrections):
        return partners
    earlier = corpus.around(corrections, -_CORRECTION_STEPS)
    own = (corpus.at("author", earlier) == corpus.at("author", corrections)) & (earlier >= 0)
    parent = corpus.at("parent", corrections)
    is_reply = (parent > 0) & (parent != corpus.at("thread", corrections))
    last_own = earlier[own.argmax(axis=0), np.arange(len(corrections))]
    before = signals.windows(corpus, corrections)[signals.BEFORE]
    corrected = np.where(own.any(axis=0) & ~is_reply, last_own, before)
    pairs = list(zip(corrections.tolist(), corrected.tolist(), strict=True))
    partner_of = dict(pairs) | {old: new for new, old in pairs}
    return np.array([partner_of.get(row, -1) for row in rows.tolist()], int)
