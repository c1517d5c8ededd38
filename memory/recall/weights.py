"""What each signal is worth, in log odds. `benchmarks/recall/refit.py` rewrites what is fitted."""

from collections.abc import Mapping

import numpy as np

from memory.recall.arrays import Floats, Mask

FITTED = {
    # The question's words: in the message, around it, in it before its neighbours, in its burst,
    # and in the bot's reply to it.
    "words": 1.82,
    "words_nearby": 1.74,
    "words_first": 0.9,
    "words_in_burst": 0.36,
    "words_in_bots_reply": 3.6,
    # Its words in the same order, and those in scripts that the local model cannot read.
    "phrases": 1.4,
    "phrases_nearby": 1.14,
    "unread_words": 1.09,
    "unread_words_nearby": 3.99,
    # Embeddings: of the message against the words that it lacks, of the closest message around
    # it, and of the question that it answers.
    "meaning_of_missing_words": 6.25,
    "meaning_nearby": 1.7,
    "answers_like_question": 1.99,
    # The people whom the question names, or its asker if it says "I".
    "by_subject": 1.24,
    "subject_recounts": 0.32,
    "named_on_self": 0.6,
    "mentions_named": 0.1,
    "named_nearby": 2.78,
    "named_in_burst": 4.81,
    # The days that it names.
    "near_period": 4.18,
    "dated_in_period": 1.28,
    # The kind of answer that it asks for.
    "tells_when": 1.57,
    "tells_how_many": 1.07,
    "tells_where": 1.28,
    "tells_name": 0.66,
    # Whether the message tells something, whatever the question.
    "opens_burst": 0.7,
    "has_name": 0.08,
    "has_number": 0.2,
    "wordy": 1.07,
    "asks": -0.21,
}

CHOSEN = {
    # Of two equally likely messages, the shorter leaves more room.
    "length": -0.4,
    # Only with the operator's embeddings model, which is worth more than the local one.
    "meaning_by_model": 1.0,
    # The public data has few bots and no threads, so the behavioural tests set these.
    "secondhand": -1.5,
    "words_in_parent": 1.5,
    "same_thread": 0.7,
    # The channel: the question's words in its name or topic, or in any of its messages; being
    # named as "in name"; and being the asker's.
    "words_in_channel": 4.5,
    "words_used_in_channel": 1.0,
    "named_channel": 4.0,
    "same_channel": 1.1,
    "same_channel_of_many": 0.45,
}

WEIGHTS = FITTED | CHOSEN

# The odds that a line is part of the discussion asked about, for each of its characters.
DISCUSSION_FITTED = {
    # The talk around it: how well its messages rank, and the question's words and meaning in it.
    "hits_close": 0.64,
    "words_before": 2.64,
    "words_around": 2.38,
    "phrases_around": 0.44,
    "meaning_close": 0.45,
    "named_talking": 0.99,
    # Its channel: the question's words in the name or topic, and in any of the messages.
    "words_in_channel": 3.09,
    "words_used_in_channel": 3.42,
}

DISCUSSION_WEIGHTS = DISCUSSION_FITTED | {
    "near_period": WEIGHTS["near_period"],
    "named_channel": 5.5,
    # This adds to what the asker's channel has gained through its messages' ranks.
    "same_channel": 1.7,
}


def weigh(weights: Mapping[str, float], signals: Mapping[str, Floats | Mask]) -> Floats:
    return np.asarray(np.array([weights[name] for name in signals]) @ np.array([*signals.values()]))
