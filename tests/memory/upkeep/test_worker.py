import asyncio
import random
from pathlib import Path
from unittest import mock

import pytest

from memory.model import ContextOverflow, ModelUnavailable
from memory.tokens import count_tokens
from memory.upkeep import planning
from storage import conversations
from tests.memory.upkeep.channel import ScriptedModel, codes, faithful, filler, one_engine, opened

BOTH_LAYERS = pytest.mark.parametrize("choice", [("summary-buffer", 5), ("graph", None)])


class Gate:
    """A script whose calls wait until they are let through."""

    def __init__(self):
        self.entered = asyncio.Semaphore(0)
        self.open = asyncio.Event()

    async def __call__(self, prompt, schema):
        self.entered.release()
        await self.open.wait()
        return faithful(prompt, schema)


async def in_flight(channel, text):
    gate = channel.model.script = Gate()
    said = await channel.say(text, settle=False)
    channel.upkeep.wake(await channel.conversation())
    await gate.entered.acquire()
    return gate, said


async def derived(channel):
    return f"{await channel.summary()} {await channel.facts()}"


@BOTH_LAYERS
@pytest.mark.parametrize("change", ["erase", "edit"])
async def test_what_goes_while_a_call_is_in_flight_is_not_stored(channel, choice, change):
    await channel.choose(*choice)
    await channel.say("Bo leads k1", settle=False)
    gate, secret = await in_flight(channel, "my code is k4821")
    await (channel.erase(secret) if change == "erase" else channel.edit(secret, "never mind"))
    gate.open.set()
    await channel.upkeep.drain()
    assert "k1" in await derived(channel)
    assert "k4821" not in await derived(channel) + await channel.prompt("my code?")


async def test_an_erasure_spoils_a_roll_up_in_flight(channel):
    await channel.choose("summary-buffer", 5)
    secret = await channel.say("the code is k4821")

    async def erase_during_merge(prompt, schema):
        if "Merge the summaries" in prompt and "k4821" in prompt:
            await channel.erase(secret)
        return faithful(prompt, schema)

    channel.model.script = erase_during_merge
    for number in range(4):
        await channel.say(f"here is k{number}")
    assert "k4821" not in await channel.prompt()
    assert "k0" in await channel.summary()


@BOTH_LAYERS
async def test_erased_words_leave_the_files(channel, choice, location):
    if location.startswith("postgres"):
        pytest.skip("PostgreSQL vacuums when it chooses")
    await channel.choose(*choice)
    secret = await channel.say("Ada leads k48213377", reply="So it is k48213377.")
    for number in range(10):
        await channel.say(f"Bo leads k{number}")
    assert "k48213377" in await derived(channel)
    await channel.erase(secret)
    await channel.database.scrub()
    files = await asyncio.to_thread(
        lambda: [f.read_bytes() for f in Path(location).parent.iterdir()]
    )
    assert not any(b"48213377" in content for content in files)


async def test_nothing_is_spent_until_someone_talks_to_the_bot(channel):
    await channel.choose("graph")
    await channel.overhear(["Ada leads Atlas", *filler(30)])
    await channel.settle()
    assert channel.model.prompts == []
    assert (await channel.owed()).messages == 31

    await channel.say("hello")
    channel.model.prompts.clear()
    await channel.overhear(["Bo leads Hermes", *filler(200)])
    await channel.settle()
    assert channel.model.prompts == []
    assert await channel.facts() == ["Ada leads Atlas"]


@pytest.mark.parametrize("name", ["auto", "summary", "summary-buffer", "entity", "window"])
@one_engine
async def test_waking_with_nothing_due_is_one_read_at_most(channel, name, monkeypatch):
    await channel.choose(name)
    await channel.overhear(filler(200))
    await channel.say("hello")
    conversation, read, reads = await channel.conversation(), channel.database.read, []
    monkeypatch.setattr(channel.database, "write", None)
    for way in ("read", "quick_read"):
        monkeypatch.setattr(channel.database, way, lambda *args: reads.append(1) or read(*args))
    channel.upkeep.wake(conversation)
    await channel.upkeep.drain()
    assert len(reads) - 1 == (name != "window")  # Draining looks for unfinished work too.


async def test_an_unavailable_model_costs_no_attempt(channel):
    def unavailable(prompt, schema):
        raise ModelUnavailable("The day's tokens are spent.")

    await channel.choose("graph")
    channel.model.script = unavailable
    await channel.say("Ada leads Atlas")
    for _ in range(4):
        await channel.skip_the_wait()
    channel.model.script = faithful
    await channel.skip_the_wait()
    assert await channel.facts() == ["Ada leads Atlas"]


@one_engine
async def test_a_prompt_that_the_server_refuses_is_retried_smaller(channel):
    def smaller_than_it_says(prompt, schema):
        if count_tokens(prompt) > 900:
            raise ContextOverflow("Too long.")
        return faithful(prompt, schema)

    await channel.choose("summary")
    channel.model.script = smaller_than_it_says
    await channel.overhear(["k1", *filler(200)])
    await channel.say("hello")
    assert "k1" in await channel.summary()


async def test_the_next_process_takes_up_what_closing_cut_short(channel):
    await channel.choose("graph")
    await in_flight(channel, "Ada leads Atlas")
    await channel.upkeep.close()
    channel.model.script, channel.upkeep = faithful, channel.new_process()
    await channel.upkeep.drain()
    assert await channel.facts() == ["Ada leads Atlas"]


async def test_a_worker_that_lost_its_lease_commits_nothing(channel):
    await channel.choose("summary-buffer", 5)
    gate, _ = await in_flight(channel, "the code is k1")
    stalled, channel.upkeep = channel.upkeep, channel.new_process()
    await channel.settle()
    assert len(channel.model.prompts) == 1

    channel.model.script = lambda prompt, schema: "The successor's summary."
    await channel.skip_the_wait()
    gate.open.set()
    await stalled.drain()
    assert (await channel.summary()).endswith(") The successor's summary.")


async def test_few_conversations_call_the_model_at_once(database):
    gate = Gate()
    async with opened(database, model=ScriptedModel(gate)) as channel:
        for number in range(5):
            channel.address = channel.address._replace(id=f"slack:T:C{number}")
            await channel.choose("graph")
            await channel.say("Ada leads Atlas", settle=False)
            channel.upkeep.wake(await channel.conversation())
        for _ in range(2):
            await gate.entered.acquire()
        assert await channel.facts() == []
        assert len(channel.model.prompts) == 2
        gate.open.set()
        await channel.upkeep.drain()
        assert len(channel.model.prompts) == 5


@BOTH_LAYERS
async def test_a_better_model_gets_what_was_set_aside_and_a_bad_one_does_not(channel, choice):
    async def restart_and_say(text):
        await channel.upkeep.close()
        channel.upkeep = channel.new_process()
        channel.model.prompts.clear()
        await channel.say(text)
        for _ in range(3):
            await channel.skip_the_wait()

    await channel.choose(*choice)
    channel.model.script = lambda prompt, schema: " "
    await restart_and_say("Ada leads k1")
    await restart_and_say("Bo leads k2")
    assert (await channel.owed()).set_aside
    assert "k1" not in "".join(it.split("New lines:")[-1] for it in channel.model.prompts)

    channel.model.script = faithful
    await restart_and_say("Cy leads k3")
    assert not (await channel.owed()).set_aside
    assert {"k1", "k2", "k3"} <= set(codes(await derived(channel)))


@pytest.mark.parametrize("name", ["auto", "summary", "summary-buffer", "graph"])
@one_engine
async def test_most_replies_need_no_plan_and_nothing_due_is_missed(channel, name):
    rng, next_step, said, planless = random.Random(name), planning.next_step, [], 0
    await channel.choose(name)
    await channel.overhear(filler(200))
    for _ in range(120):
        chance = rng.random()
        if said and chance < 0.03:
            await channel.erase(said.pop(rng.randrange(len(said))))
        elif said and chance < 0.06:
            await channel.add(channel.new("late", time=rng.choice(said).time - 1))
        with mock.patch.object(planning, "next_step", wraps=next_step) as plans:
            said.append(await channel.say("word " * (3000 if chance > 0.98 else 5)))
        planless += not plans.called
        conversation = await channel.conversation()
        policy = channel.manager.choice(conversation).policy
        assert await channel.database.read(next_step, conversation, policy, 4096) is None
    assert planless > 60


@BOTH_LAYERS
async def test_no_model_reads_a_conversation_while_it_is_being_erased(channel, choice):
    await channel.choose(*choice)
    get = conversations.get
    with mock.patch.object(conversations, "get", lambda *it: get(*it)._replace(erasing=True)):
        await channel.say("Ada leads k1", settle=False)
        await channel.settle()
    assert channel.model.prompts == []
    await channel.skip_the_wait()
    assert "k1" in await derived(channel)
