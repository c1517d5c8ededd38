"""`chat` and `ask`."""

import getpass
import sys
from collections.abc import Sequence
from zoneinfo import ZoneInfo

from adapters.terminal.piped import PipedScreen
from adapters.terminal.platform import TerminalPlatform, TerminalReply
from bot.answering.answerer import Answerer
from bot.answering.asker import Asker
from bot.answering.responder import Responder
from bot.cli.inputs import ScopeOptions, conversation_id, texts
from bot.commands import SPECS
from bot.commands.command import Refusal
from bot.ingest.conversion import LONGEST_MESSAGE, TOO_LONG, storable
from bot.ingest.events import Events
from bot.limits import access
from bot.runtime.maintenance import maintained
from bot.runtime.services import open_services
from bot.settings import Settings
from bot.zones import default_zone
from storage import clock, people, preferences
from storage.messages import questions
from storage.messages.appending import NewMessage


async def chat(settings: Settings, channel: str, user: str | None) -> None:
    async with open_services(settings) as services, maintained(services) as tasks:
        conversation = await services.database.read(conversation_id, channel)
        terminal = TerminalPlatform(conversation, _name(user), SPECS)
        # The model's libraries load while the person types.
        tasks.start(services.warm_up)
        await terminal.run(Events(services, Responder(services)))
        if not sys.stdin.isatty():
            await services.upkeep.drain()


async def ask(
    settings: Settings, where: ScopeOptions, user: str | None, question: Sequence[str] | None
) -> None:
    async with open_services(settings) as services:
        name, screen = _name(user), PipedScreen(sys.stdin, sys.stdout)
        scope = await where.scope(services)
        space = next((it.space for it in scope.conversations if it.size), scope.home.space)
        known_id = await services.database.read(people.id_named, space, name)
        zone = await services.database.read(
            preferences.time_zone, access.person_key(TerminalPlatform.name, name)
        )
        asker = Asker(None, ZoneInfo(zone) if zone else default_zone(settings))
        async for text in texts(question):
            if len(text) > LONGEST_MESSAGE:
                raise Refusal(TOO_LONG)
            scope, reply = await where.scope(services), TerminalReply(screen)
            new = NewMessage(
                "", clock.now(), known_id or name, name, "person", text, addressed=True
            )
            asked = questions.Question(scope.home.key, new, stored=False)
            await screen.wait_for(_answer(Answerer(services, asked, scope, asker, reply), reply))


async def _answer(answerer: Answerer, reply: TerminalReply) -> None:
    await answerer.answer()
    await reply.finish()


def _name(user: str | None) -> str:
    try:
        return storable((user or "").strip() or getpass.getuser())
    except (KeyError, OSError):  # A container's user may have no name.
        return "you"
