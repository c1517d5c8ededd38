"""What a message states, as opposed to what it asks."""

import re

from memory.facts import english
from storage.messages.message import Message

_SENTENCE_END = re.compile(r"(?<=[.!?؟])\s+|(?<=[。！？])|\n")
_QUESTION_MARK = re.compile(r"[?？؟]\W{0,8}$")
_QUESTION = re.compile(english.QUESTION, re.IGNORECASE)
_QUESTION_CLAUSE = re.compile(rf"¿|[,;] (?:so |and |but )?{english.QUESTION}", re.IGNORECASE)

LONGEST_TEXT = 16_000


def statements(message: Message) -> list[str]:
    """Its sentences, less the questions. Files are left out: their "I" is not the speaker."""
    stated = []
    for sentence in map(str.strip, _SENTENCE_END.split(message.text[:LONGEST_TEXT])):
        if _QUESTION.match(sentence) or english.SUPPOSING.match(sentence):
            continue
        if clause := _QUESTION_CLAUSE.search(sentence):
            stated.append(sentence[: clause.start()])
        elif not _QUESTION_MARK.search(sentence):
            stated.append(sentence)
    return [sentence for sentence in stated if sentence]
