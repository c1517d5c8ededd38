from memory.context import Context
from memory.policy import Policy
from memory.prompts.view import View
from memory.summaries.context import LAG_TOKENS, summary_and_turns
from memory.types.base import MemoryType, Size


async def gather(view: View) -> Context:
    return await view.database.read(summary_and_turns, view, view.size, buffer_tokens=0)


def upkeep(size: int) -> Policy:
    return Policy(
        "summary",
        LAG_TOKENS * 3 // 4,
        wait_share=1 / 3,
        wait_messages=32,
        keep_tokens=0,
        summary_tokens=size,
    )


TYPE = MemoryType(
    "summary",
    "a running summary, and only the turns that it does not cover yet",
    gather,
    Size("tokens", 500),
    langchain_names=("ConversationSummaryMemory",),
    upkeep=upkeep,
)
