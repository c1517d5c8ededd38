from datetime import tzinfo

from adapters.commands import CommandSpec, Option
from bot.commands.command import Command, CommandCall, Refusal
from bot.commands.preview import preview
from bot.output.wording import counted, literal
from memory.context import Context
from memory.tokens import count_tokens
from memory.transcript import total_cost
from memory.types import TYPES, choose, find_type
from memory.types.base import Choice
from memory.upkeep import Owed
from storage import clock, conversations
from storage.conversations import Conversation

NAMES = tuple(kind.name for kind in TYPES)
FEW_TOKENS = 50


async def run(call: CommandCall) -> str:
    if "name" not in call.arguments:
        return await _compare(call)
    kind = find_type(call.arguments["name"])
    if kind is None:
        raise Refusal(f"There is no such memory type. Choose one of: {', '.join(NAMES)}.")
    size = int(call.arguments["size"]) if "size" in call.arguments else None
    if size and not kind.size:
        raise Refusal(f"`{kind.name}` takes no size. Write `/memory-type {kind.name}`.")
    choice, services = choose(kind, size), call.services
    await call.announce(
        f"{literal(call.author.name)} set this channel's memory to `{choice}`: "
        f"{_described(choice)}."
    )
    conversation = await services.database.write(
        conversations.choose_type, call.conversation.key, kind.name, size
    )
    await services.upkeep.try_again(conversation)
    owed = await _owed(call, conversation, choice)
    services.upkeep.wake(conversation)
    lines = [f"Memory is now `{choice}`: {_described(choice)}. Nothing that was stored is lost."]
    if size:
        lines.append(await _size_warning(call, choice))
    if owed.calls:
        lines.append(
            f"I have {counted(owed.messages, 'stored message')} to read for it, newest first. "
            f"That takes about {_cost(owed)}, within the daily cap, once someone has talked to me."
        )
    return "\n".join(filter(None, lines))


def _described(choice: Choice) -> str:
    description, size = choice.type.description, choice.type.size
    if size is None:
        return description
    amount = counted(choice.size, size.unit.removesuffix("s"))
    if "SIZE" in description:
        return description.replace(f"SIZE {size.unit}", amount)
    return f"{description}, in {amount}"


async def _size_warning(call: CommandCall, choice: Choice) -> str:
    size = choice.type.size
    if size is None or size.unit != "tokens":
        return ""
    if choice.size < FEW_TOKENS:
        return (
            "SIZE counts tokens, not messages, so that holds a line or two at most. "
            f"`/memory-type {choice.type.name}` gives the usual {size.default:,}."
        )
    window = (await call.services.model_for(call.conversation)).context_tokens
    if choice.size > window:
        return f"The model takes only {window:,} tokens in all, so it will be given less."
    return ""


async def _owed(call: CommandCall, conversation: Conversation, choice: Choice) -> Owed:
    if choice.type.largest_size:
        choice = choice.within((await call.services.model_for(conversation)).context_tokens)
    return await call.services.upkeep.owed(conversation, choice)


def _cost(owed: Owed) -> str:
    return f"{counted(owed.calls, 'model call')} and {counted(owed.tokens, 'token')}"


async def _compare(call: CommandCall) -> str:
    services, conversation = call.services, call.conversation
    current, zone = services.memory.choice(conversation), await call.zone()
    lines = [
        f"Memory here is `{current}`: {_described(current)}.",
        f"With {counted(conversation.size, 'message')} stored, each type would now send:",
    ]
    for kind in TYPES:
        choice = current if kind is current.type else choose(kind)
        context = await preview(call, choice, as_if_asked=True)
        owed = await _owed(call, conversation, choice)
        upkeep = f"upkeep owed: {_cost(owed)}" if owed.calls else "no upkeep owed"
        lines.append(f"- `{choice}`: {_extent(context, zone)}; {upkeep}")
    lines.append("\nAn admin can switch with `/memory-type NAME [SIZE]`.")
    return "\n".join(lines)


def _extent(context: Context, zone: tzinfo) -> str:
    derived = sum(count_tokens(item.text) for item in (*context.summary, *context.facts))
    tokens = counted(total_cost(context.quotes()) + derived, "token")
    spans = context.spans()
    return f"{tokens}, back to {clock.day_of(min(spans)[0], zone)}" if spans else tokens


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
