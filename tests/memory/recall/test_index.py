"""The stored index and the cache, on both engines."""

import asyncio
import random

import numpy as np
import pytest

from memory.recall import Recall, cache, service
from memory.recall.embedder import local_embedder
from memory.recall.passages import encode
from memory.recall.terms import term
from storage.derived import index
from tests.fakes import PATIENCE
from tests.memory.recall.conftest import Room


@pytest.fixture
def room(stored_room):
    return stored_room


async def ranking(room, text, recall=None):
    hits = await room.search(text, 30, recall)
    return [(hit.message.id, round(hit.score, 3)) for hit in hits]


async def stored_terms(room):
    page = await room.database.read(index.page_after, (await room.stored()).key, 0)
    return {int(it) for block in page.blocks for it in block.terms}


async def test_ranking_is_the_same_however_the_index_came_about(room):
    for _ in range(4):
        room.chatter(25)
        room.next_day()
        await room.search("printer")
    grown = await ranking(room, "is Dee's printer jammed?")
    assert len(grown) == 30
    assert await ranking(room, "is Dee's printer jammed?", Recall(room.database)) == grown
    await room.recall.index(await room.stored())
    assert await ranking(room, "is Dee's printer jammed?", Recall(room.database)) == grown


async def test_another_conversation_changes_nothing(room):
    room.chatter()
    before = await ranking(room, "printer")
    other = Room(room.database, room.recall, "other")
    for _ in range(50):
        other.say("Cy", "the printer code is 4821")
    await room.recall.index(await other.stored())
    assert await ranking(room, "printer", Recall(room.database)) == before
    assert not any("4821" in hit.excerpt for hit in await room.search("4821"))


async def test_a_cache_takes_blocks_that_overlap_what_it_has(room):
    room.chatter()
    await room.search("printer")
    fact = room.say("Ada", "the vault opens with zanzibar")
    await Recall(room.database).index(await room.stored())
    assert await room.found("zanzibar", 1) == [fact]
    assert await ranking(room, "printer") == await ranking(room, "printer", Recall(room.database))


async def test_an_erasure_leaves_the_blocks_and_the_cache(room):
    room.chatter()
    secret = room.say("Ada", "zanzibar")
    kept = room.say("Bo", "quokka")
    await room.recall.index(await room.stored())
    assert await room.found("zanzibar", 1) == [secret]
    assert term("zanzibar") in await stored_terms(room)
    await room.erase(secret)
    assert term("zanzibar") not in await stored_terms(room)
    # Were its terms or its vector still cached, its neighbours would score higher.
    assert await ranking(room, "zanzibar") == await ranking(room, "zanzibar", Recall(room.database))
    assert await room.found("quokka", 1) == [kept]


async def test_an_erased_vector_leaves_the_file(tmp_path, location, room):
    if "://" in location:
        pytest.skip("PostgreSQL's files are the server's to vacuum")
    secret = room.say("Ada", "zanzibar")
    room.chatter(3)
    conversation = await room.stored()
    await room.recall.index(conversation)
    page = await room.database.read(index.page_after, conversation.key, 0)
    vector = page.blocks[0].vectors[0].tobytes()[:64]

    def on_disk():
        return any(vector in path.read_bytes() for path in tmp_path.iterdir())

    assert on_disk()
    await room.erase(secret)
    await room.database.scrub()
    assert not on_disk()


async def test_a_block_made_during_an_erasure_commits_without_it(room):
    secret = room.say("Ada", "zanzibar")
    room.say("Bo", "quokka")
    page = await room.database.read(index.messages_after, (await room.stored()).key, 0)
    block = encode(page.messages, local_embedder())
    await room.erase(secret)
    await room.database.write(index.add_block, 0, page, block)
    assert await stored_terms(room) & {term("zanzibar"), term("quokka")} == {term("quokka")}


async def test_rival_indexers_store_each_message_once(room):
    room.chatter(40)
    conversation = await room.stored()
    await asyncio.gather(*(Recall(room.database).index(conversation) for _ in range(3)))
    page = await room.database.read(index.page_after, conversation.key, 0)
    assert [int(seq) for block in page.blocks for seq in block.passages["seq"]] == [*range(1, 41)]


async def test_small_blocks_are_joined_and_leave_nothing_lagging(room):
    for _ in range(5):
        room.chatter(20)
        await room.search("printer")
        conversation = await room.stored()
        assert await room.database.read(index.lagging, 20) == [conversation]
        assert await room.database.read(index.lagging, 21) == []
        await room.recall.index(conversation)
    (block,) = (await room.database.read(index.page_after, conversation.key, 0)).blocks
    assert block.passages["seq"].tolist() == [*range(1, 101)]
    assert await ranking(room, "printer") == await ranking(room, "printer", Recall(room.database))


async def test_blocks_in_an_older_encoding_are_replaced(room, monkeypatch):
    fact = room.say("Ada", "zanzibar")
    await room.recall.index(await room.stored())
    monkeypatch.setattr(index, "ENCODING", "newer")
    assert not await stored_terms(room)
    assert await room.found("zanzibar") == [fact]
    await room.recall.index(await room.stored())
    assert term("zanzibar") in await stored_terms(room)


async def test_messages_that_pile_up_are_indexed_in_the_background(room):
    room.chatter(service.SMALLEST_BLOCK)
    conversation = await room.stored()
    await room.recall.warm()
    async with asyncio.timeout(PATIENCE):
        while await room.database.read(index.indexed_seq, conversation.key) == 0:  # noqa: ASYNC110
            await asyncio.sleep(0.01)
    await room.recall.close()
    assert term("printer") in await stored_terms(room)


async def test_random_histories_find_all_that_is_stored_and_nothing_erased(room, monkeypatch):
    monkeypatch.setattr(index, "PAGE_CHARACTERS", 60)
    chance = random.Random(7)
    live, gone = {}, {}
    for step in range(120):
        match chance.choice(["say", "say", "say", "erase", "index", "restart", "clear"]):
            case "say":
                time = room.now - chance.randrange(10**11)
                thread = chance.choice([None, "a", "b"])
                live[room.say("Ada", f"ticket {step + 1000}", time=time, thread=thread)] = step
            case "erase" if live:
                victim = chance.choice(sorted(live))
                gone[victim] = live.pop(victim)
                await room.erase(victim)
            case "clear" if live and step % 5 == 0:
                await room.erase(*live)
                gone, live = gone | live, {}
            case "index":
                await room.recall.index(await room.stored())
            case "restart":
                room.recall = Recall(room.database)
        assert set(await room.found("ticket", 200)) == set(live)
    assert gone
    assert not await stored_terms(room) & {term(str(step + 1000)) for step in gone.values()}


async def test_the_cache_levels_off_and_reloads_what_it_dropped(room, monkeypatch):
    monkeypatch.setattr(cache, "ROOM_FOR_SMALL", 50_000)
    recall = Recall(room.database)
    rooms = [Room(room.database, recall, f"r{number}") for number in range(12)]
    facts = [other.say("Ada", "zanzibar") for other in rooms]
    for _ in range(2):
        assert [await other.found("zanzibar") for other in rooms] == [[it] for it in facts]
    assert 1 < len(recall._cache._entries) < 6


async def test_a_cancelled_search_does_not_spoil_the_next(room):
    room.chatter(200)
    fact = room.say("Ada", "zanzibar")
    await room.stored()
    for turns in (1, 5, 20, 80):
        search = asyncio.create_task(room.search("zanzibar"))
        for _ in range(turns):
            await asyncio.sleep(0.0002)
        search.cancel()
        await asyncio.gather(search, return_exceptions=True)
    results = await asyncio.gather(*(room.found("zanzibar", 1) for _ in range(5)))
    assert np.ravel(results).tolist() == [fact] * 5
