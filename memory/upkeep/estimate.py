"""What a conversation's upkeep will cost, from counts and a sample."""

from itertools import islice
from math import ceil
from typing import NamedTuple

from memory.asking import FRAME_TOKENS
from memory.context import Quote
from memory.facts import extraction
from memory.policy import Policy
from memory.summaries import tree, writing
from memory.tokens import count_tokens
from memory.transcript import cost
from memory.upkeep.due import due_stretches
from memory.upkeep.planning import MERGED_SHARE, extraction_cost, leaf_length
from storage.conversations import Conversation
from storage.database import Sql
from storage.derived import segments
from storage.derived.segments import Layer
from storage.messages.message import END

MOST_GAPS = 2000
SAMPLE = 200
# A guess at how long a list of facts is, beside the lines that it is drawn from.
FACTS_PER_LINE_TOKEN = 0.7


class Owed(NamedTuple):
    messages: int = 0
    calls: int = 0
    tokens: int = 0
    set_aside: int = 0
    """Messages that the model could make nothing of. They are not owed any more."""


def estimate(sql: Sql, conversation: Conversation, policy: Policy, window: int) -> Owed:
    """As if someone talked to the bot now."""
    layer = Layer(conversation.key, policy.layer)
    set_aside = segments.count_set_aside(sql, layer)
    stretches = list(due_stretches(sql, conversation, policy, END, MOST_GAPS))
    checked = segments.checked(sql, layer)
    if checked is not None and policy.reach_tokens is None:
        late = segments.latecomers(sql, layer, checked)
        stretches += [leaf.stretch for leaf in segments.leaves_holding(sql, layer, late)]
    counts = [segments.count_messages(sql, conversation, stretch) for stretch in stretches]
    if not any(counts):
        return Owed(set_aside=set_aside)

    largest = stretches[counts.index(max(counts))]
    sample = list(islice(segments.messages_in(sql, conversation, largest), SAMPLE))
    sources = [message for message in sample if layer.is_made_from(message)]
    length = leaf_length(policy, window)
    if policy.layer == "facts":
        room, sizes = extraction.line_tokens(window), list(map(extraction_cost, sources))
    else:
        room, sizes = length.lines, [cost(Quote(m, m.content)) for m in sources]
    mean = sum(min(size, room * writing.MOST_PIECES) for size in sizes) / len(sample)
    calls = sum(ceil(count * mean / room) for count in counts)
    lines = sum(counts) * mean

    if policy.layer == "facts":
        frame = count_tokens(extraction.INSTRUCTIONS + extraction.CLOSING) + FRAME_TOKENS
        frame += room // 2  # Known facts and earlier lines.
        tokens = lines * (1 + FACTS_PER_LINE_TOKEN) + calls * frame
    else:
        frame = count_tokens(writing.INSTRUCTIONS) + FRAME_TOKENS
        merges = 0 if policy.reach_tokens else calls // (tree.FAN_OUT - 1)
        merged = min(policy.summary_tokens * MERGED_SHARE, 2 * length.summary)
        tokens = lines + calls * (frame + length.summary)
        tokens += merges * (frame + merged + tree.FAN_OUT * length.summary)
        calls += merges
    return Owed(sum(counts), calls, int(tokens), set_aside)
