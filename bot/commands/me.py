from adapters.commands import CommandSpec, Option
from bot.commands.command import Command, CommandCall, Refusal
from bot.commands.remember import OPTED_OUT, new_note
from bot.output.wording import literal
from storage.messages import appending, profiles
from storage.messages.erasing import Selection

LONGEST_NOTE = 500


async def run(call: CommandCall) -> str:
    services, space = call.services, call.conversation.space
    text, address = call.arguments.get("text", ""), profiles.address_in(space)
    if len(text) > LONGEST_NOTE:
        raise Refusal(f"That note is over {LONGEST_NOTE} characters. Shorten it.")
    earlier = await services.database.read(profiles.note_of, space, call.author.id)
    if not text and earlier and call.invocation.is_private:
        return f"Your note: {literal(earlier.text, LONGEST_NOTE)}"
    if not text:
        return "Write `/memory me TEXT` to set a note about yourself, or `/memory me off`."
    if earlier:
        await services.forgetting.erase(address, Selection(ids=[earlier.id]))
    if text.lower() == "off":
        return "Your note is erased." if earlier else "You have no note here."
    if not await services.database.write(appending.append_one, address, new_note(call, text)):
        raise Refusal(OPTED_OUT)
    where = "anywhere on this server" if call.conversation.in_server else "here"
    return (
        f"Noted. It goes with your own questions {where}, so my answers may show it to "
        "whoever reads them. `/memory me off` erases it."
    )


COMMAND = Command(
    CommandSpec(
        "memory me",
        "Set a short note about yourself that goes with your own questions",
        (Option("text", "The note, or off"),),
    ),
    run,
)
