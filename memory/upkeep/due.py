"""Works out from the database alone which stretches of the log are due."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import takewhile
from math import inf

from memory.context import Quote
from memory.policy import Policy
from memory.transcript import Budget, fitted
from storage.conversations import Conversation
from storage.database import Sql
from storage.derived import segments
from storage.derived.segments import Layer, Stretch
from storage.messages import log
from storage.messages.message import END, START, Position, StoredMessage

MOST_TO_COUNT = 100


@dataclass(slots=True)
class Headroom:
    """How much can be added to a conversation with nothing due, before anything could be."""

    policy: Policy
    seen: Conversation
    covered_until: Position
    budget: Budget
    messages: float

    @classmethod
    def of(cls, sql: Sql, conversation: Conversation, policy: Policy) -> "Headroom | None":
        (tail,) = segments.gaps(sql, Layer(conversation.key, policy.layer), 1)
        budget, enough = Budget(policy.wait_tokens), _enough(conversation, policy)
        headroom = cls(policy, conversation, tail.after, budget, enough)
        return headroom if headroom._takes(segments.messages_in(sql, conversation, tail)) else None

    def lasts(self, sql: Sql, conversation: Conversation, policy: Policy | None) -> bool:
        """Counts what was added since the last call, which is far cheaper than a plan."""
        seen, self.seen = self.seen, conversation
        return (
            (policy, conversation.epoch) == (self.policy, seen.epoch)
            and conversation.last_seq - seen.last_seq <= MOST_TO_COUNT
            and self._takes(log.added_after(sql, conversation, seen.last_seq, MOST_TO_COUNT))
        )

    def _takes(self, added: Iterable[StoredMessage]) -> bool:
        for message in added:
            self.messages -= 1
            is_late = message.position <= self.covered_until
            if is_late or self.messages <= 0 or not self.budget.take(_whole(message)):
                return False
        return True


def horizon(sql: Sql, conversation: Conversation) -> Position:
    """Nothing is spent on what was said after someone last talked to the bot."""
    if conversation.last_asked is None:
        return START
    # The reply comes later than that, and the platform's clock may run ahead of ours.
    latest = log.preceding(sql, conversation, END, 1, exchanges_only=True)
    return max([conversation.last_asked, *(message.time for message in latest)]) + 1, 0


def due_stretches(
    sql: Sql, conversation: Conversation, policy: Policy, until: Position, limit: int
) -> Iterator[Stretch]:
    """Newest first, from the last `limit` gaps."""
    floor = _floor(sql, conversation, policy, until)
    for gap in segments.gaps(sql, Layer(conversation.key, policy.layer), limit, floor):
        stretch = Stretch(max(gap.after, floor), gap.until)
        if gap.until == END:
            if end := _due_until(sql, conversation, policy, stretch._replace(until=until)):
                yield stretch._replace(until=end)
        # Between two leaves even an empty gap is closed, so that they can be rolled up.
        elif gap.after > floor or any(segments.messages_in(sql, conversation, stretch)):
            yield stretch


def _floor(sql: Sql, conversation: Conversation, policy: Policy, until: Position) -> Position:
    if policy.reach_tokens is None:
        return START
    budget = Budget(policy.reach_tokens)
    for message in log.walk_back(sql, conversation, until):
        if not budget.take(fitted(message, policy.reach_tokens // 2)):
            return message.position
    return START


def _due_until(
    sql: Sql, conversation: Conversation, policy: Policy, tail: Stretch
) -> Position | None:
    """The newest message of the tail that should be covered now."""
    waiting: list[StoredMessage] = []
    budget = Budget(policy.wait_tokens)
    overflow = None
    for message in segments.messages_in(sql, conversation, tail):
        if message.kind == "note":
            continue
        if not budget.take(_whole(message)):
            overflow = message
            break
        waiting.append(message)
    due = waiting[_kept(waiting, policy) :]
    if overflow:
        return (due[0] if due else overflow).position
    return due[0].position if due and len(due) >= _enough(conversation, policy) else None


def _enough(conversation: Conversation, policy: Policy) -> float:
    """How many messages make a batch, however short they are."""
    share = int(conversation.size * policy.wait_share)
    return min(share, policy.wait_messages) if policy.wait_share else inf


def _kept(newest_first: list[StoredMessage], policy: Policy) -> int:
    if policy.keep_tokens is None:
        return 0
    budget = Budget(policy.keep_tokens)
    fitting = len(list(takewhile(lambda message: budget.take(_whole(message)), newest_first)))
    questions = (n for n, m in enumerate(newest_first, 1) if m.addressed and m.kind != "bot")
    return max(fitting, next(questions, 0))


def _whole(message: StoredMessage) -> Quote:
    return Quote(message, message.content)
