"""What someone missed in one channel: from the log where it has that, else from the platform."""

import heapq
from operator import attrgetter

from bot.commands.command import CommandCall
from bot.ingest.conversion import new_message_of
from bot.output.wording import counted
from memory.catchup import missed
from memory.catchup.missed import MOST_MESSAGES, Missed
from storage import clock
from storage.messages import appending
from storage.messages.appending import NewMessage
from storage.messages.message import Message

LONGEST_PERIOD = 366 * clock.DAY
# How far back to look for the asker's last message, a step at a time.
LOOK_BACK = (clock.DAY, 7 * clock.DAY, 30 * clock.DAY)
LOOKED_OVER = 50
# The bot's reply is stored a microsecond after its question, and is no news to the asker.
PAST_THE_REPLY = 2


async def missed_here(call: CommandCall, since: int | None) -> Missed:
    """Without `since`, it is what came after the person last spoke."""
    hears_all = call.conversation.listening_since or call.invocation.place.direct
    found = await (_from_log if hears_all else _from_platform)(call, since)
    if len(found.messages) == MOST_MESSAGES:
        found = Missed(found.messages[0].time, found.messages, is_cut=True)
    return found


async def _from_log(call: CommandCall, since: int | None) -> Missed:
    """What the log lacks from before listening began is read from the platform."""
    reader, conversation = call.services.reader, call.conversation
    start = since
    if start is None:
        spoke = await reader.last_spoke(call.scope, call.author.id)
        start = spoke + PAST_THE_REPLY if spoke else clock.now() - missed.USUAL_ABSENCE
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
        latest = await call.services.reader.latest(call.scope, LOOKED_OVER, before)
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
    return max(
        (new.time + PAST_THE_REPLY for new in new_messages if new.author_id == call.author.id),
        default=None,
    )


async def _borrow(call: CommandCall, new_messages: list[NewMessage]) -> list[Message]:
    """As messages for this answer alone, less those that were erased or opted out."""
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
