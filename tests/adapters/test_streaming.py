import asyncio
from functools import partial

import pytest

from adapters.platform import PlatformError
from adapters.splitting import split_markdown
from adapters.streaming import RateBudget, StreamedReply
from tests.fakes import PATIENCE


class Screen:
    def __init__(self, **messages):
        self.messages = messages
        self.requests = asyncio.Queue()

    async def send(self, text):
        message_id = f"m{len(self.messages)}"
        await self.edit(message_id, text)
        return message_id

    async def edit(self, message_id, text):
        self.requests.put_nowait(text)
        if "refused" in text:
            raise PlatformError("refused")
        self.messages[message_id] = text

    async def delete(self, message_id):
        del self.messages[message_id]

    async def next_request(self):
        return await asyncio.wait_for(self.requests.get(), PATIENCE)


def reply_on(screen, *budgets, interval=0):
    split = partial(split_markdown, limit=20)
    return StreamedReply(screen, split, budgets, interval=interval, existing=list(screen.messages))


async def test_text_complete_before_the_first_send_costs_one_request():
    async with reply_on(screen := Screen()) as reply:
        reply.write("Hello, ")
        reply.write("world")
        await reply.finish()
    assert screen.messages == {"m0": "Hello, world"}
    assert screen.requests.qsize() == 1


async def test_later_text_shows_before_the_end_and_spills_into_new_messages():
    async with reply_on(screen := Screen(), RateBudget(1000, 10)) as reply:
        reply.write("one")
        assert await screen.next_request() == "one"
        reply.write(" two")
        assert await screen.next_request() == "one two"
        reply.write(" three four five six")
        await reply.finish()
    assert screen.messages == {"m0": "one two three four", "m1": "five six"}
    assert reply.message_ids == ("m0", "m1")


async def test_a_spent_budget_holds_back_edits_but_not_first_or_final_text():
    budget = RateBudget(per_second=0.001, burst=1)
    budget.spend()
    async with reply_on(screen := Screen(), budget) as reply:
        reply.write("a")
        assert await screen.next_request() == "a"
        for letter in "bcd":
            reply.write(letter)
            await asyncio.sleep(0.005)
        await reply.finish()
    assert await screen.next_request() == "abcd"


async def test_blank_text_is_never_sent():
    async with reply_on(screen := Screen()) as reply:
        reply.write(" \n")
        await reply.finish()
    assert screen.requests.empty()


async def test_a_failure_mid_stream_surfaces_from_finish():
    async with reply_on(screen := Screen()) as reply:
        reply.write("refused")
        await screen.next_request()
        reply.write(" still")
        with pytest.raises(PlatformError):
            await reply.finish()
    assert screen.requests.empty()


async def test_existing_messages_are_overwritten_and_the_rest_deleted():
    async with reply_on(screen := Screen(a="old", b="older")) as reply:
        reply.write("new")
        await reply.finish()
    assert screen.messages == {"a": "new"}
    assert reply.message_ids == ("a",)


async def test_leaving_without_finishing_stops_the_stream():
    before = asyncio.all_tasks()
    async with reply_on(screen := Screen(), interval=60) as reply:
        reply.write("a")
        await screen.next_request()
    assert asyncio.all_tasks() == before


async def test_a_status_stands_in_for_the_answer_until_more_is_written():
    async with reply_on(screen := Screen()) as reply:
        reply.status("Searching")
        assert await screen.next_request() == "Searching"
        reply.write("Found")
        assert await screen.next_request() == "Found"
        reply.status("Reading")
        assert await screen.next_request() == "Reading"
        reply.write(" it")
        await reply.finish()
    assert screen.messages == {"m0": "Found it"}


async def test_a_status_after_a_retraction_leaves_nothing_of_the_earlier_text():
    async with reply_on(screen := Screen()) as reply:
        reply.write("one two three four five six")
        await screen.next_request(), await screen.next_request()
        reply.retract()
        reply.status("Searching")
        await screen.next_request()
        assert screen.messages == {"m0": "Searching"}
        reply.write("No")
        await reply.finish()
    assert screen.messages == {"m0": "No"}


async def test_a_retraction_and_a_shorter_answer_leave_only_that_answer():
    async with reply_on(screen := Screen()) as reply:
        reply.write("one two three four five six")
        await screen.next_request(), await screen.next_request()
        reply.retract()
        reply.write("No")
        await reply.finish()
    assert (screen.messages, reply.message_ids) == ({"m0": "No"}, ("m0",))


@pytest.mark.parametrize("finished", [True, False])
async def test_a_status_that_no_answer_follows_is_deleted(finished):
    async with reply_on(screen := Screen()) as reply:
        reply.status("Searching")
        await screen.next_request()
        if finished:
            await reply.finish()
    assert screen.messages == {}
