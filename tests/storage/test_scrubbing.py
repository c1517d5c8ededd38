import random
import re

from memory.erasure.forgetting import Forgetting
from storage.conversations import Address
from storage.database.connect import opened
from storage.messages import appending
from storage.messages.appending import NewMessage
from storage.messages.erasing import Selection

HERE = Address("terminal:default")


async def test_erased_words_leave_the_files_however_the_pages_were_rearranged(tmp_path):
    """At this size, deleting rows under `secure_delete` leaves stale copies of some."""
    chance = random.Random(1)
    new_messages = [
        NewMessage(str(n), n, "ada", "Ada", "person", f"w{n}w " * chance.choice([2, 5, 10, 40]))
        for n in range(20_000)
    ]
    order = chance.sample(range(len(new_messages)), len(new_messages))
    async with opened(str(tmp_path / "bot.db")) as database:
        await database.write(appending.append_history, HERE, new_messages)
        for start in range(0, 15_000, 250):
            ids = [str(number) for number in order[start : start + 250]]
            await Forgetting(database).erase(HERE, Selection(ids=ids))
        await database.scrub()
        on_disk = b"".join(path.read_bytes() for path in tmp_path.iterdir())
    assert set(map(int, re.findall(rb"w(\d+)w w\1w", on_disk))) == set(order[15_000:])
