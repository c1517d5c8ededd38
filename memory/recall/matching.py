"""The first pass: what a question matches across the whole scope, cheaply."""

from math import prod
from typing import NamedTuple, Self

import numpy as np

from memory.recall.arrays import Floats, Ints, Mask
from memory.recall.channel_names import words_in_channels
from memory.recall.corpus import Corpus
from memory.recall.embedder import Embedder
from memory.recall.people import NamedPerson
from memory.recall.question import ParsedQuery
from memory.recall.terms import loose_terms, term, typo_terms
from memory.recall.vectors import unit
from memory.recall.words import stem
from storage import clock

# How well a row matches a word that it does not hold exactly.
OTHER_FORM = 0.55
TYPO = 0.7
RELATED = 0.5
LONG_WORD = 8
# How much the words of a secondhand row count; see `traits.SECONDHAND`.
SECONDHAND_TRUST = 0.4
# Things are told of for some days after they happen, and less often before.
DAYS_AFTER = 5
DAYS_BEFORE = 1.7
JUST_OUTSIDE = 0.8
MOST_DEVIATIONS = 8
# Of a word's local vector, for the words that have none.
USUAL_LENGTH = 12
FULL = 255
_AFTER_LATIN = "\u0250"


class _Hits(NamedTuple):
    """Each pair of a word and a row that matches it."""

    word: Ints
    row: Ints
    strength: Floats

    @classmethod
    def of(cls, strength: Ints) -> Self:
        cells = np.flatnonzero(strength > 0)
        word = cells // strength.shape[1]
        return cls(word, cells - word * strength.shape[1], strength.take(cells) / np.float32(FULL))


class Matches:
    """Row arrays here end in one more element, a zero, which is what row -1 reads."""

    def __init__(self, corpus: Corpus, question: ParsedQuery, embedder: Embedder) -> None:
        self._corpus = corpus
        self.question = question
        words = list(question.words)
        word_vectors = embedder.embed(words)
        # The local model spells other scripts out letter by letter, so that to it any two texts
        # in one of them are alike.
        known = np.array([max(word) < _AFTER_LATIN for word in words], bool)
        word_vectors[~known] = 0
        self.word_vectors = unit(word_vectors)
        self.strength = self._match(words, embedder)
        """For each word, how well each row matches it, up to `FULL`."""
        self._hits = _Hits.of(self.strength)
        stated = np.array(list(question.words.values()))
        held = self._hits.strength**2 * corpus.count(self._hits.row)
        holders = np.bincount(self._hits.word, held, len(words))
        rarity = _rarity(holders, corpus.size) ** 0.7 * stated
        # The model gives long vectors to the words that say most.
        lengths = np.where(known, np.linalg.norm(word_vectors, axis=1), USUAL_LENGTH)
        weights = rarity * lengths**0.4
        self.weights: Floats = (weights / max(weights.sum(), 1e-9)).astype(np.float32)
        self.unknown = float(self.weights @ ~known)
        """The share of the question that the local model cannot read."""
        self.phrases = self._match_phrases(question.phrases)
        self.vector = unit(rarity.astype(np.float32) @ word_vectors)
        self.in_channel = words_in_channels(words, corpus.conversations)
        """For each word, how well each channel's name or topic matches it."""
        in_bursts = self._count_in_bursts()
        self.burst_words = self._score_bursts(stated, in_bursts)
        self.used_in_channel = self._score_channels(in_bursts)
        self.spoke = [person.wrote for person in question.people]
        self.mentioned = [self._mentioned(person) for person in question.people]
        self.prominence = np.array([person.weight for person in question.people], np.float32)
        self.burst_people = self._find_people()

    def rough_scores(self) -> Floats:
        """Good enough to choose the rows that are worth scoring in full."""
        by_burst = 0.35 * self.burst_words + 4 * self.burst_people
        scores = by_burst.astype(np.float32).take(self._corpus.burst)
        words = np.zeros_like(scores)
        np.add.at(words, self._hits.row, self.weights[self._hits.word] * self._hits.strength)
        scores += words * (4 / max(words.max(), 1e-9))
        for spoke in self.spoke[:1]:
            scores += spoke[:-1]
        if self.question.period:
            scores += 4 * self.closeness_in_time(self._corpus.column("time"))
        scores += np.minimum(self._corpus.column("words"), 20) * np.float32(0.04)
        return scores

    def closeness_in_time(self, times: Ints) -> Floats:
        if not (period := self.question.period):
            return np.zeros(len(times), np.float32)
        early = (period.start - times).astype(np.float32) / (DAYS_BEFORE * clock.DAY)
        late = (times - period.end).astype(np.float32) / (DAYS_AFTER * clock.DAY)
        outside = np.maximum(early, late)
        return np.where(outside < 0, 1, JUST_OUTSIDE * np.exp(-np.clip(outside, 0, 30)))

    def _match(self, words: list[str], embedder: Embedder) -> Ints:
        corpus = self._corpus
        terms: list[int] = []
        strengths: list[float] = []
        owners: list[int] = []
        for number, (related, nearness) in enumerate(embedder.related(self.word_vectors)):
            word = words[number]
            forms = _forms_of(word, embedder, corpus)
            terms += forms
            strengths += forms.values()
            if word.isascii() and word.isalpha():
                terms += related.tolist()
                strengths += (RELATED * nearness).tolist()
            owners += [number] * (len(terms) - len(owners))
        places, rows = corpus.find(np.array(terms, np.int64))
        found = (np.array(strengths) * FULL).astype(np.uint8)[places]
        secondhand = self.question.secondhand(corpus.at("traits", rows))
        found[secondhand] = found[secondhand] * SECONDHAND_TRUST
        table = np.zeros((len(words), len(corpus) + 1), np.uint8)
        cells = (np.array(owners, np.intp) * table.shape[1])[places] + rows
        np.maximum.at(table.ravel(), cells, found)
        return table

    def _match_phrases(self, phrases: list[int]) -> Floats:
        """For each row, how much it has of the question's words in the same order."""
        places, rows = self._corpus.find(np.array(phrases, np.int64))
        holders = np.bincount(places, minlength=len(phrases))
        worth = np.maximum(holders * len(phrases), 1) ** -0.5
        scores = np.zeros(len(self._corpus) + 1, np.float32)
        np.add.at(scores, rows, worth.astype(np.float32)[places])
        return scores

    def _count_in_bursts(self) -> Floats:
        """For each word, how often each burst has it. A channel's name is on all of its rows."""
        corpus = self._corpus
        shape = len(self.weights), len(corpus.burst_sizes)
        cells = self._hits.word * shape[1] + corpus.burst[self._hits.row]
        counts = np.bincount(cells, self._hits.strength**2, prod(shape)).reshape(shape)
        if self.in_channel.any():
            counts = counts + self.in_channel[:, corpus.burst_channel] * corpus.burst_sizes
        return np.asarray(counts, float)

    def _score_channels(self, in_bursts: Floats) -> Floats:
        """For each channel, how much it has ever used of the words that few channels use."""
        channels = len(self._corpus.conversations)
        if channels == 1:
            return np.zeros(1)
        used = np.zeros((len(in_bursts), channels), bool)
        words, bursts = np.nonzero(in_bursts >= 1)
        used[words, self._corpus.burst_channel[bursts]] = True
        rarity = np.log((channels + 1) / (used.sum(axis=1) + 1))
        scores = self.weights * rarity @ used
        # This tells other channels apart. Against the asker's own, it would only favour size.
        scores[self._corpus.is_home] = scores.max()
        return np.asarray(scores)

    def _score_bursts(self, stated: Floats, counts: Floats) -> Floats:
        """BM25, with each burst as one document, in standard deviations above the usual."""
        sizes = self._corpus.burst_sizes
        weights = self._corpus.burst_weights
        bursts = weights.sum()
        damping = 1.5 * (0.1 + 0.9 * sizes * (bursts / self._corpus.size))
        rarity = _rarity(np.minimum(counts, 1) @ weights, bursts)
        scores = (stated * rarity) @ (counts / (counts + damping))
        deviation = (weights @ (scores - weights @ scores / bursts) ** 2 / bursts) ** 0.5
        # In a long history, a lone match would stand out without limit.
        spread = max(deviation, scores.max() / MOST_DEVIATIONS, 1e-9)
        return np.asarray(scores / spread)

    def _mentioned(self, person: NamedPerson) -> Mask:
        mentioned = np.zeros(len(self._corpus) + 1, bool)
        mentioned[self._corpus.find(np.array([person.name_term]))[1]] = True
        return mentioned

    def _find_people(self) -> Floats:
        """For each burst, the share of the people named who spoke or were spoken of in it."""
        share = np.zeros(len(self._corpus.burst_sizes))
        for spoke, mentioned, weight in zip(
            self.spoke, self.mentioned, self.prominence, strict=True
        ):
            present = np.zeros(len(share), bool)
            present[self._corpus.burst[np.flatnonzero(spoke | mentioned)]] = True
            share += present * (weight / len(self.spoke))
        return share


def _forms_of(word: str, embedder: Embedder, corpus: Corpus) -> dict[int, float]:
    """How well each term matches the word, going by spelling."""
    exact = term(stem(word))
    # A common word is spelt right here, but a long one may be there only as a typo.
    misspelt = not embedder.is_common(word) or (
        len(word) >= LONG_WORD and not len(corpus.find(np.array([exact]))[1])
    )
    strengths = dict.fromkeys(typo_terms(word), TYPO) if misspelt else {}
    strengths |= dict.fromkeys(loose_terms(word), OTHER_FORM)
    strengths[exact] = 1
    return strengths


def _rarity(holders: Floats | Ints, total: float) -> Floats:
    return np.asarray(np.log1p((np.maximum(total - holders, 0) + 0.5) / (holders + 0.5)))
