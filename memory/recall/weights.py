"""What each signal is worth, in log odds. `benchmarks/recall/refit.py` rewrites `FITTED`."""

FITTED = {
    # The question's words: in the message, in it or its neighbours, several at once, in its burst.
    "words": 1.54,
    "words_nearby": 2.31,
    "words_together": 1.82,
    "words_in_burst": 0.4,
    # Embeddings: of the message, of its neighbours, of the question that it answers.
    "meaning": 1.08,
    "meaning_nearby": 0.43,
    "answers_like_question": 2.07,
    # The people whom the question names, or its asker if it says "I".
    "by_subject": 1.49,
    "named_on_self": 0.65,
    "mentions_named": 0.13,
    "named_nearby": 3.02,
    "named_in_burst": 5.2,
    # The days that it names.
    "near_period": 4.53,
    "dated_in_period": 1.48,
    # The kind of answer that it asks for.
    "tells_when": 1.8,
    "tells_how_many": 1.76,
    "tells_name": 0.76,
    # Whether the message tells something, whatever the question.
    "news": 1.73,
    "opens_burst": 0.76,
    "asks": -0.36,
}

CHOSEN = {
    # Of two equally likely messages, the shorter leaves more room.
    "length": -0.25,
    # The public data has no bot and no threads, so the behavioural tests set these.
    "echo": -1.5,
    "same_thread": 0.7,
}

WEIGHTS = FITTED | CHOSEN
