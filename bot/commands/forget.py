from adapters.commands import Answer, CommandSpec, Option
from adapters.links import linked_message_id
from bot.commands.command import CONFIRM, Command, CommandCall, Refusal
from bot.output.wording import counted, listed, quoted
from storage.messages.dependents import Preview
from storage.messages.erasing import Receipt, Selection
from storage.messages.message import Message

MOST_WORDS = 50


async def run(call: CommandCall) -> Answer | str:
    what = call.arguments["what"]
    everything = what.lower() == "all"
    selection = Selection() if everything else await _select(call, what)
    if call.confirmed:
        return receipt(await call.services.forgetting.erase(call.address, selection))
    going = await call.services.forgetting.preview(call.conversation, selection)
    if not going.latest:
        return "I hold nothing here." if everything else "I hold nothing here that you said."
    later = " No backfill or import will bring this channel's past back." * everything
    return call.ask_to_confirm(await described(call, going) + later)


async def _select(call: CommandCall, what: str) -> Selection:
    forgetting, conversation = call.services.forgetting, call.conversation
    if what.lower() == "me":
        return Selection(author_id=call.author.id)
    author_id = await call.author_limit()
    if message_id := linked_message_id(what, conversation.id):
        written_by = await forgetting.author_of(conversation, message_id)
        if not written_by:
            raise Refusal("I do not hold that message here. Check the link and the channel.")
        if author_id not in (None, written_by):
            raise Refusal("Only its author or an admin can erase that message.")
        ids = [message_id]
    else:
        words = what.strip("\"'“”‘’").split()
        if not 0 < len(words) <= MOST_WORDS:
            raise Refusal(f"Give me 1 to {MOST_WORDS} words that the messages contain.")
        ids = await forgetting.containing(call.scope, words, author_id)
        if not ids:
            whose = "message of yours" if author_id else "message"
            raise Refusal(f"No {whose} here has all of those words. Try `/memory search`.")
    return Selection(ids=ids)


async def described(call: CommandCall, going: Preview, which: str = "") -> str:
    """It counts all that will go, and quotes only what the person may see."""
    what = _counts(Receipt(going.messages, going.replies), which)
    if going.replies_elsewhere:
        what += f" ({going.replies_elsewhere:,} in other channels)"
    shown = [message for message in going.latest if _may_see(call, message)]
    listing = quoted(
        call.scope, ((message, message.content) for message in shown), await call.zone()
    )
    among = ", among them" * (len(shown) < going.messages + going.replies)
    sample = f"{among}:\n{listing}\n\n" if shown else ". "
    return f"This would erase {what}{sample}Summaries and facts made from that go too."


def _may_see(call: CommandCall, message: Message) -> bool:
    is_own = message.author_id == call.author.id and message.conversation == call.conversation.key
    return is_own or call.scope.allows(message)


def receipt(erased: Receipt) -> str:
    if not any(erased):
        return "There was nothing to erase."
    return f"Erased {_counts(erased)} from my memory. The chat itself is unchanged."


def _counts(erased: Receipt, which: str = "") -> str:
    """`which` follows the word "messages", as in "3 messages older than 30 days"."""
    counts = (
        (erased.messages, f"message{which}", f"messages{which}"),
        (erased.replies, "reply of mine", "replies of mine"),
        (erased.summaries, "summary", "summaries"),
        (erased.facts, "fact", "facts"),
    )
    return listed([counted(*count) for count in counts if count[0]])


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
