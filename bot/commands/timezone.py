from datetime import datetime

from adapters.commands import CommandSpec, Option
from bot.commands.command import Command, CommandCall, Refusal
from bot.digests.daily import follow_zone
from bot.limits import access
from bot.settings import find_zone
from storage import preferences


async def run(call: CommandCall) -> str:
    if name := call.arguments.get("zone"):
        chosen = find_zone(name)
        if chosen is None and name.lower() not in ("default", "off"):
            raise Refusal(
                "I do not know that time zone. Give its name or its main city, such as "
                "`Europe/Lisbon` or `Los Angeles`."
            )
        person = access.person_key(call.platform.name, call.author.id)
        await call.services.database.write(
            preferences.set_time_zone, person, chosen.key if chosen else None
        )
        await follow_zone(call.services, call.platform, call.author.id)
    zone = await call.zone()
    return f"Your time zone is `{zone}`, where it is now {datetime.now(zone):%H:%M on %A}."


COMMAND = Command(
    CommandSpec(
        "memory timezone",
        "Set the time zone that your dates and times follow",
        (Option("zone", "A name such as Europe/Lisbon, or default"),),
    ),
    run,
)
