from uuid import uuid4

from adapters.commands import CommandSpec, Option
from bot.commands.command import Command, CommandCall, Refusal
from storage import clock
from storage.messages import appending
from storage.messages.appending import NewMessage

LONGEST_NOTE = 2_000


async def run(call: CommandCall) -> str:
    text, author = call.arguments["text"], call.author
    if len(text) > LONGEST_NOTE:
        raise Refusal(f"That note is over {LONGEST_NOTE:,} characters. Split it into shorter ones.")
    note = NewMessage(f"note-{uuid4().hex}", clock.now(), author.id, author.name, "note", text)
    if not await call.services.database.write(appending.append_one, call.address, note):
        raise Refusal("You have opted out, so I store nothing of yours. Use `/memory optin` first.")
    return "Noted. It goes with every answer here. `/memory forget WORDS` removes it."


COMMAND = Command(
    CommandSpec(
        "memory remember",
        "Add a note that goes with every answer here",
        (Option("text", "The note", required=True),),
    ),
    run,
)
