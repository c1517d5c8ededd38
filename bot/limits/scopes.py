"""Decides what an answer may draw on: only channels that all who can see it may read now."""

import logging

from adapters.platform import Audience, Platform, PlatformError
from adapters.posts import Author, Place
from bot.limits import access
from bot.runtime.services import Services
from memory.scope import Scope
from storage import conversations, people, servers
from storage.conversations import Conversation
from storage.database import Sql

logger = logging.getLogger(__name__)

# Whether someone is in a server takes a request, and Discord allows a bot 50 a second in all.
MOST_SERVERS_ASKED = 20
INCOMPLETE = "I could not check who may read the other channels, so I used only this one."


async def scope_for(
    services: Services, platform: Platform, audience: Audience, home: Conversation
) -> Scope:
    """The platform is asked each time, as stored permissions could be out of date."""
    reads_history = False
    try:
        reads_history = await platform.may_read_history(audience.place, audience.asker)
        others = await _readable(services, platform, audience, home, with_home=False)
    except PlatformError as error:
        logger.warning("Could not check who may read what. %s", error)
        return Scope(home, reads_history=reads_history, incomplete=True)
    return Scope(home, {other.key: other for other in others}, reads_history)


async def scope_in_dm(
    services: Services, platform: Platform, person: Author, home: Conversation
) -> Scope:
    """For what was asked for in `home` but is sent by DM, so that even `home` must be shared.

    Raises `PlatformError` if permissions cannot be checked.
    """
    dm = Place(f"discord:@me:{person.id}" if platform.name == "discord" else home.id, direct=True)
    audience = Audience(dm, person, private=True)
    others = {
        it.key: it for it in await _readable(services, platform, audience, home, with_home=True)
    }
    shared_home = others.pop(home.key, None)
    return Scope(shared_home or home, others, reads_history=shared_home is not None)


async def _readable(
    services: Services,
    platform: Platform,
    audience: Audience,
    home: Conversation,
    *,
    with_home: bool,
) -> list[Conversation]:
    if access.is_local(platform) or (home.in_server and not home.server_shares):
        return []
    candidates = [
        source
        for source in await services.database.quick_read(_shared_with, home, audience.asker.id)
        if (with_home or source.key != home.key)
        and access.serves_conversation(services.settings, source.id)
    ]
    if not candidates:
        return []
    readable = await platform.readable(audience, [source.id for source in candidates])
    return [source for source in candidates if source.id in readable]


def _shared_with(sql: Sql, home: Conversation, asker_id: str) -> list[Conversation]:
    spaces = [home.space]
    # A Discord DM draws on each of the person's servers that shares.
    if not home.in_server:
        platform = home.id.partition(":")[0]
        spaces = [space for space in servers.sharing(sql) if space.startswith(f"{platform}:")]
        if len(spaces) > MOST_SERVERS_ASKED:
            spaces = people.known_in(sql, spaces, asker_id)
    sources = conversations.sources_in(sql, spaces) if spaces else []
    return [source for source in sources if source.server_shares]
