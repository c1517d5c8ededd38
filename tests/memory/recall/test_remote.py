"""An operator's own embeddings model, here a fake that knows one thing the local model cannot."""

import asyncio

import pytest

from memory.recall import NamedEmbeddings, Recall, remote
from storage.derived import index
from tests.fakes import PATIENCE


class FakeEmbeddings:
    def __init__(self, dimensions=8):
        self.dimensions = dimensions
        self.embedded = []
        self.before_answering = None

    async def aembed_query(self, text):
        if self.before_answering:
            await self.before_answering()
        special = "zorblat" in text or "quenya" in text
        return [float(special), float(not special)] + [0.1] * (self.dimensions - 2)

    async def aembed_documents(self, texts):
        self.embedded += texts
        return [await self.aembed_query(text) for text in texts]


@pytest.fixture
def room(stored_room):
    stored_room.chatter(20)
    stored_room.fact = stored_room.say("Ada", "zorblat arrives at the harbour")
    stored_room.chatter(20)
    return stored_room


def use(room, name, model):
    room.recall = Recall(room.database, NamedEmbeddings(name, model))
    return model


async def embedded(room, name):
    key = (await room.stored()).key
    return await room.database.read(index.vectors_between, key, name, 0, 10**6)


async def test_the_model_finds_what_the_local_one_cannot(room):
    assert await room.found("quenya", 1) != [room.fact]
    model = use(room, "one", FakeEmbeddings())
    await room.recall.index(await room.stored())
    assert await room.found("quenya", 1) == [room.fact]
    await room.recall.close()
    assert len(model.embedded) == 41


async def test_a_new_model_takes_over_while_recall_goes_on(room):
    use(room, "one", FakeEmbeddings())
    await room.recall.index(await room.stored())
    use(room, "two", FakeEmbeddings(dimensions=300))
    assert await room.found("harbour", 1) == [room.fact]
    async with asyncio.timeout(PATIENCE):
        while await room.found("quenya", 1) != [room.fact]:  # noqa: ASYNC110
            await asyncio.sleep(0.01)
    await room.recall.close()
    assert not await embedded(room, "one")


async def test_a_model_that_changes_size_under_one_name_does_no_harm(room):
    model = use(room, "one", FakeEmbeddings())
    await room.recall.index(await room.stored())
    model.dimensions = 12
    late = room.say("Bo", "the lighthouse is closed")
    await room.recall.index(await room.stored())
    assert await room.found("lighthouse", 1) == [late]
    await room.recall.close()


async def refuse():
    raise RuntimeError("refused: zorblat arrives")


@pytest.mark.parametrize("fault", [refuse, lambda: asyncio.Event().wait()])
async def test_a_failing_model_does_not_fail_recall(room, fault, monkeypatch, caplog):
    monkeypatch.setattr(remote, "QUERY_SECONDS", 0.01)
    use(room, "one", FakeEmbeddings()).before_answering = fault
    assert await room.found("harbour", 1) == [room.fact]
    await room.recall.close()
    assert "one failed" in caplog.text
    assert "zorblat" not in caplog.text


@pytest.mark.parametrize("meanwhile", [False, True])
async def test_an_erasure_takes_the_models_vector(room, meanwhile):
    model = use(room, "one", FakeEmbeddings())

    async def erase():
        model.before_answering = None
        await room.erase(room.fact)

    model.before_answering = erase if meanwhile else None
    await room.recall.index(await room.stored())
    await erase()
    assert sorted(await embedded(room, "one")) == [*range(1, 21), *range(22, 42)]
    assert room.fact not in await room.found("quenya")
    await room.recall.close()
