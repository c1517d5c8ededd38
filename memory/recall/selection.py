"""Chooses a prompt's passages: single messages, whole discussions, and what they refer to."""

import numpy as np

from memory.recall import ranking, signals, traits
from memory.recall.arrays import Floats, Ints
from memory.recall.corpus import Corpus
from memory.recall.discussions import talk_around
from memory.recall.ranking import Ranked
from memory.recall.signals import AFTER, BEFORE, PARENT, Candidates
from memory.recall.weights import DISCUSSION_WEIGHTS, weigh

# Scores are log odds. This far behind the best, a message or a line of talk is not worth a token.
MESSAGE_MARGIN = 12.0
DISCUSSION_MARGIN = 7.0
# How likely a question is to want a discussion, against one message.
DISCUSSION_ODDS = 1.5
# About what a line costs besides its text.
LINE_CHARACTERS = 40
# The next message is taken with this many of the best, since it may be the "yes" that decides.
WITH_RESPONSE = 3
# An answer of fewer characters seldom repeats what was asked.
SHORT_ANSWER = 80


def select(corpus: Corpus, candidates: Candidates, characters: int) -> list[Ranked]:
    """About `characters` of passages. The best comes first, and the rest by worth for length."""
    best, scores = ranking.order(corpus, candidates)
    if not len(best):
        return []
    rows, chance = _chances(corpus, candidates, best, scores)
    costs = corpus.at("length", rows) + LINE_CHARACTERS
    worth = chance / costs * (corpus.at("traits", rows) & traits.SAYS_NOTHING == 0)
    worth[rows == best[0]] = 2 * worth.max() or 1
    places = np.argsort(-worth, kind="stable")
    places = places[(costs[places].cumsum() - costs[places] < characters) & (worth[places] > 0)]
    rows, worth = _with_context(corpus, rows[places], worth[places], best[:WITH_RESPONSE])
    keep = candidates.allowed[rows]
    return ranking.with_corrections(corpus, candidates, rows[keep], np.log(worth[keep]))


def _chances(
    corpus: Corpus, candidates: Candidates, best: Ints, scores: Floats
) -> tuple[Ints, Floats]:
    """Rows, and how likely each is to be wanted, for itself or as part of a discussion."""
    alone = _shares(scores, MESSAGE_MARGIN, 1)
    talk = talk_around(corpus, candidates, best, scores)
    lines = talk.rows[talk.eligible]
    in_talk = _shares(
        weigh(DISCUSSION_WEIGHTS, talk.signals)[talk.eligible],
        DISCUSSION_MARGIN,
        corpus.at("length", lines) + 1,
    )
    rows, places = np.unique(np.append(best, lines), return_inverse=True)
    return rows, np.bincount(places, np.append(alone, DISCUSSION_ODDS * in_talk)).astype(float)


def _shares(scores: Floats, margin: float, sizes: Ints | int) -> Floats:
    behind = scores - scores.max(initial=-np.inf)
    odds = np.exp(behind) * (behind > -margin) * sizes
    return np.asarray(odds / max(odds.sum(), 1))


def _with_context(corpus: Corpus, rows: Ints, worth: Floats, top: Ints) -> tuple[Ints, Floats]:
    """Puts after each row whatever it makes no sense without. `rows` come best first."""
    window = signals.windows(corpus, rows)
    kinds, authors = corpus.at("traits", window), corpus.at("author", window)
    asks = kinds & (traits.ASKS | traits.SECONDHAND) == traits.ASKS
    by_another = authors != authors[signals.SELF]
    firsthand = kinds & traits.SECONDHAND == 0
    # A short reply to a question is its answer, and no filler.
    answered = asks[signals.SELF] & (kinds[AFTER] & traits.SAYS_NOTHING > 0)
    needed = {
        signals.SELF: np.ones(len(rows), bool),
        PARENT: firsthand[PARENT],
        BEFORE: asks[BEFORE] & by_another[BEFORE] & (corpus.at("length", rows) < SHORT_ANSWER),
        AFTER: (answered | (rows == top[:, None]).any(axis=0))
        & by_another[AFTER]
        & firsthand[AFTER],
    }
    grouped = np.where(list(needed.values()), window[list(needed)], -1).T.ravel()
    firsts = np.sort(np.unique(grouped, return_index=True)[1])
    return grouped[firsts], worth.repeat(len(needed))[firsts]
