"""The second pass: every signal, for the few rows that the first pass chose."""

from typing import NamedTuple

import numpy as np

from memory.recall import traits
from memory.recall.arrays import Floats, Ints, Mask, best, best_among, distinct
from memory.recall.corpus import Corpus
from memory.recall.matching import FULL, SECONDHAND_TRUST, Matches
from memory.recall.question import ParsedQuery

BY_WORDS = 128
BY_MEANING = 32
WITH_NEIGHBOURS = 24
MOST_REPLIES = 64
# Unrelated texts are seldom more alike than this.
LEAST_SIMILARITY = 0.2
LEAST_SPREAD = 0.12
FEW_WORDS = 6
FAINT_WORDS = 0.1
FAINT_MEANING = 0.25

# A row's window: how far off each neighbour is, and how much of its match rubs off on the row.
# Answers follow questions. The parent, which it replies to or its thread's root, may be anywhere.
_STEPS = np.array([0, -1, 1, -2, 2, 0, -3, 3, -4])
_SHARES = np.array([1.0, 1.0, 0.8, 0.8, 0.7, 1.0, 0.6, 0.5, 0.5], np.float32)
SELF, BEFORE, AFTER, TWO_BEFORE, TWO_AFTER, PARENT = range(6)
CLOSE = slice(PARENT + 1)


class Candidates(NamedTuple):
    window: Ints
    """A column for each: its row, then its neighbours' in the order of `_STEPS`, or -1."""
    signals: dict[str, Floats | Mask]
    related: Mask
    """Whether anything at all ties it to the question."""
    matches: Matches
    allowed: Mask
    """For every row of the corpus, whether it may be a result."""


def choose(
    corpus: Corpus,
    question: ParsedQuery,
    matches: Matches,
    model_vector: Floats | None,
    allowed: Mask,
    limit: int,
) -> Ints:
    count = max(BY_WORDS, limit)
    if np.count_nonzero(allowed) <= count:
        return np.flatnonzero(allowed)
    # Secondhand rows compete only with each other, as there may be hundreds of one question.
    secondhand = question.secondhand(corpus.column("traits"))
    firsthand = allowed[:-1] & ~secondhand
    groups = [(firsthand, count), (allowed[:-1] & secondhand, count // 4)]
    if len(corpus.conversations) > 1:
        # Many other channels must not crowd out the ones that the question is likeliest about.
        likely = question.channels.likely | corpus.is_home
        groups.append((firsthand & corpus.in_channels(likely), count))
    masks = [mask for mask, _ in groups if mask.any()]
    rough = matches.rough_scores()
    by_words = np.concatenate([best_among(mask, rough, most) for mask, most in groups])
    by_words = distinct(by_words[allowed[by_words]])
    chosen = [by_words, corpus.nearest(matches.vector, BY_MEANING, masks)]
    if model_vector is not None:
        embedded = [mask & corpus.column("embedded") for mask in masks]
        chosen.append(corpus.nearest(model_vector, BY_MEANING, embedded, by_model=True))
    seeds = by_words[best(rough[by_words], WITH_NEIGHBOURS)]
    chosen.append(windows(corpus, seeds)[CLOSE].ravel())
    if corpus.has_links:
        places, replies = corpus.replies_to(seeds)
        chosen.append(replies[best(rough[seeds][places] * firsthand[replies], MOST_REPLIES)])
    rows = distinct(np.concatenate(chosen))
    return np.asarray(rows[allowed[rows]])


def windows(corpus: Corpus, rows: Ints) -> Ints:
    """A reply and what it answers are next to each other, however much was said in between."""
    window = corpus.around(rows, _STEPS)
    window[PARENT] = -1
    if corpus.has_links:
        parent, opening = corpus.at("parent", rows), corpus.at("start", rows) == 0
        window[PARENT] = corpus.parent_of(rows)
        is_reply = (parent != corpus.at("thread", rows)) | (window[BEFORE] < 0)
        parents = np.where(is_reply & opening, window[PARENT], -1)
        replies = corpus.first_reply_to(rows)
        for side, linked in ((BEFORE, parents), (AFTER, replies)):
            window[side] = np.where(linked >= 0, linked, window[side])
    return window


def measure(
    corpus: Corpus,
    question: ParsedQuery,
    matches: Matches,
    model_vector: Floats | None,
    rows: Ints,
    allowed: Mask,
) -> Candidates:
    window = windows(corpus, rows)
    exists = window >= 0
    kinds = corpus.at("traits", window) * exists
    # A secondhand row is context only for the message that comes right after it.
    secondhand = question.secondhand(kinds)
    heard = exists & ~secondhand
    heard[:AFTER] = exists[:AFTER]
    # A reply belongs to its parent's burst too.
    bursts = corpus.burst[[rows, np.where(heard[PARENT], window[PARENT], rows)]]
    times, wordiness = corpus.at("time", rows), corpus.at("words", rows)

    strength = matches.strength.take(window, axis=1) * (_SHARES[:, None] * heard / FULL)
    words = matches.weights @ strength[:, SELF] / (0.7 + 0.3 * wordiness / max(wordiness.mean(), 1))
    words_nearby = matches.weights @ strength.max(axis=1)
    said_before = np.maximum(strength[:, BEFORE], strength[:, TWO_BEFORE])
    likeness = corpus.similarity(rows, matches.word_vectors.T).T
    meaning = _similarity(corpus, matches.vector, model_vector, window[CLOSE]) * heard[CLOSE]
    meaning[secondhand[CLOSE]] *= SECONDHAND_TRUST
    authors = corpus.at("author", window[:AFTER])
    answers = (kinds[BEFORE] & traits.ASKS > 0) & (authors[BEFORE] != authors[SELF])
    replied = secondhand[AFTER] & ~secondhand[SELF] & (kinds[AFTER] & traits.BY_BOT > 0)
    in_reply = matches.strength[:, window[AFTER]] * (replied / FULL)
    phrases = matches.phrases[window[CLOSE]] * heard[CLOSE]

    people = len(question.people)
    spoke = np.array([mask[window[CLOSE]] for mask in matches.spoke], bool)
    mentioned = np.array([mask[window[CLOSE]] for mask in matches.mentioned], bool)
    spoke, mentioned = (it.reshape(people, CLOSE.stop, len(rows)) for it in (spoke, mentioned))
    by_subject, by_named = spoke[:1, SELF].sum(axis=0) > 0, spoke[:, SELF].sum(axis=0) > 0
    mentions = [corpus.count(np.flatnonzero(it)).sum() for it in matches.mentioned]
    mention_rarity = np.log(corpus.size / (1 + np.array(mentions)))
    channels = corpus.channel_of(rows)
    near_period = matches.closeness_in_time(times)
    asked_for = kinds[SELF] & question.asks_for

    signals: dict[str, Floats | Mask] = {
        # Where all that matches is a loosely related word, the best match is still a poor one.
        "words": _relative(words) * strength.max(initial=0),
        # A question of many words is answered over several messages; one of few, by a single one.
        "words_nearby": words_nearby * np.log1p(len(question.words)),
        "phrases": phrases[SELF],
        "phrases_nearby": phrases[BEFORE:].max(axis=0),
        # Where the local model cannot read the question, its words count in place of meaning.
        "unread_words": matches.unknown * _relative(words),
        "unread_words_nearby": matches.unknown * words_nearby,
        "words_in_bots_reply": matches.weights @ in_reply,
        "words_first": matches.weights @ np.maximum(strength[:, SELF] - said_before, 0),
        "words_in_parent": matches.weights @ strength[:, PARENT],
        "words_in_burst": matches.burst_words[bursts].max(axis=0),
        "meaning_of_missing_words": matches.weights @ (likeness * (1 - strength[:, SELF])),
        "meaning_by_model": _relative(meaning[SELF], FAINT_MEANING) * (model_vector is not None),
        "meaning_nearby": meaning.max(axis=0),
        "answers_like_question": meaning[BEFORE] * answers,
        "by_subject": by_subject,
        "subject_recounts": by_subject & (kinds[SELF] & traits.RECOUNTS > 0),
        "named_on_self": by_named & (kinds[SELF] & traits.FIRST_PERSON > 0),
        "mentions_named": mention_rarity @ mentioned[:, SELF],
        "named_nearby": matches.prominence @ (spoke | mentioned).any(axis=1) / max(people, 1),
        "named_in_burst": matches.burst_people[bursts].max(axis=0),
        "near_period": near_period,
        "dated_in_period": near_period * (kinds[SELF] & traits.TELLS_TIME > 0),
        "tells_when": asked_for & traits.TELLS_TIME > 0,
        "tells_how_many": asked_for & traits.HAS_NUMBER > 0,
        "tells_name": asked_for & traits.HAS_NAME > 0,
        "tells_where": asked_for & traits.HAS_PLACE > 0,
        "opens_burst": ~exists[BEFORE],
        "length": np.log1p(corpus.at("length", rows)),
        "has_name": kinds[SELF] & traits.HAS_NAME > 0,
        "has_number": kinds[SELF] & traits.HAS_NUMBER > 0,
        "wordy": np.minimum(wordiness, FEW_WORDS) / FEW_WORDS,
        "asks": kinds[SELF] & traits.ASKS > 0,
        "secondhand": secondhand[SELF],
        "same_thread": (corpus.at("thread", rows) == question.thread) & bool(question.thread),
        "words_in_channel": (matches.weights @ matches.in_channel)[channels],
        "words_used_in_channel": matches.used_in_channel[channels],
        "named_channel": question.channels.likely[channels],
        "same_channel": corpus.is_home[channels],
        # The more other channels there are, the better the best of their chance matches is.
        "same_channel_of_many": corpus.is_home[channels] * np.log(len(corpus.conversations)),
    }
    related = (words_nearby > 0) | (meaning[:AFTER].max(axis=0) > LEAST_SIMILARITY) | by_named
    related |= question.channels.surely[channels] | (signals["words_in_channel"] > 0)
    return Candidates(window, signals, related | (near_period > 0.5), matches, allowed)


def _similarity(corpus: Corpus, local: Floats, model: Floats | None, window: Ints) -> Floats:
    exists = window >= 0
    rows, places = np.unique(window[exists], return_inverse=True)
    similarity = corpus.similarity(rows, local)
    if model is not None:
        reached = corpus.at("embedded", rows)
        if reached.sum() > 1:
            # Each model has a range of its own. The weights were fitted to the local one's.
            theirs = corpus.similarity(rows[reached], model, by_model=True)
            standard = np.maximum((theirs - theirs.mean()) / max(theirs.std(), 1e-6), -1)
            spread = max(similarity.std(), LEAST_SPREAD)
            similarity[reached] = similarity.mean() + standard * spread
    in_window = np.zeros(window.shape, np.float32)
    in_window[exists] = similarity[places]
    return in_window


def _relative(scores: Floats, faint: float = FAINT_WORDS) -> Floats:
    """As a share of the best, unless even that is faint."""
    return np.asarray(scores / max(scores.max(), faint))
