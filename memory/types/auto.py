from memory.context import Context
from memory.transcript import total_cost
from memory.types.base import MemoryType, Size
from memory.view import View

RECENT_SHARE = 0.25


async def gather(view: View) -> Context:
    for_recent = int(view.tokens * RECENT_SHARE)
    recent = await view.newest(for_recent, longest=for_recent * 2 // 3)
    recalled = await view.recalled(view.tokens - total_cost(recent), recent)
    return Context(recent=recent, recalled=recalled)


TYPE = MemoryType(
    "auto",
    "recent turns, a short summary, and older messages recalled for this question",
    gather,
    Size("tokens", 3000),
)
