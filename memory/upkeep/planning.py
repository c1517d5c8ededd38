"""Chooses a conversation's next step."""

from collections.abc import Callable, Sequence

from memory.context import Quote
from memory.facts import extraction
from memory.facts.entities import roster_of, speakers_until
from memory.policy import Policy
from memory.summaries import reading, tree
from memory.summaries.writing import Length
from memory.tokens import count_tokens
from memory.transcript import Budget, line
from memory.upkeep.background import background
from memory.upkeep.due import due_stretches, horizon
from memory.upkeep.steps import Batch, Extracting, Merging, Reconciling, Step, Summarizing
from storage import conversations
from storage.conversations import Conversation
from storage.database import Sql
from storage.derived import facts, segments, summaries
from storage.derived.segments import Layer, Stretch
from storage.messages.message import START, Position, StoredMessage

# Shares of the summary's budget.
LEAF_SHARE = 0.3
MERGED_SHARE = 0.45
# Past this many unchecked messages, checking once is cheaper than looking them over at each reply.
MOST_UNCHECKED = 500
MOST_MESSAGES = 1000
MOST_ROOTS = 500
REOPENED_AT_ONCE = 500
# The tail, and the one gap before it: if that is not due, no other is.
GAPS_TO_LOOK_AT = 2


def next_step(sql: Sql, conversation: Conversation, policy: Policy, window: int) -> Step | None:
    if conversation.last_asked is None or conversation.erasing:
        return None
    layer = Layer(conversation.key, policy.layer)
    checked = segments.checked(sql, layer)
    if checked is not None and (
        conversation.last_seq - checked > MOST_UNCHECKED
        or segments.leaves_holding(sql, layer, segments.latecomers(sql, layer, checked))
    ):
        return Reconciling()
    until = horizon(sql, conversation)
    due = next(due_stretches(sql, conversation, policy, until, GAPS_TO_LOOK_AT), None)
    if policy.layer == "facts":
        return _extracting(sql, conversation, due, window) if due else None
    summarizing = _summarizing(sql, conversation, due, leaf_length(policy, window)) if due else None
    if policy.reach_tokens is not None:
        return summarizing
    length = Length(window, int(policy.summary_tokens * MERGED_SHARE))
    return (
        _rolling_up(sql, conversation, length)
        or summarizing
        or _overviewing(sql, conversation, policy, length)
    )


def leaf_length(policy: Policy, window: int) -> Length:
    return Length(window, int(policy.summary_tokens * LEAF_SHARE))


def reconcile(sql: Sql, conversation: Conversation, policy: Policy) -> None:
    """Reopen the leaves that messages have arrived in. The caller has locked `conversation`."""
    layer = Layer(conversation.key, policy.layer)
    if (checked := segments.checked(sql, layer)) is not None:
        _reopen(sql, layer, segments.latecomers(sql, layer, checked))
    segments.mark_checked(sql, layer, conversation.last_seq)


def reopen_set_aside(sql: Sql, layer: Layer) -> None:
    conversations.lock(sql, layer.conversation)
    while stretches := segments.set_aside(sql, layer, REOPENED_AT_ONCE):
        _reopen(sql, layer, [stretch.until for stretch in stretches])


def _reopen(sql: Sql, layer: Layer, positions: Sequence[Position]) -> None:
    drop = facts.drop_holding if layer.name == "facts" else summaries.drop_holding
    drop(sql, layer, positions)


def extraction_cost(message: StoredMessage) -> int:
    text = extraction.own_words(message)
    return extraction.line_cost(line(Quote(message, text))) if text else 0


def _extracting(sql: Sql, conversation: Conversation, due: Stretch, window: int) -> Step:
    left = extraction.line_tokens(window)

    def fits(message: StoredMessage) -> bool:
        nonlocal left
        left -= extraction_cost(message)
        return left >= 0

    batch = _batch(sql, conversation, facts.layer_of(conversation), due, fits)
    roster = roster_of(sql, conversation, speakers_until(sql, conversation, due.until))
    shown = background(sql, conversation, batch, extraction.line_tokens(window) // 2)
    return Extracting(batch, shown, roster, window)


def _summarizing(sql: Sql, conversation: Conversation, due: Stretch, length: Length) -> Step:
    budget = Budget(length.lines)

    def fits(message: StoredMessage) -> bool:
        return budget.take(Quote(message, message.content))

    batch = _batch(sql, conversation, summaries.layer_of(conversation), due, fits)
    return Summarizing(batch, length)


def _batch(
    sql: Sql,
    conversation: Conversation,
    layer: Layer,
    due: Stretch,
    fits: Callable[[StoredMessage], bool],
) -> Batch:
    """The newest end of `due` that fits, or one message that is too long by itself."""
    taken: list[StoredMessage] = []
    after = due.after
    oldest = due.until
    is_full = False
    for message in segments.messages_in(sql, conversation, due):
        if layer.is_made_from(message):
            is_full = is_full or len(taken) == MOST_MESSAGES or not fits(message)
            if is_full and taken:
                after = START
                break
            taken.append(message)
        oldest = message.position
    if after == START:
        # Cover no more than was read, so that a backfill of what came before reopens nothing.
        after = (oldest[0], oldest[1] - 1)
    return Batch(layer, Stretch(after, due.until), taken[::-1])


def _rolling_up(sql: Sql, conversation: Conversation, length: Length) -> Step | None:
    family = tree.next_family(summaries.roots(sql, summaries.layer_of(conversation), MOST_ROOTS))
    if not family:
        return None
    return Merging(family[0].level + 1, family, reading.load(sql, conversation, family), length)


def _overviewing(
    sql: Sql, conversation: Conversation, policy: Policy, length: Length
) -> Step | None:
    shown = reading.fewest_parts(sql, conversation)
    cost = sum(count_tokens(part.dated()) + 1 for part in shown)
    if cost <= policy.summary_tokens or all(p.segment.level == summaries.OVERVIEW for p in shown):
        return None
    roots = summaries.roots(sql, summaries.layer_of(conversation), MOST_ROOTS)
    return Merging(summaries.OVERVIEW, roots, reading.load(sql, conversation, roots), length)
