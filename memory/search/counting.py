"""Counts of messages, in words for a model."""

from collections import Counter

from memory.prompts.situation import channel_name
from memory.scope import Scope
from memory.search.scoped import MessageCounts


def counts_in_words(scope: Scope, counts: MessageCounts, most: int) -> str:
    """The `most` authors with the most messages, and as many channels where there are several."""
    authors = f"{_ranked(counts.by_author, most)}."
    if len(counts.by_conversation) < 2:
        return authors
    by_channel = Counter[str]()
    for key, count in counts.by_conversation.items():
        by_channel[channel_name(scope[key])] += count
    return f"{authors} By channel: {_ranked(by_channel, most)}."


def _ranked(counts: Counter[str], most: int) -> str:
    ranked = [f"{name} {count}" for name, count in counts.most_common(most)]
    if (others := len(counts) - most) > 0:
        ranked.append(f"and {others} more")
    return ", ".join(ranked)
