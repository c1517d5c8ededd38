"""Processor time outside the model: upkeep after a reply, and a catch-up on 1,000 channels.

Run it with `python -m benchmarks.upkeep.overhead`.
"""

import asyncio
import random
from statistics import mean, median
from time import process_time

from benchmarks.upkeep.fake import FakeModel
from benchmarks.upkeep.rig import rig_for
from memory.catchup import Recipient, catch_up, missed
from memory.erasure.forgetting import Forgetting
from memory.scope import Scope
from storage import clock, conversations
from storage.conversations import Address
from storage.messages import appending
from storage.messages.appending import NewMessage

WORDS = [f"{head}{tail}" for head in ("deploy", "review", "budget") for tail in "abcdefghijklmnop"]
CHANNELS, MESSAGES_EACH, DAYS = 1000, 200, 30


def message(number: int, time: int) -> NewMessage:
    text = " ".join(random.choices(WORDS, k=8))
    return NewMessage(str(number), time, f"u{number % 7}", f"User{number % 7}", "person", text)


async def after_replies() -> None:
    start, times = clock.now() - clock.DAY, []
    async with rig_for("auto", FakeModel()) as rig:
        await rig.add([message(number, start + number) for number in range(1000)])
        await rig.keep_up()
        for number in range(1000, 1600, 2):
            await rig.add([message(it, start + it) for it in (number, number + 1)])
            conversation, began = await rig.conversation(), process_time()
            rig.upkeep.wake(conversation)
            await rig.upkeep.drain()
            times.append(1000 * (process_time() - began))
    print(f"Upkeep after a reply: median {median(times):.2f} ms, mean {mean(times):.2f} ms")


async def all_channels() -> None:
    model, now = FakeModel(), clock.now()
    async with rig_for("auto", model) as rig:
        for channel in range(CHANNELS):
            times = sorted(now - random.randrange(DAYS * clock.DAY) for _ in range(MESSAGES_EACH))
            address = Address(f"slack:T:C{channel}", f"channel-{channel}")
            history = [message(number, time) for number, time in enumerate(times)]
            await rig.database.write(appending.append_history, address, history)
        home, *others = await rig.database.read(conversations.in_space, "slack:T")
        scope, began = Scope(home, {it.key: it for it in others}), process_time()
        found = await rig.database.read(missed.since_speaking, scope, "absent")
        read = process_time()
        reader = Recipient(["Cy"], names_channels=True)
        forgetting = Forgetting(rig.database)
        await catch_up(rig.database, forgetting, scope, found.messages, reader, lambda _: model)
        print(
            f"/catchup all: {len(found.messages):,} messages read in {read - began:.2f} s, "
            f"and summed up in {process_time() - read:.2f} s and {model.calls} calls"
        )


if __name__ == "__main__":
    random.seed(0)
    asyncio.run(after_replies())
    asyncio.run(all_channels())
