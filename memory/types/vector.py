from memory.context import Context
from memory.prompts.view import View
from memory.transcript import total_cost
from memory.types.base import MemoryType, Size


async def gather(view: View) -> Context:
    recent = await view.exchanges(1, view.tokens // 3)
    recalled = await view.recalled(view.tokens - total_cost(recent), recent)
    return Context(recent=recent, recalled=recalled)


TYPE = MemoryType(
    "vector",
    "the last exchange, and the older messages most relevant to this question",
    gather,
    Size("tokens", 2000),
    langchain_names=("VectorStoreRetrieverMemory", "ConversationVectorStoreTokenBufferMemory"),
)
