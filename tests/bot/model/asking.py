from bot.model.chat import Usage
from bot.model.events import Text
from memory.model import Turn

TURNS = (Turn("system", "Be brief."), Turn("user", "Hi"))
SCHEMA = {"type": "object", "properties": {}, "additionalProperties": False}


async def ask(model, turns=TURNS, *, max_tokens=100, usage=None, schema=None):
    stream = model.stream(turns, max_tokens, usage or Usage(), schema)
    return "".join([event.text async for event in stream if isinstance(event, Text)])
