from memory.context import Context
from memory.types.base import MemoryType
from memory.view import View


async def gather(view: View) -> Context:
    return Context(recent=await view.newest(view.room, longest=view.room * 3 // 4))


TYPE = MemoryType(
    "buffer",
    "everything, word for word; the oldest drops out only at the model's context limit",
    gather,
    langchain_names=("ConversationBufferMemory", "ConversationStringBufferMemory"),
)
