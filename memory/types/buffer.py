from memory.context import Context
from memory.prompts.view import View
from memory.types.base import MemoryType


async def gather(view: View) -> Context:
    return Context(recent=await view.newest(view.room, longest=view.room * 3 // 4))


TYPE = MemoryType(
    "buffer",
    "everything, word for word; the oldest drops out only at the model's context limit",
    gather,
    langchain_names=("ConversationBufferMemory", "ConversationStringBufferMemory"),
)
