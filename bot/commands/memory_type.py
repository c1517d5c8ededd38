from adapters.commands import CommandSpec, Option
from bot.commands.command import Call, Command, Refusal
from bot.commands.preview import preview
from bot.wording import counted, literal
from memory.context import Context
from memory.tokens import count_tokens
from memory.transcript import total_cost
from memory.types import TYPES, choose, find_type
from memory.types.base import Choice
from memory.upkeep import Owed
from storage import clock, conversations

NAMES = tuple(kind.name for kind in TYPES)


async def run(call: Call) -> str:
    if "name" not in call.arguments:
        return await _compare(call)
    kind = find_type(call.arguments["name"])
    if kind is None:
        raise Refusal(f"There is no such memory type. Choose one of: {', '.join(NAMES)}.")
    size = int(call.arguments["size"]) if "size" in call.arguments else None
    if size and not kind.size:
        raise Refusal(f"`{kind.name}` takes no size. Write `/memory-type {kind.name}`.")
    choice, services = choose(kind, size), call.services
    told = f"`{choice}`: {_described(choice)}. Nothing that was stored is lost."
    await call.announce(f"{literal(call.author.name)} set this channel's memory to {told}")
    conversation = await services.database.write(
        conversations.choose_type, call.conversation.key, kind.name, size
    )
    owed = await services.upkeep.owed(conversation, choice)
    services.upkeep.wake(conversation)
    if not owed.calls:
        return f"Memory is now {told}"
    return (
        f"Memory is now {told}\nCatching up on {counted(owed.messages, 'message')} takes about "
        f"{_cost(owed)}, newest first, within the daily cap and only while I am used here."
    )


def _described(choice: Choice) -> str:
    description = choice.type.description
    if "SIZE" in description or not choice.type.size:
        return description.replace("SIZE", f"{choice.size:,}")
    return f"{description}, in {choice.size:,} {choice.type.size.unit}"


def _cost(owed: Owed) -> str:
    return f"{counted(owed.calls, 'model call')} and {counted(owed.tokens, 'token')}"


async def _compare(call: Call) -> str:
    services, conversation = call.services, call.conversation
    current = services.memory.choice(conversation)
    lines = [
        f"Memory here is `{current}`: {_described(current)}.",
        f"With {counted(conversation.size, 'message')} stored, each type would now send:",
    ]
    for kind in TYPES:
        choice = current if kind is current.type else choose(kind)
        context = await preview(call, choice, as_if_asked=True)
        owed = await services.upkeep.owed(conversation, choice)
        upkeep = f"owes {_cost(owed)} of upkeep" if owed.calls else "no upkeep owed"
        lines.append(f"- `{choice}`: {_extent(context)}; {upkeep}")
    lines.append("\nAn admin can switch with `/memory-type NAME [SIZE]`.")
    return "\n".join(lines)


def _extent(context: Context) -> str:
    derived = sum(count_tokens(item.text) for item in (*context.summary, *context.facts))
    tokens = counted(total_cost(context.quotes()) + derived, "token")
    spans = context.spans()
    return f"{tokens}, back to {clock.day_of(min(spans)[0])}" if spans else tokens


COMMAND = Command(
    CommandSpec(
        "memory-type",
        "Compare the memory types, or choose this channel's",
        (
            Option("name", "The memory type", choices=NAMES),
            Option("size", "Its budget in tokens, or for window in exchanges", "number"),
        ),
    ),
    run,
    needs_admin=lambda arguments: "name" in arguments,
    who="anyone; admin to choose",
)
