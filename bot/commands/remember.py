from uuid import uuid4

from adapters.commands import CommandSpec, Option
from bot.commands.command import Command, CommandCall, Refusal
from bot.limits import notes
from storage import clock
from storage.messages.appending import NewMessage

LONGEST_NOTE = 2_000
OPTED_OUT = "You have opted out, so I store nothing of yours. Use `/memory optin` first."


def new_note(call: CommandCall, text: str) -> NewMessage:
    author = call.author
    return NewMessage(f"note-{uuid4().hex}", clock.now(), author.id, author.name, "note", text)


async def run(call: CommandCall) -> str:
    text = call.arguments["text"]
    if len(text) > LONGEST_NOTE:
        raise Refusal(f"That note is over {LONGEST_NOTE:,} characters. Split it into shorter ones.")
    note, is_admin = new_note(call, text), await call.is_admin()
    match await call.services.database.write(notes.add, call.address, note, is_admin):
        case "opted out":
            raise Refusal(OPTED_OUT)
        case "over share":
            raise Refusal(
                "That would take more than your share of this channel's notes. Shorten it, or "
                "remove one of yours with `/memory forget WORDS`."
            )
        case "full":
            raise Refusal(
                "This channel's notes have no room for that, as they go with every answer. "
                "`/memory show` lists them, and `/memory forget WORDS` removes one."
            )
    return "Noted. It goes with every answer here. `/memory forget WORDS` removes it."


COMMAND = Command(
    CommandSpec(
        "memory remember",
        "Add a note that goes with every answer here",
        (Option("text", "The note", required=True),),
    ),
    run,
)
