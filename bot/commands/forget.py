from collections.abc import Sequence

from adapters.commands import Answer, CommandSpec, Option
from adapters.links import linked_message_id
from bot.commands.command import CONFIRM, Command, CommandCall, Refusal
from bot.output.wording import counted, listed, quoted
from storage.messages.erasing import Receipt, Selection
from storage.messages.message import Message

PREVIEWED = 5
MOST_WORDS = 50
ALSO_ERASED = "Any replies of mine, summaries and facts that drew on this go too."


async def run(call: CommandCall) -> Answer | str:
    what = call.arguments["what"]
    if what.lower() == "all":
        return await _everything(call)
    selection = await _select(call, what)
    if call.confirmed:
        return receipt(await call.services.forgetting.erase(call.address, selection))
    messages = await call.services.forgetting.selected(call.conversation, selection)
    if not messages:
        return "I hold nothing here that you said."
    return call.ask_to_confirm(_preview(call, len(messages), messages))


async def _everything(call: CommandCall) -> Answer | str:
    conversation = call.conversation
    if call.confirmed:
        return receipt(await call.services.forgetting.erase(call.address, Selection()))
    if not conversation.size:
        return "I hold nothing here."
    latest = await call.services.reader.latest(call.scope, PREVIEWED)
    later = "No backfill or import will bring this channel's past back."
    return call.ask_to_confirm(f"{_preview(call, conversation.size, latest)} {later}")


async def _select(call: CommandCall, what: str) -> Selection:
    """A member reaches only their own messages."""
    forgetting, conversation = call.services.forgetting, call.conversation
    if what.lower() == "me":
        return Selection(author_id=call.author.id)
    author_id = None if await call.is_admin() else call.author.id
    if message_id := linked_message_id(what, conversation.id):
        found = await forgetting.linked(conversation, message_id)
        if not found:
            raise Refusal("I do not hold that message here. Check the link and the channel.")
        if author_id not in (None, found[0].author_id):
            raise Refusal("Only its author or an admin can erase that message.")
    else:
        words = what.strip("\"'“”‘’").split()
        if not 0 < len(words) <= MOST_WORDS:
            raise Refusal(f"Give me 1 to {MOST_WORDS} words that the messages contain.")
        found = await forgetting.containing(conversation, words, author_id)
        if not found:
            whose = "message of yours" if author_id else "message"
            raise Refusal(f"No {whose} here has all of those words. Try `/memory search`.")
    return Selection(ids=[message.id for message in found], author_id=author_id)


def _preview(call: CommandCall, count: int, messages: Sequence[Message]) -> str:
    latest = sorted(messages, key=lambda message: message.position)[-PREVIEWED:]
    listing = quoted(call.scope, ((message, message.content) for message in latest))
    sample = f", the latest {PREVIEWED} being" if count > PREVIEWED else ""
    return f"This would erase {counted(count, 'message')}{sample}:\n{listing}\n\n{ALSO_ERASED}"


def receipt(erased: Receipt) -> str:
    counts = (
        (erased.messages, "message", "messages"),
        (erased.replies, "reply of mine", "replies of mine"),
        (erased.summaries, "summary", "summaries"),
        (erased.facts, "fact", "facts"),
    )
    if not (parts := [counted(*count) for count in counts if count[0]]):
        return "There was nothing to erase."
    return f"Erased {listed(parts)} from my memory. The chat itself is unchanged."


COMMAND = Command(
    CommandSpec(
        "memory forget",
        "Erase your messages, one message, those with certain words, or everything",
        (Option("what", "me, all, a message link, or words", required=True), CONFIRM),
    ),
    run,
    access="data subject",
    needs_admin=lambda arguments: arguments["what"].lower() == "all",
    who="anyone, for their own; admin for others' and `all`",
)
