from adapters.commands import Answer, CommandSpec, Option
from bot.commands.command import CONFIRM, STATE, Command, CommandCall, Refusal
from bot.commands.listen import MOST_DAYS
from bot.ingest import everywhere
from bot.ingest.conversion import address_of
from bot.limits import access
from bot.output.wording import counted
from storage import listening

DEFAULT_DAYS = 90


async def run(call: CommandCall) -> Answer | str:
    state = call.state("memory everywhere")
    await call.require_server_admin()
    return await (_turn_on(call) if state == "on" else _turn_off(call))


async def _turn_on(call: CommandCall) -> Answer | str:
    services, home = call.services, call.conversation
    days = int(call.arguments.get("days", DEFAULT_DAYS))
    if days > MOST_DAYS:
        raise Refusal(f"DAYS should be {MOST_DAYS:,} or fewer.")
    public = await call.platform.public_channels(home.space)
    allowed = [place for place in public if access.serves_place(services.settings, place)]
    refusing = await services.database.read(listening.turned_off, home.space)
    channels = [address_of(place) for place in allowed if place.conversation not in refusing]
    if not call.confirmed:
        preview = _preview(
            len(channels), days, len(allowed) - len(channels), len(public) - len(allowed)
        )
        return call.ask_to_confirm(preview, final=False)

    report = everywhere.SetupReport(call.author.id, home.key, len(channels))
    job = await services.database.read(everywhere.report_job, home.space)
    if not await services.leases.take(job, str(report)):
        raise Refusal(
            "I am already setting this server up. Wait for that to finish, or stop it with "
            "`/memory everywhere off`."
        )
    async with services.leases.doing(job):
        await services.database.write(everywhere.turn_on, home.space, days, channels, report)
        return await everywhere.watch(services, job, call.invocation.progress)


def _preview(channels: int, days: int, refusing: int, not_allowed: int) -> str:
    lines = [
        "I will:",
        f"- store every message in {counted(channels, 'public channel')}, and in those made later",
        "- join each one and say so there, unless I already listen in it",
        f"- read in their last {counted(days, 'day')}, with no call to the chat model",
        "- let an answer draw on any channel that everyone who sees it may read",
    ]
    if refusing:
        lines.append(f"- leave out {counted(refusing, 'channel')} with `/memory listen off`")
    if not_allowed:
        lines.append(f"- leave out {counted(not_allowed, 'channel')} that I am not set up to use")
    return "\n".join(
        [*lines, "\n`/memory everywhere off` undoes the settings, and erases nothing."]
    )


async def _turn_off(call: CommandCall) -> str:
    stopped = await call.services.database.write(everywhere.turn_off, call.conversation.space)
    return (
        f"I stopped listening in {counted(stopped, 'channel')}, and sharing is off. A channel that "
        "has its own `/memory listen on` keeps it. Nothing was erased."
    )


COMMAND = Command(
    CommandSpec(
        "memory everywhere",
        "Listen in every public channel, read in their past, and answer from all of them",
        (
            STATE,
            Option(
                "days", f"How much of the past to read in; {DEFAULT_DAYS} if left out", "number"
            ),
            Option(CONFIRM.name, "Go ahead without asking again", "flag"),
        ),
    ),
    run,
    who="server admin",
)
