"""What each signal is worth, in log odds. `benchmarks/recall/refit.py` rewrites `FITTED`."""

FITTED = {
    # The question's words: in the message, around it, in it before its neighbours, in its burst.
    "words": 1.76,
    "words_nearby": 2.1,
    "words_first": 0.98,
    "words_in_burst": 0.33,
    # Embeddings: of the message against the words that it lacks, of the closest message around
    # it, and of the question that it answers.
    "meaning_of_missing_words": 6.02,
    "meaning_nearby": 1.69,
    "answers_like_question": 1.93,
    # The people whom the question names, or its asker if it says "I".
    "by_subject": 1.28,
    "subject_recounts": 0.39,
    "named_on_self": 0.72,
    "mentions_named": 0.16,
    "named_nearby": 2.53,
    "named_in_burst": 4.66,
    # The days that it names.
    "near_period": 4.53,
    "dated_in_period": 1.19,
    # The kind of answer that it asks for.
    "tells_when": 1.67,
    "tells_how_many": 1.28,
    "tells_where": 1.37,
    "tells_name": 0.86,
    # Whether the message tells something, whatever the question.
    "opens_burst": 0.82,
    "asks": -0.31,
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
    "named_channel": 4.0,
    "same_channel": 1.0,
}

WEIGHTS = FITTED | CHOSEN
