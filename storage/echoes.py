"""Finds the bot's replies that repeat erased messages, at first hand or through other replies."""

from bisect import bisect_left, bisect_right, insort
from collections.abc import Callable, Collection, Sequence
from functools import cache
from operator import attrgetter
from typing import NamedTuple

from storage import clock, replies
from storage.conversations import Conversation
from storage.database import Sql
from storage.log import Message
from storage.replies import Reply, Tie
from storage.spans import merged, within

WordsOf = Callable[[str], set[str]]
"""The words by which a reply can be seen to repeat a text."""

# A reply has its question's time, so one that waited its turn may have held later messages.
_LONGEST_WAIT = clock.DAY

_time = attrgetter("time")


class _Echo(NamedTuple):
    time: int
    words: set[str]
    spans: Sequence[Sequence[int]]
    ties: set[Tie]


def trace(
    sql: Sql,
    conversation: Conversation,
    messages: Sequence[Message],
    words_of: WordsOf,
    *,
    questions: Collection[str] = (),
    condemned: Collection[str] = (),
    except_words: Collection[str] = (),
) -> list[str]:
    """The replies to erase with `messages`: those that held one and share a word with it.

    Answers to `questions`, and the `condemned`, go whatever they say. A reply that took words from
    one that goes inherits its sources, so it is found too: now, or when one of those is erased.
    """
    if not messages:
        return []
    ordered = sorted(messages, key=_time)
    times = [message.time for message in ordered]
    erased = {message.id for message in messages}

    @cache
    def words_at(position: int) -> set[str]:
        return words_of(ordered[position].content).difference(except_words)

    found: list[str] = []
    echoes: list[_Echo] = []
    heirs: list[tuple[str, _Echo]] = []
    for reply in replies.since(sql, conversation, times[0] - _LONGEST_WAIT):
        goes = reply.question_id in questions or reply.id in condemned
        held = _held(reply, echoes)
        if reply.id in erased or not (goes or held or within(reply.spans, times)):
            continue
        said = words_of(reply.text)
        sources = [echo for echo in held if not said.isdisjoint(echo.words)]
        spans = merged([*reply.spans, *(span for echo in sources for span in echo.spans)])
        heir = _Echo(reply.time, said, spans, {tie for echo in sources for tie in echo.ties})
        runs = within(spans, times)
        if goes or any(not said.isdisjoint(words_at(at)) for run in runs for at in run):
            found.append(reply.id)
            # An imported reply has no record, and counts as having held all before it anyway.
            if reply.recorded:
                heir.ties.update(replies.ties_to_unstored(sql, conversation, reply.id))
                insort(echoes, heir, key=_time)
        elif sources and reply.recorded:
            heirs.append((reply.id, heir))
    for reply_id, heir in heirs:
        replies.add_sources(sql, conversation, reply_id, heir.spans, heir.ties)
    return found


def _held(reply: Reply, echoes: Sequence[_Echo]) -> list[_Echo]:
    return [
        echo
        for first, last in (reply.spans if reply.recorded and echoes else ())
        for echo in echoes[
            bisect_left(echoes, first, key=_time) : bisect_right(echoes, last, key=_time)
        ]
    ]
