"""How long filters and reads take over a large server, with no words to rank."""

import argparse
import asyncio
import random
from collections.abc import Awaitable, Callable
from functools import partial
from time import perf_counter, process_time

from benchmarks.recall.corpus import opened
from memory.scope import Scope
from memory.search.reader import MessageReader
from storage import clock, conversations
from storage.conversations import Address, Conversation
from storage.database import Database
from storage.messages import appending
from storage.messages.appending import NewMessage

PEOPLE = 2_000
YEAR = 365 * clock.DAY
SEARCHES = (
    "from:person7",
    "from:person7 has:link",
    "has:link",
    "has:file",
    "on:yesterday",
    "in:channel7",
    "after:30d",
    "after:2000",
)


async def store_channel(database: Database, number: int, size: int) -> Conversation:
    """A year of talk among 20 people. One message in 20 has a link, and one in 50 a file."""
    chance, start = random.Random(number), clock.now() - YEAR
    members = [f"person{it}" for it in chance.sample(range(PEOPLE), 20)]
    messages = []
    for at in range(size):
        author, time = chance.choice(members), start + int((at + chance.random()) * YEAR / size)
        text = "a line of about the usual length for a chat" + " https://a.example" * (at % 20 == 0)
        attached = "[file: plan.txt]\nthe plan" * (at % 50 == 0)
        messages.append(
            NewMessage(f"{number}-{at}", time, author, author, "person", text, attached)
        )
    address = Address(f"discord:1:{number}", f"channel{number}")
    await database.write(appending.append_history, address, messages)
    return await database.write(conversations.enter, address)


async def report(name: str, work: Callable[[], Awaitable[object]]) -> None:
    times = []
    for _ in range(3):
        start, cpu = perf_counter(), process_time()
        await work()
        times.append((perf_counter() - start, process_time() - cpu))
    print("{}: {:.0f} ms ({:.0f} of CPU)".format(name, *(1000 * it for it in min(times))))


async def measure(channels: int, size: int, database: str | None) -> None:
    async with opened(database) as (store, recall):
        home, *others = [await store_channel(store, number, size) for number in range(channels)]
        scope, reader = Scope(home, {it.key: it for it in others}), MessageReader(store, recall)
        for text in SEARCHES:
            await report(text, partial(reader.find, scope, text, 10))
        await report("the first 100 of all", partial(reader.period, scope, 100))
        await report("a link", partial(reader.by_link, scope, (None, "7-7")))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--channels", type=int, default=1_000)
    parser.add_argument("--size", type=int, default=1_000, help="messages in each channel")
    parser.add_argument("--database", help="a temporary SQLite file by default")
    asyncio.run(measure(**vars(parser.parse_args())))
