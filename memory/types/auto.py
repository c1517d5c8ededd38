from memory.context import Context
from memory.policy import Policy
from memory.summaries.reading import latest_summary, summary_cost
from memory.transcript import total_cost
from memory.types.base import MemoryType, Size
from memory.view import View

RECENT_SHARE = 0.25
SUMMARY_SHARE = 0.06


async def gather(view: View) -> Context:
    for_recent = int(view.tokens * RECENT_SHARE)
    recent = await view.newest(for_recent, longest=for_recent * 2 // 3)
    summary = []
    if view.conversation.size > len(recent) + 1:
        for_summary = int(view.tokens * SUMMARY_SHARE)
        summary = await view.database.read(latest_summary, view.conversation, for_summary)
    recalled = await view.recalled(view.tokens - total_cost(recent) - summary_cost(summary), recent)
    return Context(recent=recent, recalled=recalled, summary=summary)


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
