from memory.context import Context
from memory.policy import Policy
from memory.prompts.view import View
from memory.summaries.context import summary_and_turns
from memory.types.base import MemoryType, Size

# On top of SIZE, which is for the messages.
SUMMARY_TOKENS = 500


async def gather(view: View) -> Context:
    return await view.database.read(summary_and_turns, view, SUMMARY_TOKENS, view.size)


def upkeep(size: int) -> Policy:
    """Summarizing ahead, into the buffer, makes one call last for many exchanges."""
    return Policy("summary", size, keep_tokens=size // 2, summary_tokens=SUMMARY_TOKENS)


def largest_size(window: int) -> int:
    """The other half of the window is for the instructions, notes, question and answer."""
    return max(window // 2 - SUMMARY_TOKENS, window // 8)


TYPE = MemoryType(
    "summary-buffer",
    "the newest messages that fit, and a summary of all before them",
    gather,
    Size("tokens", 2000),
    langchain_names=("ConversationSummaryBufferMemory",),
    upkeep=upkeep,
    largest_size=largest_size,
)
