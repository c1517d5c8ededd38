from memory.context import Context, Derived, Quote
from memory.policy import Policy
from memory.recent import newest_that_fit
from memory.summaries.reading import latest_summary, summary_cost
from memory.transcript import total_cost
from memory.types.base import MemoryType, Size
from memory.view import View
from storage.database import Sql

RECENT_SHARE = 0.25
SUMMARY_SHARE = 0.06


async def gather(view: View) -> Context:
    recent, summary = await view.database.read(_lately, view)
    recalled = await view.recalled(view.tokens - total_cost(recent) - summary_cost(summary), recent)
    return Context(recent=recent, recalled=recalled, summary=summary)


def _lately(sql: Sql, view: View) -> tuple[list[Quote], list[Derived]]:
    conversation, tokens = view.conversation, int(view.tokens * RECENT_SHARE)
    recent = newest_that_fit(sql, conversation, view.question, tokens, longest=tokens * 2 // 3)
    if conversation.size <= len(recent) + 1:
        return recent, []
    return recent, latest_summary(sql, conversation, int(view.tokens * SUMMARY_SHARE))


def upkeep(size: int) -> Policy:
    """Only the recent past is summarized, so a question costs little however much came before."""
    wait = max(size // 2, 1000)
    return Policy("summary", wait, keep_tokens=wait // 4, reach_tokens=2 * wait, summary_tokens=400)


TYPE = MemoryType(
    "auto",
    "recent turns, a short summary, and older messages recalled for this question",
    gather,
    Size("tokens", 3000),
    upkeep=upkeep,
)
