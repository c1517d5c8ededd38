from memory.context import Context
from memory.facts.context import facts_and_turns, upkeep
from memory.prompts.view import View
from memory.types.base import MemoryType, Size


async def gather(view: View) -> Context:
    return await view.database.read(facts_and_turns, view, exchanges=3, hops=1)


TYPE = MemoryType(
    "entity",
    "the last 3 exchanges, and what is known of the people and things just named",
    gather,
    Size("tokens", 2000),
    langchain_names=("ConversationEntityMemory",),
    upkeep=upkeep,
)
