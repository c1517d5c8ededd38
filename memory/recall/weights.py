"""What each signal is worth, in log odds. `benchmarks/recall/refit.py` rewrites what is fitted."""

from collections.abc import Mapping

import numpy as np

from memory.recall.arrays import Floats, Mask

FITTED = {
    # The question's words: in the message, around it, in it before its neighbours, in its burst.
    "words": 1.8,
    "words_nearby": 1.6,
    "words_first": 0.93,
    "words_in_burst": 0.35,
    "words_in_bots_reply": 3.0,
    # Its words in the same order, and those in scripts that the local model cannot read.
    "phrases": 1.43,
    "phrases_nearby": 1.08,
    "unread_words": 1.22,
    "unread_words_nearby": 4.33,
    # Embeddings: of the message against the words that it lacks, of the closest message around
    # it, and of the question that it answers.
    "meaning_of_missing_words": 6.48,
    "meaning_nearby": 1.67,
    "answers_like_question": 1.91,
    # The people whom the question names, or its asker if it says "I".
    "by_subject": 1.18,
    "subject_recounts": 0.28,
    "named_on_self": 0.58,
    "mentions_named": 0.1,
    "named_nearby": 2.44,
    "named_in_burst": 4.67,
    # The days that it names.
    "near_period": 4.38,
    "dated_in_period": 1.25,
    # The kind of answer that it asks for.
    "tells_when": 1.53,
    "tells_how_many": 0.88,
    "tells_where": 1.25,
    "tells_name": 0.71,
    # Whether the message tells something, whatever the question.
    "opens_burst": 0.7,
    "has_number": 0.22,
    "wordy": 1.05,
    "asks": -0.18,
}

CHOSEN = {
    # Of two equally likely messages, the shorter leaves more room.
    "length": -0.25,
    # Only with the operator's embeddings model, which is worth more than the local one.
    "meaning_by_model": 1.0,
    # The public data has no bot and no threads, so the behavioural tests set these.
    "secondhand": -1.5,
    "words_in_parent": 1.5,
    "same_thread": 0.7,
    # The channel: the question's words in its name or topic, "in name", and being the asker's.
    "words_in_channel": 3.0,
    "words_used_in_channel": 1.0,
    "named_channel": 4.0,
    "same_channel": 1.5,
}

WEIGHTS = FITTED | CHOSEN

# The odds that a line is part of the discussion asked about, for each of its characters.
DISCUSSION_FITTED = {
    # The talk around it: how well its messages rank, and the question's words and meaning in it.
    "hits_close": 0.65,
    "words_before": 2.84,
    "words_around": 2.49,
    "phrases_around": 0.56,
    "meaning_close": 0.63,
    "named_talking": 0.84,
    # Its channel: the question's words in the name or topic, and in any of the messages.
    "words_in_channel": 3.0,
    "words_used_in_channel": 3.18,
}

DISCUSSION_WEIGHTS = DISCUSSION_FITTED | {
    name: WEIGHTS[name] for name in ("near_period", "named_channel", "same_channel")
}


def weigh(weights: Mapping[str, float], signals: Mapping[str, Floats | Mask]) -> Floats:
    return np.asarray(np.array([weights[name] for name in signals]) @ np.array([*signals.values()]))
