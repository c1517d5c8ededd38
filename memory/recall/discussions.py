"""Finds the runs of talk that a question is about, of which few lines may use its words."""

from functools import cache
from typing import NamedTuple

import numpy as np

from memory.recall.arrays import Floats, Ints, Mask
from memory.recall.corpus import Corpus
from memory.recall.matching import FULL
from memory.recall.signals import Candidates
from storage import clock

# How many bursts are looked into: those of the best messages, and those that match best whole.
BY_MESSAGE = 12
BY_BURST = 8
# So are a few of the asker's channel, which many others may outnumber, unless they are far behind.
AT_HOME = 3
HOME_MARGIN = 3.0
# A subject is named as it is raised, so more of its discussion comes after that than before.
_STEPS = np.arange(-48, 97)
# Distance along the talk is in characters. A change of speaker and a silence add to it.
_A_MESSAGE = 20
_A_MINUTE = 10
_APART = 100_000
# How far back and ahead a window reaches: its inner part, then all of it.
_Reaches = tuple[tuple[int, int], tuple[int, int]]
_CLOSE = (900, 600), (2700, 1800)
_WIDE = (2700, 1800), (8100, 5400)
_BEFORE = (1500, 0), (4500, 0)


class Talk(NamedTuple):
    rows: Ints
    """In the order of conversation."""
    signals: dict[str, Floats | Mask]
    eligible: Mask


class _Windows:
    """Sums over the talk around each row. What is close counts twice."""

    def __init__(self, positions: Floats) -> None:
        def places(offset: int) -> Floats:
            # Over sorted positions, interpolating is quicker than searching.
            return np.interp(positions + offset, positions, np.arange(len(positions)))

        self._start = cache(lambda back: np.ceil(places(-back)).astype(np.intp))
        self._end = cache(lambda ahead: places(ahead).astype(np.intp) + 1)

    def sum(self, totals: Floats, reaches: _Reaches) -> Floats:
        """Of the values that have these `_running_totals`."""
        inner, outer = (
            totals.take(self._end(ahead), axis=-1) - totals.take(self._start(back), axis=-1)
            for back, ahead in reaches
        )
        return np.asarray((inner + outer) / 2)


def _running_totals(values: Floats) -> Floats:
    totals = np.zeros((*values.shape[:-1], values.shape[-1] + 1))
    values.cumsum(axis=-1, out=totals[..., 1:])
    return totals


def talk_around(corpus: Corpus, candidates: Candidates, best: Ints, scores: Floats) -> Talk:
    """`best` are the ranked rows, best first, and `scores` theirs."""
    matches = candidates.matches
    nearby = corpus.around(_seeds(corpus, candidates, best, scores), _STEPS).T
    rows = corpus.in_order(nearby[nearby >= 0])
    (previous,) = corpus.around(rows, np.array([-1]))
    lengths = corpus.at("length", rows).astype(float)
    times = corpus.at("time", rows)
    gaps = np.full(len(rows), float(_APART))
    silences = (times[1:] - times[:-1]) * (_A_MINUTE / clock.MINUTE)
    # A thread may rest for days and still keep to its subject.
    silences[corpus.at("thread", rows[1:]) > 0] = 0
    np.copyto(gaps[1:], _A_MESSAGE + silences, where=previous[1:] == rows[:-1])
    windows = _Windows((gaps + lengths).cumsum() - lengths / 2)

    odds = np.zeros(len(corpus), np.float32)
    odds[best] = np.exp(scores - scores[0])
    found = _running_totals(odds[rows])
    said = _running_totals((matches.strength.take(rows, axis=1) / FULL) ** 2)
    channels = corpus.channel_of(rows)
    in_channel = matches.in_channel[:, channels]

    def words_in(reaches: _Reaches) -> Floats:
        counts = windows.sum(said, reaches)
        return np.asarray(matches.weights @ np.maximum(counts / (counts + 1), in_channel))

    meaning = corpus.similarity(rows, matches.vector)
    spoke = sum((wrote[rows] for wrote in matches.spoke), np.zeros(len(rows)))
    by_length = _running_totals(np.array([lengths, meaning * lengths, spoke * lengths]))
    amount, meant, named = windows.sum(by_length, _CLOSE)
    signals: dict[str, Floats | Mask] = {
        "hits_close": np.log(windows.sum(found, _CLOSE) + 0.02),
        "words_before": words_in(_BEFORE),
        "words_around": words_in(_WIDE),
        "phrases_around": np.log1p(windows.sum(_running_totals(matches.phrases[rows]), _WIDE)),
        "meaning_close": meant / (amount + 1),
        "named_talking": named / (amount + 1),
        "words_in_channel": matches.weights @ in_channel,
        "words_used_in_channel": matches.used_in_channel[channels],
        "near_period": matches.closeness_in_time(times),
        "named_channel": matches.question.channels.likely[channels],
        "same_channel": corpus.is_home[channels],
    }
    firsthand = ~matches.question.secondhand(corpus.at("traits", rows))
    related = windows.sum(found, _WIDE) > 0
    return Talk(rows, signals, candidates.allowed[rows] & firsthand & related)


def _seeds(corpus: Corpus, candidates: Candidates, best: Ints, scores: Floats) -> Ints:
    """The best row of each burst that is worth a look."""
    places = np.sort(np.unique(corpus.burst[best], return_index=True)[1])
    firsts = best[places]
    if len(firsts) <= BY_MESSAGE + BY_BURST:
        return firsts
    rest = firsts[BY_MESSAGE:]
    whole = candidates.matches.burst_words[corpus.burst[rest]]
    by_burst = rest[np.argsort(-whole, kind="stable")[:BY_BURST]]
    at_home = corpus.is_home[corpus.channel_of(firsts)] & (scores[places] > scores[0] - HOME_MARGIN)
    return np.concatenate([firsts[:BY_MESSAGE], by_burst, firsts[at_home][:AT_HOME]])
