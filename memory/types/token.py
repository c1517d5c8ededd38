from memory.context import Context
from memory.prompts.view import View
from memory.types.base import MemoryType, Size


async def gather(view: View) -> Context:
    return Context(recent=await view.newest(view.tokens))


TYPE = MemoryType(
    "token",
    "the newest whole messages that fit",
    gather,
    Size("tokens", 2000),
    langchain_names=("ConversationTokenBufferMemory",),
)
