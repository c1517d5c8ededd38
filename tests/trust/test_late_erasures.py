"""An erasure that comes after a prompt was read, but before it is sent."""

import asyncio

import pytest

from bot.limits.meter import Meter
from memory.erasure import policy
from storage import conversations
from storage.conversations import space_of
from storage.messages import profiles
from storage.messages.erasing import Selection
from tests.fakes.model import prompt_of
from tests.harness import UPKEEP_MODEL, until

SECRET = "the spare key is under the flowerpot"


@pytest.fixture
def delete_before_the_next_request(bot, monkeypatch):
    def arm(said, purpose):
        async def reserve_late(meter, reservation):
            if reservation.purpose == purpose and not deleted.is_set():
                deleted.set()
                await bot.chat.delete(said)
                await bot.until_erased(SECRET, said.channel)
                bot.model.requests.clear()
            return await reserve(meter, reservation)

        reserve, deleted = Meter._reserve, asyncio.Event()
        monkeypatch.setattr(Meter, "_reserve", reserve_late)
        return deleted

    return arm


def sent(bot, model="chat"):
    return "\n".join(prompt_of(body) for body in bot.model.requests if body["model"] == model)


async def overhear_secret(bot, **settings):
    await bot.start(**settings)
    await bot.command("/memory listen on")
    said = await bot.overhear(SECRET, by=bot.bo)
    await bot.overhear("we decided that the boiler gets serviced on Monday", by=bot.bo)
    return said


async def test_a_reply_starts_over(bot, delete_before_the_next_request):
    delete_before_the_next_request(await overhear_secret(bot), "replies")
    await bot.ask("where is the spare key?")
    assert "boiler" in sent(bot) and "flowerpot" not in sent(bot)


async def test_a_catch_up_starts_over(bot, delete_before_the_next_request):
    delete_before_the_next_request(await overhear_secret(bot), "replies")
    await bot.command("/catchup 1d", containing="boiler")
    assert "boiler" in sent(bot) and "flowerpot" not in sent(bot)


@pytest.mark.parametrize("memory_type", ["summary", "graph"])
async def test_upkeep_starts_over(bot, delete_before_the_next_request, memory_type):
    said = await overhear_secret(bot, memory_type=memory_type)
    deleted = delete_before_the_next_request(said, "upkeep")
    await bot.ask("good morning")
    await until(deleted.is_set)
    await bot.services.upkeep.drain()
    assert "boiler" in sent(bot, UPKEEP_MODEL) and "flowerpot" not in sent(bot, UPKEEP_MODEL)


async def test_so_does_a_catch_up_that_reads_the_platform(bot, monkeypatch):
    async def reserve_late(meter, reservation):
        if not deleted:
            deleted.append(await bot.chat.delete(said))
            await until(was_erased)
        return await reserve(meter, reservation)

    async def was_erased():
        return (await bot.services.database.read(conversations.find, here)).epoch

    reserve, deleted, here = Meter._reserve, [], bot.general.conversation
    monkeypatch.setattr(Meter, "_reserve", reserve_late)
    said = bot.chat.seed(bot.general, bot.bo, SECRET)
    bot.chat.seed(bot.general, bot.bo, "we decided that the boiler gets serviced on Monday")
    await bot.command("/catchup 1d", containing="boiler")
    assert "boiler" in sent(bot) and "flowerpot" not in sent(bot)


async def test_a_catch_up_waits_out_an_erasure_of_other_messages(bot, monkeypatch):
    async def reserve_late(meter, reservation):
        if not begun:
            write, here = bot.services.database.write, bot.general.conversation
            key = (await bot.services.database.read(conversations.find, here)).key
            begun.append(await write(policy.begin, key, Selection(author_id="nobody"), "slow"))
        return await reserve(meter, reservation)

    reserve, begun = Meter._reserve, []
    await overhear_secret(bot)
    monkeypatch.setattr(Meter, "_reserve", reserve_late)
    await bot.command("/catchup 1d", containing="boiler")
    assert begun and len(bot.model.requests) == 1


async def test_a_reply_starts_over_without_the_askers_own_note(bot, monkeypatch):
    async def reserve_late(meter, reservation):
        if not erased:
            forgetting, space = bot.services.forgetting, space_of(bot.general.conversation)
            erased.append(await forgetting.erase(profiles.address_in(space), Selection()))
        return await reserve(meter, reservation)

    reserve, erased = Meter._reserve, []
    await bot.command(f"/memory me {SECRET}")
    await bot.ask("hello")
    assert "flowerpot" in bot.prompt
    monkeypatch.setattr(Meter, "_reserve", reserve_late)
    await bot.ask("where is it?")
    assert "where is it?" in bot.prompt and "flowerpot" not in bot.prompt
