from memory.context import Context
from memory.facts.context import facts_and_turns, upkeep
from memory.prompts.view import View
from memory.types.base import MemoryType, Size


async def gather(view: View) -> Context:
    return await view.database.read(facts_and_turns, view, exchanges=2, hops=2)


TYPE = MemoryType(
    "graph",
    "the last 2 exchanges, and facts up to two hops from the things just named",
    gather,
    Size("tokens", 2000),
    langchain_names=("ConversationKGMemory",),
    upkeep=upkeep,
)
