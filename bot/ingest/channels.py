"""Keeps each stored channel's name, topic and visibility current, and acts on their changes."""

import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from adapters.platform import Platform, PlatformError
from adapters.posts import Place
from bot.ingest import everywhere
from bot.ingest.conversion import address_of, place_of
from bot.limits import access
from bot.runtime.services import Services
from bot.runtime.tasks import logging_failure
from storage import conversations, listening, servers
from storage.conversations import Conversation
from storage.database import Sql

logger = logging.getLogger(__name__)

NOW_EXTERNAL = (
    "This channel is shared with another organisation. I store every message in it, theirs too, "
    "to answer from later. `/memory optout` keeps yours out, and an admin can stop me with "
    "`/memory listen off`."
)
NOW_PRIVATE = (
    "This channel is now private, so I have stopped listening, and store only what is said to me. "
    "What I heard stays, for those who may read it. An admin can go on with `/memory listen on`, "
    "or erase it with `/memory forget all`."
)


async def follow(
    services: Services, platform: Platform, place: Place, *, joinable: bool = True
) -> None:
    """`place` is a channel as the platform has just described it."""
    database = services.database
    conversation = await database.write(conversations.describe, address_of(place), is_current=True)
    if not access.serves_place(services.settings, place):
        return
    if conversation and place.visibility == "private":
        # The bot has often been shut out by the same change.
        with suppress(PlatformError):
            await _tell_once(
                services, platform, conversation, NOW_PRIVATE, listening.set_told_stopped
            )
    if place.external:
        await tell_if_listening(services, platform, place)
    elif conversation and place.visibility:
        await database.write(listening.set_told_external, conversation.key, False)
    if (
        joinable
        and place.visibility == "public"
        and not (conversation and conversation.listening_since)
    ):
        await database.write(everywhere.include, address_of(place))


async def tell_if_listening(services: Services, platform: Platform, place: Place) -> None:
    """Tell a channel, once, that another organisation's messages are being stored."""
    conversation = await services.database.read(conversations.find, place.conversation)
    if conversation and conversation.listening_since:
        await _tell_once(
            services, platform, conversation, NOW_EXTERNAL, listening.set_told_external
        )


async def _tell_once(
    services: Services,
    platform: Platform,
    conversation: Conversation,
    text: str,
    set_told: Callable[[Sql, int, bool], bool],
) -> None:
    """If announcing fails, the hourly refresh of the channel tries again."""
    write = services.database.write
    if await write(set_told, conversation.key, True):
        try:
            await platform.announce(place_of(conversation), text)
        except BaseException:
            await write(set_told, conversation.key, False)
            raise


async def refresh(services: Services, platform: Platform) -> None:
    """Follow the changes that no event reported, in each server that has a stored channel."""
    for space, conversation_id in await services.database.read(conversations.one_of_each_server):
        if platform.serves(conversation_id):
            await logging_failure(_refresh_server(services, platform, space))


async def _refresh_server(services: Services, platform: Platform, space: str) -> None:
    public: Sequence[Place] = ()
    try:
        public = await platform.public_channels(space)
    except PlatformError as error:
        logger.debug("The channels of %s could not be listed. %s", space, error)
        # If every request is failing, each channel would look private, and listening would stop.
        if await services.database.read(servers.everywhere_days, space) is not None:
            return
    for place in public:
        await logging_failure(follow(services, platform, place))
    listed = {place.conversation for place in public}
    for each in await services.database.read(conversations.in_space, space):
        is_in_use = each.size or each.listening_since
        if is_in_use and each.id not in listed and each.visibility != "direct":
            await logging_failure(_refresh_unlisted(services, platform, each))


async def _refresh_unlisted(
    services: Services, platform: Platform, conversation: Conversation
) -> None:
    try:
        place = await platform.look_up_place(place_of(conversation))
    except PlatformError as error:
        logger.debug("%s could not be looked up. %s", conversation.id, error)
        # A channel that the bot was in, and now may not even see, has most likely turned private.
        read = services.database.read
        if not error.may_pass and await read(conversations.was_used_live, conversation.key):
            hidden = replace(place_of(conversation), visibility="private")
            await services.database.write(conversations.describe, address_of(hidden))
        return
    await follow(services, platform, place, joinable=False)
