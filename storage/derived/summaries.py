"""Summaries: a forest of segments over the log, and an overview of the forest's roots."""

from collections.abc import Sequence

from storage.conversations import Conversation
from storage.database import Sql
from storage.derived import segments
from storage.derived.segments import IN_LAYER, NEWEST_FIRST, Content, Layer, Segment, Stretch
from storage.messages.log import Erasure
from storage.messages.message import START, Position

OVERVIEW = -1
"""The level of the overview, which is nobody's parent, so that replacing it is one call."""


def layer_of(conversation: Conversation) -> Layer:
    return Layer(conversation.key, "summary")


def roots(sql: Sql, layer: Layer, limit: int, after: Position = START) -> list[Segment]:
    """The newest that end past `after`, oldest first."""
    rest = f"parent IS NULL AND level + 0 >= 0 AND (until_time, until_seq) > (?, ?) {NEWEST_FIRST}"
    return segments.select(sql, layer, rest, *after, limit)[::-1]


def overview(sql: Sql, layer: Layer) -> list[Segment]:
    """One or none."""
    return segments.select(sql, layer, "level = ?", OVERVIEW)


def add_leaf(sql: Sql, layer: Layer, stretch: Stretch, content: Content) -> None:
    segments.remove(sql, layer, _overview_reaching(sql, layer, stretch.after))
    segments.add(sql, layer, 0, stretch, content)


def add_over(
    sql: Sql, layer: Layer, level: int, parts: Sequence[Segment], content: Content
) -> None:
    """Add a roll-up or the overview, unless one of its `parts` has gone since it was read."""
    numbers = [part.number for part in parts]
    if len(segments.by_numbers(sql, layer, numbers)) < len(parts):
        return
    if level == OVERVIEW:
        segments.remove(sql, layer, overview(sql, layer))
    whole = Stretch(parts[0].stretch.after, parts[-1].stretch.until)
    number = segments.add(sql, layer, level, whole, content)
    if level != OVERVIEW:
        statement = f"UPDATE segments SET parent = ? WHERE {IN_LAYER} AND number IN ?"
        sql.run(statement, number, *layer, numbers)


def drop_holding(sql: Sql, layer: Layer, positions: Sequence[Position]) -> int:
    """Drop the leaves that hold `positions`, and all that was written from them."""
    generation = segments.leaves_holding(sql, layer, positions)
    if not generation:
        return 0
    doomed = set(_overview_reaching(sql, layer, generation[0].stretch.after))
    while generation:
        doomed.update(generation)
        parents = {segment.parent for segment in generation if segment.parent}
        generation = segments.by_numbers(sql, layer, list(parents))
    return segments.remove(sql, layer, list(doomed))


def drop_erased(sql: Sql, conversation: Conversation, erasures: Sequence[Erasure]) -> int:
    """Runs inside the erasing transaction. Returns how many summaries went."""
    return drop_holding(sql, layer_of(conversation), [(time, seq) for seq, time in erasures])


def _overview_reaching(sql: Sql, layer: Layer, position: Position) -> list[Segment]:
    return [found for found in overview(sql, layer) if found.stretch.until > position]
