"""Each person's time zone."""

from contextlib import suppress
from datetime import UTC, tzinfo
from functools import cache
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from tzlocal import get_localzone

from adapters.platform import Platform
from bot.limits import access
from bot.runtime.services import Services
from bot.settings import Settings
from storage import preferences


async def zone_of(services: Services, platform: Platform, person_id: str) -> tzinfo:
    chosen = await services.database.read(
        preferences.time_zone, access.person_key(platform.name, person_id)
    )
    return await zone_given(chosen, services.settings, platform, person_id)


async def zone_given(
    chosen: str | None, settings: Settings, platform: Platform, person_id: str
) -> tzinfo:
    """Their own choice, else their profile's, else the operator's."""
    if name := chosen or await platform.time_zone(person_id):
        # A platform may know a zone that is newer than this machine's list.
        with suppress(ZoneInfoNotFoundError, ValueError):
            return ZoneInfo(name)
    return default_zone(settings)


def default_zone(settings: Settings) -> tzinfo:
    return ZoneInfo(settings.timezone) if settings.timezone else _host_zone()


@cache
def _host_zone() -> tzinfo:
    # A container may name no zone at all.
    with suppress(ZoneInfoNotFoundError, ValueError):
        return get_localzone()
    return UTC
