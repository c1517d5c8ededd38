import random
import re

import pytest

from memory.erasure.forgetting import Forgetting
from storage import conversations
from storage.conversations import Address
from storage.database.connect import opened
from storage.derived import index, segments
from storage.derived.segments import Content, Layer, Stretch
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


def add_vectors(sql, conversation, bodies):
    index.add_vectors(sql, "nomic-embed-text", index.IndexPage(conversation, len(bodies)), bodies)


def add_facts(sql, conversation, bodies):
    layer = Layer(conversation.key, "facts")
    segments.mark_checked(sql, layer, len(bodies))
    for seq, body in bodies.items():
        segments.add(sql, layer, 0, Stretch((seq - 1, seq - 1), (seq, seq)), Content(body, 1))


@pytest.mark.parametrize("add", [add_vectors, add_facts])
async def test_what_is_derived_takes_under_twice_its_size_and_leaves_the_files(tmp_path, add):
    seqs = range(1, 4_001)
    bodies = {seq: (f"w{seq}w " * 99).encode()[:384] for seq in seqs}
    order = random.Random(1).sample(seqs, len(seqs))

    async def on_disk():
        await database.scrub()
        return b"".join(path.read_bytes() for path in tmp_path.iterdir())

    async with opened(str(tmp_path / "bot.db")) as database:
        new_messages = [NewMessage(str(seq), seq, "ada", "Ada", "person", "hi") for seq in seqs]
        await database.write(appending.append_history, HERE, new_messages)
        before = len(await on_disk())
        await database.write(add, await database.read(conversations.find, HERE.id), bodies)
        each = (len(await on_disk()) - before) / len(bodies)
        assert each < 2 * 384
        await Forgetting(database).erase(HERE, Selection(ids=list(map(str, order[:3_000]))))
        assert set(map(int, re.findall(rb"w(\d+)w w\1w", await on_disk()))) == set(order[3_000:])
