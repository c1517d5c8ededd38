import heapq
from datetime import UTC, datetime
from typing import NamedTuple

from adapters.commands import CommandSpec, Option
from bot import access
from bot.answering.citations import Citations
from bot.commands.command import Call, Command, Refusal
from bot.commands.since import parse_since
from bot.drafts import draft_of
from bot.meter import MeteredModel, Payer
from bot.wording import counted, moment, quoted
from memory.catchup import catch_up
from memory.model import ModelError
from storage import appending, clock, log, people, usage
from storage.appending import Draft
from storage.log import Message

MOST_MESSAGES = 10_000
LONGEST_PERIOD = 366 * clock.DAY
# How far back to look for the asker's last message, a step at a time.
LOOK_BACK = (clock.DAY, 7 * clock.DAY, 30 * clock.DAY)
IF_NEVER_SPOKE = 7 * clock.DAY
QUOTED_WITHOUT_MODEL = 10


class Period(NamedTuple):
    since: int
    messages: list[Message]


async def run(call: Call) -> str:
    services, conversation = call.services, call.conversation
    since = None
    if text := call.arguments.get("since"):
        since = clock.from_datetime(parse_since(text, datetime.now(UTC)))
    rate = access.rate_of(services.settings, call.platform, call.author)
    if await services.database.write(usage.pace, rate, clock.now()) != "allowed":
        raise Refusal(access.too_fast(services.settings))
    hears_all = conversation.listening_since or call.invocation.place.direct
    since, messages = await (_from_log if hears_all else _from_platform)(call, since)
    if not messages:
        return f"Nothing new here since {moment(since)}. To look further back, try `/catchup 7d`."
    covered = f"{counted(len(messages), 'message')} since {moment(since)}"
    if len(messages) == MOST_MESSAGES:
        covered = f"The latest {len(messages):,} messages, since {moment(messages[0].time)}"
    digest = await _digest(call, messages)
    # `catch_up` follows erasures in the log, which these messages were never in.
    while not hears_all and len(left := await _still_welcome(call, messages)) < len(messages):
        digest = await _digest(call, messages := left)
    return f"**{covered}**\n{digest}"


async def _still_welcome(call: Call, messages: list[Message]) -> list[Message]:
    drafts = [Draft.of(message) for message in messages]
    return await call.services.database.read(appending.borrow, call.conversation, drafts)


async def _digest(call: Call, messages: list[Message]) -> str:
    services, conversation, author = call.services, call.conversation, call.author
    payer = Payer(conversation.key, "replies", access.person_key(call.platform, author))
    model = MeteredModel(services.meter, await services.model_for(conversation), payer)
    labels = await services.database.read(
        people.labels_for, conversation.space, {author.id: author.name}
    )

    async def progress(done: int, total: int) -> None:
        await call.invocation.progress(f"Reading {len(messages):,} messages: {done} of {total}…")

    try:
        digest = await catch_up(
            services.database, conversation, messages, labels[author.id], model, progress
        )
    except ModelError as error:
        latest = ((message, message.content) for message in messages[-QUOTED_WITHOUT_MODEL:])
        return f"{error}\n\nThe latest:\n{quoted(conversation, latest)}"
    citations = Citations(conversation, digest.citable)
    return citations.feed(digest.text) + citations.flush()


async def _from_log(call: Call, since: int | None) -> Period:
    read, conversation = call.services.database.read, call.conversation
    if since is None:
        spoke = await read(log.last_spoke, conversation, call.author.id)
        # The reply to their last question, just after it, is no news.
        since = spoke + 2 if spoke else clock.now() - IF_NEVER_SPOKE
    return Period(since, await read(log.latest_since, conversation, since, MOST_MESSAGES))


async def _from_platform(call: Call, since: int | None) -> Period:
    """Read for this answer alone."""
    now = clock.now()
    if since is not None:
        since = max(since, now - LONGEST_PERIOD)
        drafts = await _read_history(call, since)
    else:
        for reach in LOOK_BACK:
            drafts = await _read_history(call, now - reach)
            spoke = [draft.time + 1 for draft in drafts if draft.author_id == call.author.id]
            if spoke or len(drafts) == MOST_MESSAGES:
                break
        since = max(spoke, default=now - IF_NEVER_SPOKE)
    drafts = [draft for draft in drafts if draft.time >= since]
    return Period(
        since, await call.services.database.read(appending.borrow, call.conversation, drafts)
    )


async def _read_history(call: Call, since: int) -> list[Draft]:
    """The latest `MOST_MESSAGES`, oldest first, in whichever order the platform pages."""
    latest: list[tuple[int, str, Draft]] = []
    async for page in call.platform.history(call.invocation.place, clock.to_datetime(since)):
        for post in page.posts:
            if post.author.kind != "bot" and post.id != call.invocation.message_id:
                draft = draft_of(post)
                keep = heapq.heappush if len(latest) < MOST_MESSAGES else heapq.heappushpop
                keep(latest, (draft.time, draft.id, draft))
        await call.invocation.progress(f"Reading history: {counted(len(latest), 'message')}…")
    return list({draft.id: draft for _, _, draft in sorted(latest)}.values())


COMMAND = Command(
    CommandSpec(
        "catchup",
        "Tell you what happened here since you last spoke",
        (Option("since", "Or since 3h, 2d, or a date such as 2026-03-31"),),
    ),
    run,
)
