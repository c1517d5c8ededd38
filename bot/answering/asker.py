"""Who is asking, as far as that shapes an answer."""

from datetime import tzinfo
from typing import NamedTuple

from adapters.platform import Platform
from adapters.posts import Author
from bot.limits import access
from bot.runtime.services import Services
from bot.zones import zone_given
from storage import preferences
from storage.database import Sql
from storage.messages import profiles
from storage.messages.message import StoredMessage


class Asker(NamedTuple):
    person: str | None
    """Whom the tokens count against. None for the operator."""
    zone: tzinfo
    about: StoredMessage | None = None
    """Their `/memory me` note."""


async def load_asker(services: Services, platform: Platform, author: Author, space: str) -> Asker:
    def chosen(sql: Sql) -> tuple[str | None, StoredMessage | None]:
        zone = preferences.time_zone(sql, access.person_key(platform.name, author.id))
        return zone, profiles.note_of(sql, space, author.id)

    chosen_zone, about = await services.database.quick_read(chosen)
    zone = await zone_given(chosen_zone, services.settings, platform, author.id)
    return Asker(access.limited_person(platform, author), zone, about)
