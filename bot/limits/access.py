"""Who may use the bot, where, and how fast."""

from adapters.platform import Platform
from adapters.posts import Author, Place
from bot.settings import Settings
from storage.usage import Rate

# Commands are mostly cheap, and setting a channel up takes several.
COMMANDS_PER_ANSWER = 3


def is_local(platform: Platform) -> bool:
    """Whoever is at the terminal is the operator, and has the database file anyway."""
    return platform.name == "terminal"


def serves_place(settings: Settings, place: Place) -> bool:
    parent = place.parent and place.parent.rpartition(":")[2]
    return serves_conversation(settings, place.conversation, place.thread, parent)


def serves_conversation(settings: Settings, conversation: str, *other_ids: str | None) -> bool:
    """A thread is also allowed by `other_ids`: its own ID, or its parent channel's."""
    _, server, channel = conversation.split(":")
    channels = {channel, *other_ids}
    return (not settings.allowed_servers or server in settings.allowed_servers) and (
        not settings.allowed_channels or not settings.allowed_channels.isdisjoint(channels)
    )


def may_use(settings: Settings, platform: Platform, place: Place, author: Author) -> bool:
    return is_local(platform) or is_allowed(settings, place, author)


def is_allowed(settings: Settings, place: Place, author: Author) -> bool:
    named = author.id in settings.allowed_users or author.id in settings.admins
    # A DM is in no listed channel, so under such a list only people named outright can use one.
    if not (serves_place(settings, place) or (place.direct and named)):
        return False
    anyone = not (settings.allowed_users or settings.allowed_roles)
    return anyone or named or not settings.allowed_roles.isdisjoint(author.roles)


def person_key(platform_name: str, person_id: str) -> str:
    """One person across all of a platform's servers."""
    return f"{platform_name}:{person_id}"


def limited_person(platform: Platform, author: Author) -> str | None:
    """Whom limits count against. The operator has none."""
    return None if is_local(platform) else person_key(platform.name, author.id)


def rate_of(settings: Settings, platform: Platform, author: Author) -> Rate:
    person = limited_person(platform, author)
    return Rate(person, settings.messages_per_minute) if person else Rate("", 0)


def command_rate_of(settings: Settings, platform: Platform, author: Author) -> Rate:
    person, answers = rate_of(settings, platform, author)
    return Rate(f"commands of {person}", COMMANDS_PER_ANSWER * answers)


def too_fast(settings: Settings) -> str:
    return (
        f"You have reached the limit of {settings.messages_per_minute} answers a minute. "
        "Ask again in a minute."
    )
