"""Joins ranked passages to their messages, for a list of results or for a prompt."""

from collections.abc import Mapping, Sequence
from operator import attrgetter

from memory.context import Quote
from memory.recall.query import Hit
from memory.recall.ranking import Ranked
from memory.transcript import Budget
from storage.messages.message import MessageKey, StoredMessage

MOST_PASSAGES = 3
# A further passage of a message is quoted only if it scores nearly as well as the best.
PASSAGE_MARGIN = 1.5
# A message is quoted whole if the passages wanted are this share of it.
MOST_OF_IT = 0.7
# Once this little is left, whatever still fits is too short to say much.
LAST_TOKENS = 40
# A cautious guess at a line's price: tokens besides its text, and characters to a token.
LIKELY_LINE_TOKENS = 24
LIKELY_CHARACTERS = 4
GAP = "…"
_LENGTH = attrgetter("length")


def quote(ranked: Sequence[Ranked], messages: Mapping[MessageKey, StoredMessage]) -> list[Hit]:
    """A hit for each message, in the order of their best passages."""
    return [
        Hit(messages[key], _excerpt(messages[key], _closest(passages)), passages[0].score)
        for key, passages in _by_message(ranked, messages).items()
    ]


def pack(
    ranked: Sequence[Ranked], messages: Mapping[MessageKey, StoredMessage], tokens: int
) -> list[Quote]:
    """As many of the passages as fit in `tokens`, in their order, a quote for each message."""
    wanted = _by_message(ranked, messages)
    partners = {it.key: it.partner for it in reversed(ranked) if it.partner}
    budget = Budget(tokens, citable=True)
    taken: dict[MessageKey, Quote] = {}

    def with_partner(key: MessageKey, some: Sequence[Ranked]) -> dict[MessageKey, Quote]:
        whole_from = MOST_OF_IT if some is wanted[key] else 1
        quotes = {key: Quote(messages[key], _excerpt(messages[key], some, whole_from))}
        if (partner := partners.get(key)) and partner.key in messages and partner.key not in taken:
            text = _excerpt(messages[partner.key], wanted.get(partner.key, [partner]))
            quotes[partner.key] = Quote(messages[partner.key], text)
        return quotes

    # Pricing many lines at once is far quicker, so those that are likely to fit go together.
    for key, passages in wanted.items():
        tokens -= LIKELY_LINE_TOKENS + sum(map(_LENGTH, passages)) // LIKELY_CHARACTERS
        if tokens < 0:
            break
        if key not in taken:
            taken |= with_partner(key, passages)
    if not budget.take(*taken.values()):
        taken.clear()
    for key, passages in wanted.items():
        if key in taken:
            continue
        for some in (passages, _closest(passages), passages[:1]):
            quotes = with_partner(key, some)
            if budget.take(*quotes.values()):
                taken |= quotes
                break
        if budget.left < LAST_TOKENS and key not in taken:
            break
    return list(taken.values())


def _by_message(
    ranked: Sequence[Ranked], messages: Mapping[MessageKey, StoredMessage]
) -> dict[MessageKey, list[Ranked]]:
    passages: dict[MessageKey, list[Ranked]] = {}
    for passage in ranked:
        # A message that is missing was erased after the ranking.
        if passage.key in messages:
            passages.setdefault(passage.key, []).append(passage)
    return passages


def _closest(passages: Sequence[Ranked]) -> list[Ranked]:
    floor = passages[0].score - PASSAGE_MARGIN
    return [passage for passage in passages[:MOST_PASSAGES] if passage.score >= floor]


def _excerpt(message: StoredMessage, passages: Sequence[Ranked], whole_from: float = 1) -> str:
    content = message.content
    if sum(map(_LENGTH, passages)) >= whole_from * len(content):
        return content
    excerpt, end = "", 0
    for start, length in sorted((passage.start, passage.length) for passage in passages):
        excerpt += (GAP if start > end else "") + content[start : start + length]
        end = start + length
    return excerpt + (GAP if end < len(content) else "")
