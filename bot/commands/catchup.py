import heapq
import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from operator import attrgetter

from adapters.commands import CommandSpec, Option
from bot.commands.command import Command, CommandCall, Refusal
from bot.commands.since import parse_since
from bot.digests.daily import next_due
from bot.digests.writing import Digester
from bot.ingest.conversion import new_message_of
from bot.limits import access, scopes
from bot.output.wording import counted, moment
from memory import missed
from memory.missed import MOST_MESSAGES, Missed
from storage import clock, digests, usage
from storage.messages import appending
from storage.messages.appending import NewMessage
from storage.messages.message import Message

LONGEST_PERIOD = 366 * clock.DAY
# How far back to look for the asker's last message, a step at a time.
LOOK_BACK = (clock.DAY, 7 * clock.DAY, 30 * clock.DAY)
LOOKED_OVER = 50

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
    rate = access.rate_of(services.settings, call.platform, call.author)
    if await services.database.write(usage.pace, rate, clock.now()) != "allowed":
        raise Refusal(access.too_fast(services.settings))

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
    hears_all = call.conversation.listening_since or call.invocation.place.direct
    found = await (_from_log if hears_all else _from_platform)(call, since)
    if len(found.messages) == MOST_MESSAGES:
        found = Missed(found.messages[0].time, found.messages, is_cut=True)
    return await _answer(call, digester, found)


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
    while len(left := await _still_welcome(call, messages)) < len(messages):
        digest = await digester.write(messages := left, progress)
    return f"{digester.title(found)}\n{digest or 'Nothing but small talk.'}"


async def _still_welcome(call: CommandCall, messages: Sequence[Message]) -> list[Message]:
    """`catch_up` follows erasures in the log, which borrowed messages were never in."""
    borrowed = [NewMessage.of(message) for message in messages if not message.key]
    welcome = {message.id for message in await _borrow(call, borrowed)}
    return [message for message in messages if message.key or message.id in welcome]


async def _set_daily(call: CommandCall, choice: str) -> str:
    write, person = call.services.database.write, access.person_key(call.platform, call.author)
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


async def _from_log(call: CommandCall, since: int | None) -> Missed:
    """What the log lacks from before listening began is read from the platform."""
    reader, conversation = call.services.reader, call.conversation
    start = since
    if start is None:
        spoke = await reader.last_spoke(call.scope, call.author.id)
        # The reply to their last question, just after it, is no news.
        start = spoke + 2 if spoke else clock.now() - missed.USUAL_ABSENCE
    earlier: list[NewMessage] = []
    if start < conversation.listening_since and not call.invocation.place.direct:
        history = await _read_history(call, await _heard_until(call, start))
        earlier = [new for new in history if new.time < conversation.listening_since]
        if since is None:
            start = _after_speaking(call, earlier) or start
    stored = await reader.since(call.scope, start, MOST_MESSAGES)
    borrowed = await _borrow(call, [new for new in earlier if new.time >= start])
    by_id = {message.id: message for message in (*borrowed, *stored)}
    return Missed(start, sorted(by_id.values(), key=attrgetter("position"))[-MOST_MESSAGES:])


async def _heard_until(call: CommandCall, start: int) -> int:
    """Where a backfill, an import or earlier listening that reaches back to `start` left off."""

    async def last_overheard(before: int) -> int:
        latest = await call.services.reader.latest(call.scope, LOOKED_OVER, (before, 0))
        return max((m.time for m in latest if not m.addressed and m.kind != "note"), default=0)

    left_off = await last_overheard(start) and await last_overheard(
        call.conversation.listening_since
    )
    return max(left_off, start, clock.now() - LONGEST_PERIOD)


async def _from_platform(call: CommandCall, since: int | None) -> Missed:
    now = clock.now()
    if since is not None:
        since = max(since, now - LONGEST_PERIOD)
        new_messages = await _read_history(call, since)
    else:
        for reach in LOOK_BACK:
            new_messages = await _read_history(call, now - reach)
            if (since := _after_speaking(call, new_messages)) or len(new_messages) == MOST_MESSAGES:
                break
        since = since or now - missed.USUAL_ABSENCE
    return Missed(since, await _borrow(call, [new for new in new_messages if new.time >= since]))


def _after_speaking(call: CommandCall, new_messages: list[NewMessage]) -> int | None:
    return max((d.time + 2 for d in new_messages if d.author_id == call.author.id), default=None)


async def _borrow(call: CommandCall, new_messages: list[NewMessage]) -> list[Message]:
    """For this answer alone."""
    return await call.services.database.read(appending.borrow, call.conversation, new_messages)


async def _read_history(call: CommandCall, since: int) -> list[NewMessage]:
    """The latest `MOST_MESSAGES`, oldest first, in whichever order the platform pages."""
    latest: list[tuple[int, str, NewMessage]] = []
    async for page in call.platform.history(call.invocation.place, clock.to_datetime(since)):
        for post in page.posts:
            if post.author.kind != "bot" and post.id != call.invocation.message_id:
                new = new_message_of(post)
                keep = heapq.heappush if len(latest) < MOST_MESSAGES else heapq.heappushpop
                keep(latest, (new.time, new.id, new))
        await call.invocation.progress(f"Reading history: {counted(len(latest), 'message')}…")
    return list({new.id: new for _, _, new in sorted(latest)}.values())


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
