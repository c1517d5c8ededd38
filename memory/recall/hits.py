"""Joins ranked passages to their messages, for a list of results or for a prompt."""

import math
from collections.abc import Mapping, Sequence

from memory.context import Quote
from memory.recall.query import Hit
from memory.recall.ranking import Ranked
from memory.transcript import Budget
from storage.messages.message import MessageKey, StoredMessage

MOST_PASSAGES = 3
# A further passage of a message is quoted only if it scores nearly as well as the best.
PASSAGE_MARGIN = 1.5
# Scores are log odds. This far behind the best, a message is not worth its tokens.
PROMPT_MARGIN = 12.0
# About what a line costs besides its text.
LINE_CHARACTERS = 20
# Once this little is left, whatever still fits is too short to say much.
LAST_TOKENS = 40
GAP = "…"


def quote(ranked: Sequence[Ranked], messages: Mapping[MessageKey, StoredMessage]) -> list[Hit]:
    """A hit for each message, in the order of their best passages."""
    passages: dict[MessageKey, list[Ranked]] = {}
    for passage in ranked:
        # A message that is missing was erased after the ranking.
        if passage.key in messages:
            passages.setdefault(passage.key, []).append(passage)
    return [_hit(messages[key], found) for key, found in passages.items()]


def pack(
    ranked: Sequence[Ranked], messages: Mapping[MessageKey, StoredMessage], tokens: int
) -> list[Quote]:
    """The hits that give the most for `tokens`, best first."""
    hits = {hit.message.key: hit for hit in quote(ranked, messages)}
    if not hits:
        return []
    floor = ranked[0].score - PROMPT_MARGIN
    wanted = [key for key, hit in hits.items() if hit.score > floor]
    partners = {passage.key: passage.partner for passage in ranked[::-1] if passage.partner}
    hits = {hit.message.key: hit for hit in quote(list(partners.values()), messages)} | hits
    # The best goes first whatever its length, and the rest by their odds for their length.
    wanted[1:] = sorted(wanted[1:], key=lambda key: -_worth(hits[key]))
    budget = Budget(tokens, citable=True)
    taken: dict[MessageKey, Quote] = {}
    for key in wanted:
        pair = [key, partners[key].key] if key in partners else [key]
        fresh = {
            it: Quote(hits[it].message, hits[it].excerpt)
            for it in pair
            if it in hits and it not in taken
        }
        if budget.take(*fresh.values()):
            taken |= fresh
        elif budget.left < LAST_TOKENS:
            break
    return [taken[key] for key in sorted(taken, key=lambda key: -hits[key].score)]


def _worth(hit: Hit) -> float:
    return hit.score - math.log(len(hit.excerpt) + LINE_CHARACTERS)


def _hit(message: StoredMessage, passages: Sequence[Ranked]) -> Hit:
    content, top = message.content, passages[0]
    if top.length == len(content):
        return Hit(message, content, top.score)
    close = [it for it in passages[:MOST_PASSAGES] if it.score >= top.score - PASSAGE_MARGIN]
    excerpt, end = "", 0
    for start, length in sorted({(passage.start, passage.length) for passage in close}):
        excerpt += (GAP if start > end else "") + content[start : start + length]
        end = start + length
    return Hit(message, excerpt + (GAP if end < len(content) else ""), top.score)
