from bot.model.chat import Usage
from memory.model import Turn

TURNS = (Turn("system", "Be brief."), Turn("user", "Hi"))
SCHEMA = {"type": "object", "properties": {}, "additionalProperties": False}


async def ask(model, turns=TURNS, *, max_tokens=100, usage=None, schema=None):
    stream = model.stream(turns, max_tokens, usage or Usage(), schema)
    return "".join([text async for text in stream])
