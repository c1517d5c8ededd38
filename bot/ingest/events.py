"""What the bot does with each thing that a platform tells it."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from functools import partial, wraps
from typing import Any, Concatenate, ParamSpec

from adapters.commands import Invocation
from adapters.platform import Platform
from adapters.posts import Place, Post
from bot.answering.responder import Responder
from bot.commands.dispatch import dispatch
from bot.ingest import changes, channels, everywhere
from bot.ingest.conversion import address_of, new_message_of
from bot.ingest.listening import Listening
from bot.ingest.message_files import erase_file
from bot.limits import access
from bot.runtime.services import Services
from bot.runtime.tasks import Tasks, logging_failure
from storage import clock, conversations, memberships, servers
from storage.database import StorageError
from storage.messages import appending

logger = logging.getLogger(__name__)

ERASURE_RETRY_SECONDS = 5
OVERTAKING_TIME = clock.MINUTE

P = ParamSpec("P")


def _event(
    handle: Callable[Concatenate["Events", P], Awaitable[None]],
) -> Callable[Concatenate["Events", P], Coroutine[Any, Any, None]]:
    """A handler whose failure is logged, and which a shutdown can wait for."""

    @wraps(handle)
    async def handler(events: "Events", /, *args: P.args, **kwargs: P.kwargs) -> None:
        if events.under_way.closed:
            return
        with events.under_way.joined():
            await logging_failure(handle(events, *args, **kwargs))

    return handler


class Events:
    """A `Listener`."""

    def __init__(
        self,
        services: Services,
        responder: Responder,
        on_connected: Callable[[Platform], Awaitable[None]] | None = None,
    ) -> None:
        self._services = services
        self._responder = responder
        self._on_connected = on_connected
        self.listening = Listening(services)
        self._spaces_noted: set[str] = set()
        self._seen_external: set[str] = set()
        self.under_way = Tasks()

    @_event
    async def on_connected(self, platform: Platform) -> None:
        if self._on_connected:
            await logging_failure(_retry(partial(self._on_connected, platform)))
        for space in await self._services.database.read(memberships.spaces_of, platform.me.id):
            await logging_failure(self._follow_missed_removal(platform, space))

    async def _follow_missed_removal(self, platform: Platform, space: str) -> None:
        if await platform.was_removed_from(space):
            logger.info("The bot was removed from %s while it was away. Erasing its data.", space)
            await self._leave(space)

    def _note_membership(self, platform: Platform, place: Place) -> None:
        """Record that the bot is in this server: once, and without holding up the event."""
        space = conversations.space_of(place.conversation)
        if not place.direct and space not in self._spaces_noted:
            self._spaces_noted.add(space)
            note = partial(self._services.database.write, memberships.note, space, platform.me.id)
            self.under_way.start(partial(_retry, note))

    def _notice_external(self, platform: Platform, place: Place) -> None:
        """Without the event, a Slack app learns only from a message that outsiders are here."""
        if not place.external:
            self._seen_external.discard(place.conversation)
        elif place.conversation not in self._seen_external:
            self._seen_external.add(place.conversation)
            if access.serves_place(self._services.settings, place):
                tell = partial(channels.tell_if_listening, self._services, platform, place)
                self.under_way.start(tell)

    @_event
    async def on_post(self, platform: Platform, post: Post) -> None:
        self._note_membership(platform, post.place)
        self._notice_external(platform, post.place)
        settings = self._services.settings
        if post.addressed and access.may_use(settings, platform, post.place, post.author):
            await self.listening.wait_for_writes(post.place.conversation)
            await self._responder.respond(platform, post)
        elif access.serves_place(settings, post.place):
            await self.listening.hear(platform, post)

    @_event
    async def on_command(self, platform: Platform, invocation: Invocation) -> None:
        self._note_membership(platform, invocation.place)
        await self.listening.wait_for_writes(invocation.place.conversation)
        await dispatch(self._services, platform, invocation)

    @_event
    async def on_edit(self, post: Post) -> None:
        await self.listening.wait_for_writes(post.place.conversation)
        await _retry(lambda: self._store_early_edit(post))
        await _retry(lambda: changes.apply_edit(self._services, post))

    async def _store_early_edit(self, edit: Post) -> None:
        """A quick edit can overtake its message. Stored first, it is the version that stays."""
        services, new = self._services, new_message_of(edit)
        if not edit.edited or new.time < clock.now() - OVERTAKING_TIME:
            return
        if edit.addressed and access.is_allowed(services.settings, edit.place, edit.author):
            await services.database.write(appending.append_history, address_of(edit.place), [new])
        elif access.serves_place(services.settings, edit.place):
            overheard = [new._replace(addressed=False)]
            await services.database.write(appending.overhear, address_of(edit.place), overheard)

    @_event
    async def on_delete(self, conversation: str, message_ids: Sequence[str]) -> None:
        await _retry(lambda: changes.erase_messages(self._services, conversation, message_ids))

    @_event
    async def on_file_delete(self, space: str, file_id: str) -> None:
        await _retry(lambda: erase_file(self._services, space, file_id))

    @_event
    async def on_channel_change(self, platform: Platform, place: Place) -> None:
        await _retry(lambda: channels.follow(self._services, platform, place))

    @_event
    async def on_thread_delete(self, conversation: str, thread: str) -> None:
        await self.listening.wait_for_writes(conversation)
        await _retry(lambda: changes.erase_thread(self._services, conversation, thread))

    @_event
    async def on_channel_delete(self, conversation: str) -> None:
        await _retry(lambda: changes.erase_channel(self._services, conversation))

    @_event
    async def on_channel_move(self, conversation: str, new_conversation: str) -> None:
        write = self._services.database.write
        await _retry(lambda: write(conversations.move, conversation, new_conversation))

    @_event
    async def on_removed(self, space: str) -> None:
        await self._leave(space)

    async def _leave(self, space: str) -> None:
        write = self._services.database.write
        await _retry(lambda: write(everywhere.turn_off, space))
        await _retry(lambda: write(servers.forget, space))
        await _retry(lambda: self._services.forgetting.erase_space(space))
        self._spaces_noted.discard(space)


async def _retry(write: Callable[[], Awaitable[object]]) -> None:
    """A platform tells of a deletion once, so it has to outlast a locked or full database."""
    while True:
        try:
            await write()
            return
        except StorageError as error:
            logger.error("A change to memory is waiting. %s", error)
            await asyncio.sleep(ERASURE_RETRY_SECONDS)
