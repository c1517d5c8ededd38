"""Parses, authorizes and runs a command, and makes sure that the person gets an answer."""

import logging

from adapters.commands import Answer, Invocation
from adapters.platform import Audience, Platform, PlatformError
from bot.commands import COMMANDS
from bot.commands.command import CommandCall, Refusal
from bot.commands.parsing import parse
from bot.ingest.conversion import address_of, storable
from bot.limits import access
from bot.limits.embeddings import charged_to
from bot.limits.meter import Payer
from bot.limits.scopes import scope_for
from bot.output.wording import UNEXPECTED
from bot.runtime.services import Services
from storage import clock, conversations, usage
from storage.database import StorageError
from storage.messages import questions

logger = logging.getLogger(__name__)


async def dispatch(services: Services, platform: Platform, invocation: Invocation) -> None:
    try:
        if not await _is_first_delivery(services, platform, invocation):
            return
        services.counts["commands"] += 1
        answer = await _run(services, platform, invocation)
    except Refusal as refusal:
        answer = str(refusal)
    except (PlatformError, StorageError) as error:
        logger.warning("A command failed. %s", error)
        answer = str(error)
    except Exception:
        logger.exception("A command failed.")
        answer = UNEXPECTED
    await invocation.answer(Answer(answer) if isinstance(answer, str) else answer)


async def _is_first_delivery(
    services: Services, platform: Platform, invocation: Invocation
) -> bool:
    if invocation.message_id is None:
        return True
    address, bot = address_of(invocation.place), (platform.me.id, platform.me.name)
    return await services.database.write(
        questions.admit_unstored, address, invocation.message_id, bot
    )


async def _run(services: Services, platform: Platform, invocation: Invocation) -> Answer | str:
    command, arguments = parse(storable(invocation.line), COMMANDS)
    place = invocation.place
    allowed = access.may_use(services.settings, platform, place, invocation.author)
    if not allowed and (command.access != "data subject" or command.needs_admin(arguments)):
        raise Refusal("This bot is not set up for you to use here. Ask whoever runs it.")
    rate = access.command_rate_of(services.settings, platform, invocation.author)
    if await services.database.write(usage.pace, rate, clock.now()) != "allowed":
        raise Refusal(f"That is over {rate.per_minute} commands a minute. Try again in a minute.")
    conversation = await services.database.write(conversations.enter, address_of(place))
    if conversation.erasing:
        await services.forgetting.wait_for(conversation)
        conversation = await services.database.read(conversations.get, conversation.key)
    audience = Audience(place, invocation.author, invocation.is_private)
    scope = await scope_for(services, platform, audience, conversation)
    call = CommandCall(services, platform, invocation, scope, arguments)
    if command.needs_admin(arguments) and not await call.is_admin():
        raise Refusal("Only an admin can do that. Ask someone who manages this channel.")
    person = access.limited_person(platform, invocation.author)
    with charged_to(Payer(conversation.key, "replies", person)):
        return await command.run(call)
