from contextlib import suppress

from adapters.commands import CommandSpec, Option
from bot.commands.command import STATE, Command, CommandCall, Refusal, always
from bot.ingest import history
from bot.limits.access import is_local
from bot.output.wording import counted, literal
from storage import clock, listening
from storage.leases import Job
from storage.messages.appending import Tally

# A snowflake cannot express a time before Discord began.
MOST_DAYS = 3_650


async def listen(call: CommandCall) -> str:
    state, who = call.state("memory listen"), literal(call.author.name)
    write, key = call.services.database.write, call.conversation.key
    if (state == "on") == bool(call.conversation.listening_since):
        # It is still recorded as the channel's own choice, which outranks `/memory everywhere`.
        await write(listening.keep if state == "on" else listening.stop, key)
        other = "off" if state == "on" else "on"
        return f"Listening is already {state} here. `/memory listen {other}` changes that."
    if state == "off":
        # Stopping must work even where the bot can no longer post.
        await write(listening.stop, key)
        with suppress(Refusal):
            await call.announce(f"{who} turned listening off. I store only what is said to me.")
        return "Listening is off. What I heard stays; `/memory forget all` erases it."
    caveat = await call.platform.prepare_to_listen(call.invocation.place)
    await call.announce(
        f"{who} turned listening on: I now store every message in this channel, to answer from "
        f"later. `/memory optout` keeps yours out. {caveat}".strip()
    )
    await write(listening.start, key, bool(caveat))
    return "Listening is on. `/memory backfill` reads in the earlier messages."


async def backfill(call: CommandCall) -> str:
    services = call.services
    if is_local(call.platform):
        raise Refusal("A terminal has no history to read. Load an export with `backscroll import`.")
    if not call.conversation.listening_since:
        raise Refusal("Turn listening on first, with `/memory listen on`.")
    days = int(call.arguments.get("days", 0))
    since = clock.now() - days * clock.DAY if 0 < days <= MOST_DAYS else None
    job = Job(call.conversation.key, history.BACKFILL_JOB)
    if not await services.leases.take(job, str(history.Bookmark(since, admin=call.author.id))):
        raise Refusal("A backfill is already running here. Wait for it to finish.")

    async def progress(tally: Tally) -> None:
        read = counted(tally.added + tally.known + tally.skipped, "message")
        await call.invocation.progress(f"Reading history: {read} so far…")

    return await history.backfill(services, call.platform, job, progress)


LISTEN = Command(
    CommandSpec(
        "memory listen",
        "Store all of this channel's messages, or only those said to the bot",
        (STATE,),
    ),
    listen,
    needs_admin=always,
    who="admin",
)
BACKFILL = Command(
    CommandSpec(
        "memory backfill",
        "Read in this channel's earlier history",
        (Option("days", "How far back; all of it if left out", "number"),),
    ),
    backfill,
    needs_admin=always,
    who="admin",
)
