"""`chat` and `ask`."""

import getpass
import sys
from collections.abc import Sequence

from adapters.terminal.platform import TerminalPlatform
from adapters.terminal.text import printable
from bot.answering.answerer import Answerer
from bot.answering.responder import Responder
from bot.cli.inputs import checked_id, stored_conversation, texts
from bot.commands import SPECS
from bot.commands.command import Refusal
from bot.ingest.conversion import LONGEST_MESSAGE, TOO_LONG, storable
from bot.ingest.events import Events
from bot.runtime.maintenance import maintained
from bot.runtime.services import open_services
from bot.settings import Settings
from storage import clock, people
from storage.messages import questions
from storage.messages.appending import NewMessage


async def chat(settings: Settings, channel: str, user: str | None) -> None:
    terminal = TerminalPlatform(checked_id(channel), _name(user), SPECS)
    async with open_services(settings) as services, maintained(services) as tasks:
        # The model's libraries load while the person types.
        tasks.start(services.warm_up)
        await terminal.run(Events(services, Responder(services)))
        if not sys.stdin.isatty():
            await services.upkeep.drain()


async def ask(
    settings: Settings, channel: str, user: str | None, question: Sequence[str] | None
) -> None:
    async with open_services(settings) as services:
        database, name = services.database, _name(user)
        conversation = await stored_conversation(database, channel)
        await services.forgetting.expire(conversation)
        asker_id = await database.read(people.id_named, conversation.space, name) or name
        async for text in texts(question):
            if len(text) > LONGEST_MESSAGE:
                raise Refusal(TOO_LONG)
            new = NewMessage("", clock.now(), asker_id, name, "person", text, addressed=True)
            asked = questions.Question(conversation.key, new, stored=False)
            await Answerer(services, asked, _print).answer()
            _print("\n")


def _name(user: str | None) -> str:
    try:
        return storable((user or "").strip() or getpass.getuser())
    except (KeyError, OSError):  # A container's user may have no name.
        return "you"


def _print(text: str) -> None:
    print(printable(text), end="", flush=True)
