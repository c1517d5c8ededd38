from itertools import takewhile

from memory.context import Context, Derived, Quote
from memory.policy import Policy
from memory.prompts.recent import newest_that_fit
from memory.prompts.view import View
from memory.recall.question import leans_on_recent_talk
from memory.summaries.reading import latest_summary, summary_cost
from memory.transcript import Budget, total_cost
from memory.types.base import MemoryType, Size
from storage import clock
from storage.database import Sql

RECENT_SHARE = 0.25
# For a question with a subject of its own, for which recall finds what bears on it, however new.
SMALL_RECENT_SHARE = 0.06
EXCHANGE_LASTS = clock.HOUR
SUMMARY_SHARE = 0.06


async def gather(view: View) -> Context:
    recent, summary = await view.database.quick_read(_lately, view)
    recalled = await view.recalled(view.tokens - total_cost(recent) - summary_cost(summary), recent)
    return Context(recent=recent, recalled=recalled, summary=summary)


def _lately(sql: Sql, view: View) -> tuple[list[Quote], list[Derived]]:
    conversation, tokens = view.conversation, int(view.tokens * RECENT_SHARE)
    recent = newest_that_fit(sql, view.scope, view.question, tokens, longest=tokens * 2 // 3)
    if conversation.size <= len(recent) + 1:
        return recent, []
    if not (view.question.thread or leans_on_recent_talk(view.question.text)):
        recent = _latest(recent, view)
    return recent, latest_summary(sql, conversation, int(view.tokens * SUMMARY_SHARE), view.zone)


def _latest(recent: list[Quote], view: View) -> list[Quote]:
    """The last few, and all of an exchange with the bot that is still going on."""
    budget = Budget(int(view.tokens * SMALL_RECENT_SHARE))
    start = len(recent) - sum(1 for _ in takewhile(budget.take, reversed(recent)))
    for place, (message, _) in enumerate(recent[:start]):
        if message.addressed and view.question.time - message.time < EXCHANGE_LASTS:
            return recent[place:]
    return recent[start:]


def upkeep(size: int) -> Policy:
    """Only the recent past is summarized, so a question costs little however much came before."""
    wait = max(size // 2, 1000)
    return Policy("summary", wait, keep_tokens=wait // 4, reach_tokens=2 * wait, summary_tokens=400)


TYPE = MemoryType(
    "auto",
    "recent turns, a short summary, and older messages recalled for this question",
    gather,
    Size("tokens", 4000),
    upkeep=upkeep,
)
