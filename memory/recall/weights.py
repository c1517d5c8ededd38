"""What each signal is worth. `python -m benchmarks.recall.refit` prints this table afresh."""

FITTED = {
    "words": 1.2,
    "words_nearby": 1.5,
    "words_in_burst": 2.0,
    "meaning": 2.0,
    "meaning_nearby": 1.0,
    "answers_like_question": 2.6,
    "by_subject": 1.0,
    "by_named": 0.7,
    "named_on_self": 0.7,
    "mentions_named": 0.2,
    "named_nearby": 1.8,
    "named_in_burst": 4.0,
    "near_period": 5.0,
    "in_period": 0.5,
    "tells_when": 1.8,
    "tells_how_many": 1.8,
    "tells_name": 0.8,
    "news": 1.0,
    "length": 0.1,
    "asks": -0.3,
}

# The public data has no bot and no threads, so these are set by the behavioural tests.
CHOSEN = {
    "echo": -3.0,
    "same_thread": 0.7,
}

WEIGHTS = FITTED | CHOSEN
