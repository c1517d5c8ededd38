"""The messages that someone missed, in all the channels of a scope."""

from collections.abc import Sequence
from typing import NamedTuple

from memory.scope import Scope
from memory.search import scoped
from storage import clock
from storage.database import Sql
from storage.messages.matching import Criteria
from storage.messages.message import Message

MOST_MESSAGES = 10_000
USUAL_ABSENCE = 7 * clock.DAY
LONGEST_ABSENCE = 30 * clock.DAY


class Missed(NamedTuple):
    since: int
    messages: Sequence[Message]
    """Oldest first."""
    is_cut: bool = False
    """Whether there were more than `MOST_MESSAGES`, of which these are the latest."""


def between(sql: Sql, scope: Scope, since: int, until: int = clock.FOREVER) -> Missed:
    page = scoped.page(sql, scope, Criteria(start=since, end=until), MOST_MESSAGES, newest=True)
    return Missed(page.messages[0].time if page.more else since, page.messages, page.more)


def since_speaking(sql: Sql, scope: Scope, person_id: str) -> Missed:
    """In each channel, what came after their last message there.

    It looks back a week, or further for someone who has been silent everywhere for longer.
    """
    now = clock.now()
    theirs = Criteria(start=now - LONGEST_ABSENCE, authors=[person_id])
    latest = scoped.page(sql, scope, theirs, 1, newest=True).messages
    missed = between(sql, scope, min([now - USUAL_ABSENCE, *(it.time for it in latest)]))
    spoke = {it.conversation: it.time for it in missed.messages if it.author_id == person_id}
    # The bot's reply to a question is stored a microsecond after it, and is no news to its asker.
    news = [it for it in missed.messages if it.time > spoke.get(it.conversation, 0) + 1]
    return missed._replace(messages=news)
