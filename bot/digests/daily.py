"""Sends each daily digest when it is due, from whichever process gets to it first."""

import asyncio
import logging
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, time, timedelta, tzinfo

from adapters.platform import Platform, PlatformError
from bot.digests.writing import Digester
from bot.ingest.conversion import place_of, storable
from bot.ingest.history import GAP_JOB
from bot.limits import access
from bot.limits.scopes import scope_in_dm
from bot.runtime.services import Services
from bot.runtime.tasks import logging_failure
from bot.zones import zone_of
from memory.catchup import missed
from storage import clock, conversations, digests, leases
from storage.conversations import Conversation
from storage.digests import Subscription

AT_ONCE = 3
# Taking a digest puts it off by this much, so one that is never finished is tried again.
RETRY = 30 * clock.MINUTE
LONGEST_PERIOD = 7 * clock.DAY
# After a start, what was said while the bot was away is read in first.
LONGEST_WAIT_FOR_HISTORY = 10 * clock.MINUTE
HOW_TO_STOP = "This is your daily digest. `/catchup daily off` stops it."

logger = logging.getLogger(__name__)


def next_due(time_of_day: str, zone: tzinfo, after: int) -> int:
    today = clock.to_datetime(after).astimezone(zone).date()
    days = (today + timedelta(days=ahead) for ahead in range(3))
    moments = (datetime.combine(day, time.fromisoformat(time_of_day), zone) for day in days)
    return next(due for due in map(clock.from_datetime, moments) if due > after)


async def follow_zone(services: Services, platform: Platform, person_id: str) -> None:
    """Move a person's next digest, after they have changed their time zone."""
    if found := await services.database.read(
        digests.find, access.person_key(platform.name, person_id)
    ):
        due = next_due(found.time, await zone_of(services, platform, person_id), clock.now())
        await services.database.write(digests.advance, found, due, found.covered_until)


class DailyDigests:
    def __init__(self, services: Services, platforms: Sequence[Platform]) -> None:
        self._services = services
        self._platforms = platforms
        self._turns = asyncio.Semaphore(AT_ONCE)
        self._patient_until = clock.now() + LONGEST_WAIT_FOR_HISTORY

    async def send_due(self) -> None:
        """To be called every few seconds."""
        due = await self._services.database.read(digests.due_by, clock.now())
        if not due or await self._awaits_history():
            return
        await asyncio.gather(
            *(
                logging_failure(self._send(platform, subscription))
                for subscription in due
                for platform in self._platforms
                if not access.is_local(platform) and platform.serves(subscription.conversation_id)
            )
        )

    async def _awaits_history(self) -> bool:
        gaps = await self._services.database.read(leases.unfinished, GAP_JOB, clock.FOREVER)
        return bool(gaps) and clock.now() < self._patient_until

    async def _send(self, platform: Platform, due: Subscription) -> None:
        write, person_id = self._services.database.write, due.person.partition(":")[2]
        async with self._turns:
            now = clock.now()
            start = _start_of(due, now)
            if not (taken := await write(digests.advance, due, now + RETRY, start)):
                return
            zone = await zone_of(self._services, platform, person_id)
            text = await self._write(platform, person_id, taken, zone, now)
            # A crash around the send must neither repeat it nor skip its period. So the day is
            # marked before the send, and the period after it.
            tomorrow = next_due(taken.time, zone, clock.now())
            if not (taken := await write(digests.advance, taken, tomorrow, start)):
                return
            try:
                if text:
                    await platform.send_direct(person_id, text)
            except PlatformError as error:
                logger.warning("A daily digest was not sent; the next will cover it. %s", error)
            else:
                await write(digests.advance, taken, tomorrow, now)

    async def _write(
        self, platform: Platform, person_id: str, taken: Subscription, zone: tzinfo, until: int
    ) -> str:
        """Empty on a quiet day, and for someone who has left or may no longer use the bot."""
        services = self._services
        home = await services.database.read(conversations.get, taken.conversation)
        place = place_of(home, direct=_is_dm(home))
        person = await platform.look_up_person(place, person_id)
        if person is None or not access.is_allowed(services.settings, place, person):
            return ""
        person = replace(person, name=storable(person.name))
        # A channel that is being erased is in no scope, and no later digest would cover its day.
        await services.forgetting.wait_for()
        scope = await scope_in_dm(services, platform, person, home)
        found = await services.database.read(missed.between, scope, _start_of(taken, until), until)
        if all(it.author_id == person_id or it.kind == "bot" for it in found.messages):
            return ""
        digester = Digester(
            services, platform, person, scope, zone, names_channels=True, charges_channel=False
        )
        text = await digester.write(found.messages)
        return text and f"{digester.title(found)}\n{text}\n\n{HOW_TO_STOP}"


def _start_of(subscription: Subscription, now: int) -> int:
    return max(subscription.covered_until or now - clock.DAY, now - LONGEST_PERIOD)


def _is_dm(conversation: Conversation) -> bool:
    platform, server, channel = conversation.id.split(":")
    return server == "@me" or (platform == "slack" and channel.startswith("D"))
