"""What channels' names and topics have to do with a question."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from memory.recall.arrays import Floats, Mask
from memory.recall.words import content_words, fold, stem
from storage.conversations import Conversation

# A topic says less than a name about any one message.
TOPIC = 0.6
_DECORATION = re.compile(r"^[\W_]+|[\W_]+$")
_NAME_ENDS = r"(?![\w-])"


class Named(NamedTuple):
    surely: Mask
    """For each channel, whether the question has "#name" or "the name channel"."""
    likely: Mask
    """Or "in name", which may be chance, as with "in general"."""
    rest: str
    """The question without the sure names."""


def channels_named(folded: str, conversations: Sequence[Conversation]) -> Named:
    surely, likely = np.zeros((2, len(conversations)), bool)
    rest = folded
    for number, conversation in enumerate(conversations):
        name = _plain(conversation.name)
        if name and name in folded:
            spelt = re.escape(name)
            sure = re.compile(rf"(?<!\w)#[^\w\s]*{spelt}{_NAME_ENDS}|\bthe {spelt} channel\b")
            surely[number] = bool(sure.search(folded))
            likely[number] = bool(re.search(rf"\bin {spelt}{_NAME_ENDS}", folded))
            rest = sure.sub(" ", rest)
        # A mention of a private Slack channel is spelt with its ID.
        if (mention := f"#{conversation.id.rpartition(':')[2].lower()}") in folded:
            rest, found = re.subn(rf"{re.escape(mention)}(?!\w)", " ", rest)
            surely[number] |= bool(found)
    return Named(_with_threads(surely, conversations), _with_threads(likely, conversations), rest)


def words_in_channels(words: Sequence[str], conversations: Sequence[Conversation]) -> Floats:
    """For each word, how well each channel's name or topic matches it."""
    strength = np.zeros((len(words), len(conversations)), np.float32)
    stems = [stem(word) for word in words]
    wanted = set(stems)
    for number, conversation in enumerate(conversations):
        described = _described(conversation.name, conversation.topic)
        if not wanted.isdisjoint(described):
            strength[:, number] = [described.get(it, 0) for it in stems]
    return strength


def _with_threads(named: Mask, conversations: Sequence[Conversation]) -> Mask:
    """A thread that is a conversation of its own goes by its channel's name too."""
    if not named.any():
        return named
    ids = {conversations[number].id for number in np.flatnonzero(named).tolist()}
    return np.array([it.id in ids or it.parent in ids for it in conversations])


@lru_cache(maxsize=8192)
def _plain(name: str) -> str:
    return _DECORATION.sub("", fold(name))


@lru_cache(maxsize=8192)
def _described(name: str, topic: str) -> dict[str, float]:
    return dict.fromkeys(content_words(topic), TOPIC) | dict.fromkeys(content_words(name), 1.0)
