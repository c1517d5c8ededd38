"""Each person's time zone."""

from contextlib import suppress
from datetime import UTC, tzinfo
from functools import cache
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from tzlocal import get_localzone

from adapters.platform import Platform
from bot.runtime.services import Services
from bot.settings import Settings, find_zone
from storage import preferences


async def zone_of(services: Services, platform: Platform, person_id: str) -> tzinfo:
    """Their own choice, else their profile's, else the operator's."""
    chosen = await services.database.read(preferences.time_zone, f"{platform.name}:{person_id}")
    name = chosen or await platform.time_zone(person_id)
    return (find_zone(name) if name else None) or default_zone(services.settings)


def default_zone(settings: Settings) -> tzinfo:
    return ZoneInfo(settings.timezone) if settings.timezone else _host_zone()


@cache
def _host_zone() -> tzinfo:
    # A container may name no zone at all.
    with suppress(ZoneInfoNotFoundError, ValueError):
        return get_localzone()
    return UTC
