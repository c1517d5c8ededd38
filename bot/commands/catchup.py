import heapq
from datetime import UTC, datetime
from operator import attrgetter
from typing import NamedTuple

from adapters.commands import CommandSpec, Option
from bot.answering.citations import Citations
from bot.commands.command import Command, CommandCall, Refusal
from bot.commands.since import parse_since
from bot.ingest.conversion import new_message_of
from bot.limits import access
from bot.limits.meter import MeteredModel, Payer
from bot.output.wording import counted, moment, quoted
from memory.catchup import catch_up
from memory.model import ModelError
from storage import clock, people, usage
from storage.messages import appending
from storage.messages.appending import NewMessage
from storage.messages.message import Message

MOST_MESSAGES = 10_000
LONGEST_PERIOD = 366 * clock.DAY
# How far back to look for the asker's last message, a step at a time.
LOOK_BACK = (clock.DAY, 7 * clock.DAY, 30 * clock.DAY)
IF_NEVER_SPOKE = 7 * clock.DAY
QUOTED_WITHOUT_MODEL = 10
LOOKED_OVER = 50


class Period(NamedTuple):
    since: int
    messages: list[Message]


async def run(call: CommandCall) -> str:
    services, conversation = call.services, call.conversation
    since = None
    if text := call.arguments.get("since"):
        since = clock.from_datetime(parse_since(text, datetime.now(UTC)))
    rate = access.rate_of(services.settings, call.platform, call.author)
    if await services.database.write(usage.pace, rate, clock.now()) != "allowed":
        raise Refusal(access.too_fast(services.settings))
    if not call.scope.reads_history:
        raise Refusal("You may not read this channel's history, so I cannot catch you up on it.")
    hears_all = conversation.listening_since or call.invocation.place.direct
    since, messages = await (_from_log if hears_all else _from_platform)(call, since)
    if not messages:
        further = 2 * ((clock.now() - since) // clock.DAY) or 2
        return (
            f"Nothing new here since {moment(since)}. "
            f"To look further back, try `/catchup {further}d`."
        )
    covered = f"{counted(len(messages), 'message')} since {moment(since)}"
    if len(messages) == MOST_MESSAGES:
        covered = f"The latest {len(messages):,} messages, since {moment(messages[0].time)}"
    digest = await _digest(call, messages)
    while len(left := await _still_welcome(call, messages)) < len(messages):
        digest = await _digest(call, messages := left)
    return f"**{covered}**\n{digest}"


async def _still_welcome(call: CommandCall, messages: list[Message]) -> list[Message]:
    """`catch_up` follows erasures in the log, which borrowed messages were never in."""
    borrowed = [NewMessage.of(message) for message in messages if not message.key]
    welcome = {message.id for message in await _borrow(call, borrowed)}
    return [message for message in messages if message.key or message.id in welcome]


async def _digest(call: CommandCall, messages: list[Message]) -> str:
    services, conversation, author = call.services, call.conversation, call.author
    payer = Payer(conversation.key, "replies", access.person_key(call.platform, author))
    model = MeteredModel(services.meter, await services.model_for(conversation), payer)
    labels = await services.database.read(
        people.labels_for, conversation.space, {author.id: author.name}
    )

    async def progress(done: int, total: int) -> None:
        if done < total:
            await call.invocation.progress(f"Summing up: {done} of {total} parts done…")

    try:
        digest = await catch_up(
            services.database, conversation, messages, labels[author.id], model, progress
        )
    except ModelError as error:
        latest = ((message, message.content) for message in messages[-QUOTED_WITHOUT_MODEL:])
        return f"{error}\n\nThe latest:\n{quoted(call.scope, latest)}"
    citations = Citations(call.scope, digest.citable)
    return citations.feed(digest.text) + citations.flush()


async def _from_log(call: CommandCall, since: int | None) -> Period:
    """What the log lacks from before listening began is read from the platform."""
    reader, conversation = call.services.reader, call.conversation
    start = since
    if start is None:
        spoke = await reader.last_spoke(call.scope, call.author.id)
        # The reply to their last question, just after it, is no new_messages.
        start = spoke + 2 if spoke else clock.now() - IF_NEVER_SPOKE
    earlier: list[NewMessage] = []
    if start < conversation.listening_since and not call.invocation.place.direct:
        history = await _read_history(call, await _heard_until(call, start))
        earlier = [new for new in history if new.time < conversation.listening_since]
        if since is None:
            start = _after_speaking(call, earlier) or start
    stored = await reader.since(call.scope, start, MOST_MESSAGES)
    borrowed = await _borrow(call, [new for new in earlier if new.time >= start])
    by_id = {message.id: message for message in (*borrowed, *stored) if call.scope.allows(message)}
    return Period(start, sorted(by_id.values(), key=attrgetter("position"))[-MOST_MESSAGES:])


async def _heard_until(call: CommandCall, start: int) -> int:
    """Where a backfill, an import or earlier listening that reaches back to `start` left off."""

    async def last_overheard(before: int) -> int:
        latest = await call.services.reader.latest(call.scope, LOOKED_OVER, (before, 0))
        return max((m.time for m in latest if not m.addressed and m.kind != "note"), default=0)

    left_off = await last_overheard(start) and await last_overheard(
        call.conversation.listening_since
    )
    return max(left_off, start, clock.now() - LONGEST_PERIOD)


async def _from_platform(call: CommandCall, since: int | None) -> Period:
    now = clock.now()
    if since is not None:
        since = max(since, now - LONGEST_PERIOD)
        new_messages = await _read_history(call, since)
    else:
        for reach in LOOK_BACK:
            new_messages = await _read_history(call, now - reach)
            if (since := _after_speaking(call, new_messages)) or len(new_messages) == MOST_MESSAGES:
                break
        since = since or now - IF_NEVER_SPOKE
    return Period(since, await _borrow(call, [new for new in new_messages if new.time >= since]))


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
        (Option("since", "Or since 3h, 2d, or a date such as 2026-03-31"),),
    ),
    run,
)
