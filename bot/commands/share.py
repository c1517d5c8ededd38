from adapters.commands import CommandSpec
from bot.commands.command import STATE, Command, CommandCall
from storage import servers


async def run(call: CommandCall) -> str:
    state, home = call.state("memory share"), call.conversation
    await call.require_server_admin()
    await call.services.database.write(servers.set_sharing, home.space, state == "on")
    if state == "off":
        return "Sharing is off: each answer draws on its own channel alone. Nothing was erased."
    return (
        "Sharing is on: an answer may draw on any channel that everyone who sees it may read. "
        "`/memory set share off` keeps one channel out, and `/memory everywhere on` has me "
        "listen in all public channels."
    )


COMMAND = Command(
    CommandSpec(
        "memory share",
        "Let answers draw on other channels that all of their readers may read",
        (STATE,),
    ),
    run,
    who="server admin",
)
