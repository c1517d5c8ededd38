"""What the model is shown before a batch, to understand its answers and notice its corrections."""

from collections.abc import Iterable
from itertools import islice

from memory.context import Quote
from memory.facts.evidence import EvidenceLine
from memory.facts.extraction import line_cost, own_words
from memory.facts.lookup import bearing_on
from memory.tokens import clip
from memory.transcript import contained, line
from memory.upkeep.steps import Batch
from storage.conversations import Conversation
from storage.database import Sql
from storage.messages import log

EARLIER_LINES = 12
LONGEST_EARLIER_LINE = 80
KNOWN_FACTS = 20


def background(
    sql: Sql, conversation: Conversation, batch: Batch, tokens: int
) -> list[EvidenceLine]:
    """Known facts, then the lines just before `batch`, which get up to half of `tokens`."""
    if not batch.messages:
        return []
    before = log.preceding(sql, conversation, batch.messages[0].position, 3 * EARLIER_LINES)
    spoken = (
        EvidenceLine(line(Quote(message, clip(text, LONGEST_EARLIER_LINE))), message)
        for message in before
        if batch.layer.is_made_from(message) and (text := own_words(message))
    )
    earlier = _fitting(islice(spoken, EARLIER_LINES), tokens // 2)[::-1]
    new = [line(Quote(message, clip(own_words(message), 2 * tokens))) for message in batch.messages]
    text = "\n".join([*(it.text for it in earlier), *new])
    facts = bearing_on(sql, conversation, text, KNOWN_FACTS)
    known = (EvidenceLine(contained(str(fact)), fact) for fact in facts)
    return [*_fitting(known, tokens - sum(line_cost(it.text) for it in earlier)), *earlier]


def _fitting(lines: Iterable[EvidenceLine], tokens: int) -> list[EvidenceLine]:
    return [it for it in lines if (tokens := tokens - line_cost(it.text)) >= 0]
