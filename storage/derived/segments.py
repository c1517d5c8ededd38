"""Stretches of the log that a model has written about, and the gaps between them.

Within a layer, the leaves (level 0) and the gaps tile the whole log, by position. A message is
covered if it lies in a leaf and its seq is at most the layer's `checked`. One that arrives inside a
leaf later, by backfill or as a slow reply, turns that leaf back into a gap, as an erasure does.
"""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Literal, NamedTuple

from storage.conversations import Conversation
from storage.database import Row, Sql
from storage.messages import log
from storage.messages.message import END, START, Kind, Message, Position, StoredMessage
from storage.messages.spans import Span

LayerName = Literal["summary", "facts"]

# Notes go with every type as they are. Facts from the bot's replies would feed on themselves.
SOURCES: dict[LayerName, list[Kind]] = {
    "summary": ["person", "app", "bot"],
    "facts": ["person", "app"],
}

IN_LAYER = "conversation = ? AND layer = ?"
NEWEST_FIRST = "ORDER BY until_time DESC, until_seq DESC LIMIT ?"
_ENDS = "after_time, after_seq, until_time, until_seq"
_UNTIL = "(until_time, until_seq)"
_OLDEST = "ORDER BY until_time, until_seq LIMIT 1"


class Layer(NamedTuple):
    conversation: int
    name: LayerName

    def is_made_from(self, message: Message) -> bool:
        """All readers share a layer, so a reply that drew on other channels stays out of it."""
        return message.kind in SOURCES[self.name] and message.drew_on is None


class Stretch(NamedTuple):
    """The positions past `after`, up to and including `until`."""

    after: Position
    until: Position

    @property
    def span(self) -> Span:
        return self.after[0], self.until[0]

    def holds(self, position: Position) -> bool:
        return self.after < position <= self.until


class Segment(NamedTuple):
    number: int
    """Never used again in its layer."""
    level: int
    stretch: Stretch
    parent: int | None
    items: int
    """How many summaries or facts its body holds."""


class Content(NamedTuple):
    body: bytes = b""
    items: int = 0
    set_aside: int = 0
    """How many messages the model could make nothing of."""


def _stretch(row: Row) -> Stretch:
    return Stretch((row[0], row[1]), (row[2], row[3]))


def select(sql: Sql, layer: Layer, rest: str, *parameters: object) -> list[Segment]:
    """Segments by a condition. For storage's own use, as `rest` is SQL."""
    rows = sql.rows(
        f"SELECT {_ENDS}, number, level, parent, items FROM segments WHERE {IN_LAYER} AND {rest}",
        *layer,
        *parameters,
    )
    return [Segment(row[4], row[5], _stretch(row), row[6], row[7]) for row in rows]


def by_numbers(sql: Sql, layer: Layer, numbers: Sequence[int]) -> list[Segment]:
    return select(sql, layer, "number IN ?", list(numbers)) if numbers else []


def bodies(sql: Sql, layer: Layer, segments: Sequence[Segment]) -> list[tuple[Segment, bytes]]:
    """Leaves out those that are empty."""
    numbers = [segment.number for segment in segments if segment.items]
    statement = f"SELECT number, body FROM segment_bodies WHERE {IN_LAYER} AND number IN ?"
    found = {row[0]: row[1] for row in sql.rows(statement, *layer, numbers)} if numbers else {}
    return [(segment, found[segment.number]) for segment in segments if segment.items]


def gaps(sql: Sql, layer: Layer, limit: int, after: Position = START) -> list[Stretch]:
    """Newest first. The first is the tail, which has no end."""
    rows = sql.rows(
        f"SELECT {_ENDS} FROM gaps WHERE {IN_LAYER} AND {_UNTIL} > (?, ?) {NEWEST_FIRST}",
        *layer,
        *after,
        limit,
    )
    return list(map(_stretch, rows)) or [Stretch(START, END)]


def set_aside(sql: Sql, layer: Layer, limit: int) -> list[Stretch]:
    """Newest first."""
    return [leaf.stretch for leaf in select(sql, layer, f"set_aside > 0 {NEWEST_FIRST}", limit)]


def count_set_aside(sql: Sql, layer: Layer) -> int:
    statement = f"SELECT SUM(set_aside) FROM segments WHERE {IN_LAYER} AND set_aside > 0"
    return int(sql.rows(statement, *layer)[0][0] or 0)


def messages_in(sql: Sql, conversation: Conversation, stretch: Stretch) -> Iterator[StoredMessage]:
    """Newest first."""
    time, seq = stretch.until
    newest_first = log.walk_back(sql, conversation, (time, seq + 1))
    return takewhile(lambda message: message.position > stretch.after, newest_first)


def count_messages(sql: Sql, conversation: Conversation, stretch: Stretch) -> int:
    rows = sql.rows(
        """SELECT COUNT(*) FROM messages WHERE conversation = ? AND erased_in_epoch IS NULL
        AND (time, seq) > (?, ?) AND (time, seq) <= (?, ?)""",
        conversation.key,
        *stretch.after,
        *stretch.until,
    )
    return int(rows[0][0])


def checked(sql: Sql, layer: Layer) -> int | None:
    """None until the layer's first segment."""
    rows = sql.rows(f"SELECT checked FROM layers WHERE {IN_LAYER}", *layer)
    return rows[0][0] if rows else None


def latecomers(sql: Sql, layer: Layer, after_seq: int) -> list[Position]:
    """Where the sources stored since `after_seq` fall, of those that are not in the tail."""
    tail = gaps(sql, layer, 1)[0]
    # Adding 0 keeps the planner on the few newest seqs, and off the index of all times.
    rows = sql.rows(
        """SELECT time, seq FROM messages WHERE conversation = ? AND seq > ?
        AND kind IN ? AND drew_on IS NULL AND time + 0 <= ?""",
        layer.conversation,
        after_seq,
        SOURCES[layer.name],
        tail.after[0],
    )
    return [(time, seq) for time, seq in rows]


def leaves_holding(sql: Sql, layer: Layer, positions: Sequence[Position]) -> list[Segment]:
    ordered = sorted(positions)
    leaves = []
    index = 0
    while index < len(ordered):
        found = select(sql, layer, f"level = 0 AND {_UNTIL} >= (?, ?) {_OLDEST}", *ordered[index])
        if not found:
            break
        (leaf,) = found
        index = bisect_right(ordered, leaf.stretch.until)
        if leaf.stretch.holds(ordered[index - 1]):
            leaves.append(leaf)
    return leaves


def mark_checked(sql: Sql, layer: Layer, seq: int) -> None:
    if not sql.run(f"UPDATE layers SET checked = ? WHERE {IN_LAYER}", seq, *layer):
        sql.run("INSERT INTO layers VALUES (?, ?, ?, 0)", *layer, seq)
        _add_gap(sql, layer, Stretch(START, END))


def add(sql: Sql, layer: Layer, level: int, stretch: Stretch, content: Content) -> int:
    """Returns the new segment's number. A leaf must lie inside one gap."""
    ((number,),) = sql.rows(
        f"UPDATE layers SET last_number = last_number + 1 WHERE {IN_LAYER} RETURNING last_number",
        *layer,
    )
    sql.run(
        "INSERT INTO segments VALUES (?, ?, ?, ?, ?, ?, ?, ?, NULL, ?, ?)",
        *(*layer, number, level, *stretch.after, *stretch.until),
        *(content.items, content.set_aside),
    )
    if content.items:
        sql.run("INSERT INTO segment_bodies VALUES (?, ?, ?, ?)", *layer, number, content.body)
    if level == 0:
        gap = _gap_reaching(sql, layer, stretch.until)
        _remove_gap(sql, layer, gap.until)
        _add_gap(sql, layer, Stretch(gap.after, stretch.after))
        _add_gap(sql, layer, Stretch(stretch.until, gap.until))
    return int(number)


def remove(sql: Sql, layer: Layer, segments: Sequence[Segment]) -> int:
    """Returns how many items they held."""
    if not segments:
        return 0
    numbers = [segment.number for segment in segments]
    sql.run(f"DELETE FROM segments WHERE {IN_LAYER} AND number IN ?", *layer, numbers)
    # Deleting a row would make SQLite move others, and leave copies of their words.
    blanking = f"UPDATE segment_bodies SET body = ? WHERE {IN_LAYER} AND number IN ?"
    sql.run(blanking, b"", *layer, numbers)
    sql.run(f"UPDATE segments SET parent = NULL WHERE {IN_LAYER} AND parent IN ?", *layer, numbers)
    for segment in segments:
        if segment.level == 0:
            _reopen(sql, layer, segment.stretch)
    return sum(segment.items for segment in segments)


def _reopen(sql: Sql, layer: Layer, stretch: Stretch) -> None:
    """Make a gap, joined with those that it touches."""
    after, until = stretch
    if (later := _gap_reaching(sql, layer, until)).after == until:
        until = later.until
        _remove_gap(sql, layer, until)
    if (earlier := _remove_gap(sql, layer, after)) is not None:
        after = earlier.after
    _add_gap(sql, layer, Stretch(after, until))


def _gap_reaching(sql: Sql, layer: Layer, position: Position) -> Stretch:
    statement = f"SELECT {_ENDS} FROM gaps WHERE {IN_LAYER} AND {_UNTIL} >= (?, ?) {_OLDEST}"
    return _stretch(sql.rows(statement, *layer, *position)[0])


def _add_gap(sql: Sql, layer: Layer, gap: Stretch) -> None:
    if gap.after < gap.until:
        sql.run("INSERT INTO gaps VALUES (?, ?, ?, ?, ?, ?)", *layer, *gap.after, *gap.until)


def _remove_gap(sql: Sql, layer: Layer, until: Position) -> Stretch | None:
    statement = f"DELETE FROM gaps WHERE {IN_LAYER} AND {_UNTIL} = (?, ?) RETURNING {_ENDS}"
    rows = sql.rows(statement, *layer, *until)
    return _stretch(rows[0]) if rows else None
