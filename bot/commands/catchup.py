import re
from dataclasses import replace
from datetime import UTC, datetime

from adapters.commands import CommandSpec, Option
from bot.commands.command import Command, CommandCall, Refusal
from bot.commands.missed import missed_here
from bot.commands.since import parse_since
from bot.digests.daily import next_due
from bot.digests.writing import Digester
from bot.limits import access, scopes
from bot.output.wording import moment
from memory.catchup import missed
from memory.catchup.missed import Missed
from storage import clock, digests

HOW_TO_SHARE = (
    "To cover other channels, a server admin can turn sharing on with `/memory share on`, or set "
    "up every public channel with `/memory everywhere on`."
)
_TIME_OF_DAY = re.compile(r"([01]?[0-9]|2[0-3]):([0-5][0-9])")


async def run(call: CommandCall) -> str:
    text = call.arguments.get("since", "")
    first, _, rest = " ".join(text.lower().split()).partition(" ")
    if first == "daily":
        return await _set_daily(call, rest)
    services, scope, zone = call.services, call.scope, await call.zone()
    since = None
    if period := rest if first == "all" else text:
        since = clock.from_datetime(parse_since(period, datetime.now(UTC), zone))
    await call.count_as_answer()

    is_direct = call.invocation.place.direct
    wants_all = first == "all" or is_direct
    digester = Digester(services, call.platform, call.author, scope, zone)
    if wants_all and scope.others:
        # In a DM, their own chat with the bot is no news.
        channels = replace(scope, reads_history=scope.reads_history and not is_direct)
        return await _all(call, replace(digester, scope=channels, names_channels=True), since)
    answer = await _here(call, digester, since)
    if wants_all and scope.incomplete:
        return f"{answer}\n\n{scopes.INCOMPLETE}"
    if wants_all and not (scope.home.server_shares or access.is_local(call.platform)):
        return f"{answer}\n\n{HOW_TO_SHARE}"
    return answer


async def _all(call: CommandCall, digester: Digester, since: int | None) -> str:
    read = call.services.database.read
    if since is None:
        found = await read(missed.since_speaking, digester.scope, call.author.id)
    else:
        found = await read(missed.between, digester.scope, since)
    return await _answer(call, digester, found)


async def _here(call: CommandCall, digester: Digester, since: int | None) -> str:
    call.require_history()
    return await _answer(call, digester, await missed_here(call, since))


async def _answer(call: CommandCall, digester: Digester, found: Missed) -> str:
    if not (messages := found.messages):
        further = 2 * ((clock.now() - found.since) // clock.DAY) or 2
        where, words = ("in your channels", "all ") if digester.names_channels else ("here", "")
        return (
            f"Nothing new {where} since {moment(found.since, digester.zone)}. "
            f"To look further back, try `/catchup {words}{further}d`."
        )

    async def progress(done: int, total: int) -> None:
        if done < total:
            await call.invocation.progress(f"Summing up: {done} of {total} parts done…")

    digest = await digester.write(messages, progress)
    return f"{digester.title(found)}\n{digest or 'Nothing but small talk.'}"


async def _set_daily(call: CommandCall, choice: str) -> str:
    write, person = call.services.database.write, access.limited_person(call.platform, call.author)
    if person is None:
        raise Refusal("A daily digest comes by direct message. Ask for it on Discord or Slack.")
    if choice == "off":
        had_one = await write(digests.unsubscribe, person)
        return "Your daily digest is off." if had_one else "You had no daily digest."
    if not (given := _TIME_OF_DAY.fullmatch(choice)):
        raise Refusal("Use `/catchup daily 09:00`, in 24-hour time, or `/catchup daily off`.")
    if not (call.conversation.server_shares or call.scope.others):
        raise Refusal(f"A daily digest needs sharing between channels. {HOW_TO_SHARE}")
    time, zone = f"{given[1]:0>2}:{given[2]}", await call.zone()
    due = next_due(time, zone, clock.now())
    await write(digests.subscribe, person, call.conversation.key, time, due)
    return (
        f"Each day at {time} ({zone}) I will send you a digest of your channels by direct message, "
        "unless they were quiet. `/memory timezone` changes the zone, and `/catchup daily off` "
        "stops it."
    )


COMMAND = Command(
    CommandSpec(
        "catchup",
        "Tell you what happened here since you last spoke",
        (
            Option(
                "since",
                "Or since 3h, monday or 2026-03-31. Also: all, all 3d, daily 09:00, daily off",
            ),
        ),
    ),
    run,
)
