"""Turns messages into an index block. A long message becomes several passages."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np

from memory.recall.embedder import Embedder
from memory.recall.terms import (
    greeting_term,
    id_term,
    index_terms,
    message_term,
    phrase_terms,
    term,
)
from memory.recall.traits import traits_of
from memory.recall.vectors import quantize
from memory.recall.words import fold, split_words
from storage.derived.index import PASSAGE, Block
from storage.messages.message import StoredMessage

LONGEST_PASSAGE = 800
_BREAKS = ("\n\n", "\n", ". ", "。", " ")
_GREETED = re.compile(r"(?:hi|hey|hello|(?:good )?morning|thanks|thank you),? @?(\w+)")


def spans(content: str) -> Iterator[tuple[int, int]]:
    """Where each passage starts and ends. There is always one."""
    start = 0
    while len(content) - start > LONGEST_PASSAGE:
        low, high = start + LONGEST_PASSAGE // 2, start + LONGEST_PASSAGE
        breaks = ((content.rfind(mark, low, high), len(mark)) for mark in _BREAKS)
        end = next((place + width for place, width in breaks if place >= 0), high)
        yield start, end
        start = end
    yield start, len(content)


class _TermsByWord(dict[str, list[int]]):
    def __missing__(self, word: str) -> list[int]:
        terms = self[word] = index_terms(word)
        return terms


def encode(messages: Sequence[StoredMessage], embedder: Embedder) -> Block:
    terms_by_word = _TermsByWord()
    records, wordings = [], []
    all_terms: list[int] = []
    all_sources: list[int] = []
    for message in messages:
        content = message.content
        own, thread, replied_to = (
            message_term(message.conversation, it)
            for it in (message.id, message.thread, message.reply_to)
        )
        author = id_term(message.author_id)
        parent = replied_to or (thread if thread != own else 0)
        sources = [int(key) for key in (message.drew_on or "").split()]
        for start, end in spans(content):
            text = content[start:end]
            folded = fold(text)
            words = split_words(folded)
            forms = list(map(terms_by_word.__getitem__, words))
            terms = set(chain.from_iterable(forms))
            if greeted := _GREETED.match(folded):
                terms.add(greeting_term(greeted[1]))
            if start == 0:
                terms.add(own)
            wordiness = len(terms) + bool(start == 0 and parent)
            terms.update(phrase_terms([it[0] for it in forms]))
            all_terms += sorted(terms)
            all_sources += sources
            wordings.append(" ".join(words))
            records.append(
                (
                    *(message.seq, message.time, own, author, thread, parent, term(folded)),
                    *(start, end - start, wordiness, len(terms), len(sources)),
                    traits_of(message, text, folded, words),
                )
            )
    vectors = quantize(embedder.embed(wordings))
    passages = np.array(records, PASSAGE)
    return Block(passages, np.array(all_terms, "<u4"), np.array(all_sources, "<u4"), vectors)
