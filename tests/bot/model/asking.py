from bot.model.chat import Usage
from bot.model.events import Retraction, Text
from memory.model import Tool, Turn

TURNS = (Turn("system", "Be brief."), Turn("user", "Hi"))
SCHEMA = {"type": "object", "properties": {}, "additionalProperties": False}
QUERY = {"type": "object", "properties": {"query": {"type": "string"}}, "required": ["query"]}
TOOLS = (Tool("search", "Search the chat's history.", QUERY),)


async def ask(model, turns=TURNS, *, max_tokens=100, usage=None, schema=None, **options):
    """The text that is left at the end."""
    text = ""
    async for event in model.stream(turns, max_tokens, usage or Usage(), schema, **options):
        assert isinstance(event, Text | Retraction)
        text = text + event.text if isinstance(event, Text) else ""
    return text


async def search(model, turns=TURNS, **options):
    """The turn in which the model calls tools."""
    *_, last = [e async for e in model.stream(turns, 100, Usage(), tools=TOOLS, **options)]
    return last.turn


def answered(turn, turns=TURNS):
    results = (Turn("tool", "Bo: under the flowerpot", call_id=call.id) for call in turn.calls)
    return [*turns, turn, *results]
