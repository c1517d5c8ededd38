"""How long another channel's reply waits for an erasure, and how much memory an erasure takes.

    python -m benchmarks.erasing.waits [POSTGRESQL_URL]

The reply is all of its database work: storing the question, reading the prompt, storing the answer.
"""

import asyncio
import sys
import tracemalloc
from collections.abc import Awaitable, Callable
from itertools import count
from random import Random
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter, process_time, thread_time

from benchmarks.speed.talk import Talk
from memory.erasure.forgetting import Forgetting
from memory.manager import MemoryManager
from memory.recall import Recall
from memory.scope import Scope
from memory.types import find_type
from storage import clock, conversations
from storage.conversations import Address
from storage.database import Database, Sql
from storage.database.connect import opened
from storage.messages import appending, log, replies
from storage.messages.appending import NewMessage
from storage.messages.erasing import Selection
from storage.messages.replies import NewReply
from storage.messages.reports import Report

MESSAGES = 200_000
LARGE, OTHER = Address("discord:1:1"), Address("discord:2:2")
REPORT = Report("", "", "A prompt. " * 1_000, [], [], 0, 0, 0)


def message(number: int, talk: Talk) -> NewMessage:
    """Half are one person's, and one in twenty is a reply to the message before it."""
    time = clock.now() - (MESSAGES - number) * clock.MINUTE
    author = "ada" if number % 2 else f"person{number % 14}"
    new = NewMessage(str(number), time, author, author, "person", " ".join(talk.words(14)))
    if number % 20:
        return new
    return new._replace(author_id="bot", kind="bot", reply_to=str(number - 1), addressed=True)


class OtherChannel:
    def __init__(self, database: Database, recall: Recall) -> None:
        self._database, self._numbers, self._talk = database, count(), Talk(2)
        self._manager = MemoryManager(database, recall, find_type("auto"))
        self._writes: list[float] = []
        self._write, database.write = database.write, self._timed_write

    async def _timed_write(self, work: Callable[..., object], *arguments: object) -> object:
        """Processor time, which a busy machine does not inflate."""

        def timed(sql: Sql) -> object:
            start, result = thread_time(), work(sql, *arguments)
            self._writes.append(thread_time() - start)
            return result

        return await self._write(timed)

    async def reply(self) -> float:
        read, write, start = self._database.read, self._database.write, perf_counter()
        text, number = " ".join(self._talk.words(12)), next(self._numbers)
        new = NewMessage(f"q{number}", clock.now(), "bo", "Bo", "person", text)
        await write(appending.append_one, OTHER, new)
        conversation = await read(conversations.find, OTHER.id)
        (question,) = await read(log.by_ids, conversation, [new.id])
        await self._manager.gather(Scope(conversation), question, 3_000)
        reply = NewMessage(f"r{number}", new.time + 1, "bot", "Bot", "bot", text)
        record = NewReply(reply, REPORT, [question], {}, [question.key])
        await write(replies.store, conversation.key, record)
        return perf_counter() - start

    async def beside(self, title: str, work: Callable[[], Awaitable[object]]) -> None:
        self._writes.clear()
        start, waits, working = process_time(), [], asyncio.ensure_future(work())
        while not working.done():
            waits.append(await self.reply())
            await asyncio.wait([working], timeout=0.05)
        await working
        figures = (process_time() - start, max(self._writes), median(waits), max(waits))
        print(f"| {title} |", *(f"{seconds:.3f} s |" for seconds in figures), flush=True)


async def main(location: str) -> None:
    async with opened(location) as database:
        talk, recall, forgetting = Talk(1), Recall(database), Forgetting(database)
        for first in range(1, MESSAGES, 2_000):
            batch = [message(number, talk) for number in range(first, first + 2_000)]
            await database.write(appending.append_history, LARGE, batch)
        await recall.index(await database.read(conversations.find, LARGE.id))
        other = OtherChannel(database, recall)
        for _ in range(100):
            await other.reply()

        async def one_by_one() -> None:
            for number in Random(1).sample(range(1, MESSAGES, 2), 30):
                await forgetting.erase(LARGE, Selection(ids=[str(number)]))

        print("| Meanwhile | Processor time | Longest write | Median reply | Longest reply |")
        await other.beside("nothing", lambda: asyncio.sleep(3))
        await other.beside("10,000 imported replies are traced", forgetting.finish_pending)
        await other.beside("30 messages are deleted", one_by_one)
        await other.beside(
            "100,000 are erased", lambda: forgetting.erase(LARGE, Selection(author_id="ada"))
        )
        for selection in (Selection(author_id="person2"), Selection()):
            tracemalloc.start()
            erased = await forgetting.erase(LARGE, selection)
            peak = tracemalloc.get_traced_memory()[1] / 1e6
            print(f"Erasing {erased.messages:,} messages allocated {peak:.1f} MB at most.")
            tracemalloc.stop()
        await recall.close()


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        asyncio.run(main(sys.argv[1] if sys.argv[1:] else f"{folder}/benchmark.db"))
