from memory.context import Context
from memory.prompts.view import View
from memory.types.base import MemoryType, Size


async def gather(view: View) -> Context:
    return Context(recent=await view.exchanges(view.size, view.room))


TYPE = MemoryType(
    "window",
    "the last SIZE exchanges",
    gather,
    Size("exchanges", 5),
    langchain_names=("ConversationBufferWindowMemory",),
)
