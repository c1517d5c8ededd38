import asyncio
import traceback

import pytest

from bot.model.chat import Usage
from bot.model.errors import ImagesUnsupported
from bot.model.events import Text
from memory.model import ContextOverflow, Image, ModelError, ModelUnavailable, Turn
from tests.bot.model.asking import SCHEMA, TURNS, ask
from tests.fakes import PATIENCE
from tests.fakes.model import CUT, EMPTY, ERROR_IN_200, OVERFLOWS, Answer, Failure, hang

PICTURE = [Turn("user", "What is this?", (Image("image/png", b"png"),))]


async def test_text_arrives_before_the_answer_ends(server, model):
    released = server.gate(["<thi", "nk>x</think>\nHi", " there"], after=2)
    usage = Usage()
    stream = model.stream(TURNS, 100, usage)
    assert await anext(stream) == Text("Hi")
    released.set()
    assert [event async for event in stream] == [Text(" there")]
    assert (usage.tokens, usage.cut_short) == (10, False)


async def test_hidden_text_is_counted_when_the_server_reports_nothing(server, model):
    server.reports_usage = False
    server.queue(list("<think>" + "some more words " * 25 + "</think>Hi"))
    usage = Usage()
    assert await ask(model, max_tokens=500, usage=usage) == "Hi"
    assert usage.tokens is None
    assert 90 < usage.received_tokens < 120


async def test_learns_that_a_model_omits_the_opening_tag(server, model):
    server.respond = lambda body: ["Hmm.", "</think>", "Hi"]
    await ask(model)
    assert await ask(model) == "Hi"
    server.queue(["No", " thoughts"])
    assert await ask(model) == "No thoughts"


@pytest.mark.parametrize("chunks", [["word "] * 500, ["word " * 500]])
async def test_stops_a_server_that_ignores_the_cap(server, model, chunks):
    server.gate(chunks, after=len(chunks))
    usage = Usage()
    assert 20 <= len((await ask(model, max_tokens=20, usage=usage)).split()) <= 40
    assert usage.cut_short


async def test_reports_that_the_cap_ended_the_answer(server, model):
    server.queue(Answer("So", finish_reason="length"), Answer("<think>", finish_reason="length"))
    usage = Usage()
    assert await ask(model, usage=usage) == "So"
    assert usage.cut_short
    with pytest.raises(ModelError, match="BACKSCROLL_REPLY_TOKENS"):
        await ask(model)


@pytest.mark.parametrize(
    ("reply", "kind", "words"),
    [
        (Failure(401), ModelUnavailable, "API key"),
        (Failure(403, fields={"code": "model_not_found"}), ModelUnavailable, "BACKSCROLL_MODEL"),
        (Failure(404), ModelUnavailable, "BACKSCROLL_MODEL"),
        (Failure(429), ModelUnavailable, "limiting"),
        (Failure(429, fields={"code": "insufficient_quota"}), ModelUnavailable, "credit"),
        (Failure(503), ModelUnavailable, "503"),
        (Failure(400), ModelError, "rejected"),
        (EMPTY, ModelError, "empty"),
        (Answer([], finish_reason=None), ModelError, "empty"),
        (Answer("<think>x</think> "), ModelError, "empty"),
        (CUT, ModelError, "cut off"),
        (Answer("Half", drop=True), ModelError, "cut off"),
        (Answer("Half", finish_reason="error"), ModelError, "cut off"),
        (Answer("Half", error={"message": "Server detail"}), ModelError, "cut off"),
        (Answer("Half", finish_reason="content_filter"), ModelError, "blocked"),
        (Answer([], refusal="Server detail"), ModelError, "blocked"),
        (ERROR_IN_200, ModelError, "model server"),
        (Answer([], error={"code": "context_length_exceeded"}), ContextOverflow, "too long"),
        *((overflow, ContextOverflow, "too long") for overflow in OVERFLOWS.values()),
    ],
)
async def test_a_fault_is_one_plain_line(server, model, reply, kind, words):
    server.respond = lambda body: reply
    with pytest.raises(kind, match=words) as caught:
        await ask(model)
    assert "Server detail" not in "".join(traceback.format_exception(caught.value))
    server.queue("Back")
    assert await ask(model) == "Back"


async def test_rides_out_a_brief_outage(server, model):
    server.queue(Failure(429), Failure(500))
    assert await ask(model) == "OK"


@pytest.mark.parametrize("chunks_first", [0, 1])
async def test_a_hang_times_out(server, models, chunks_first):
    server.gate(["a", "b"], after=chunks_first)
    with pytest.raises(ModelError, match=r"too long|cut off"):
        await ask(await models(model_timeout=0.1).get())


async def test_an_unreachable_server_is_unavailable(server, model, monkeypatch):
    monkeypatch.setattr("openai._base_client.INITIAL_RETRY_DELAY", 0)
    await server.__aexit__()
    with pytest.raises(ModelUnavailable, match="cannot be reached"):
        await ask(model)


async def test_abandoning_an_answer_hangs_up(server, model):
    server.gate(["a", "b"], after=1)
    stream = model.stream(TURNS, 100, Usage())
    await anext(stream)
    server.queue(hang())
    waiting = asyncio.create_task(ask(model))
    await server.wait_for_requests(2)
    waiting.cancel()
    await stream.aclose()
    async with asyncio.timeout(PATIENCE):
        while server.active:  # noqa: ASYNC110
            await asyncio.sleep(0.005)
    assert waiting.cancelled()


async def test_sends_only_what_it_must(server, model):
    await ask(model, [Turn("user", "{x} \0 \ud800")])
    assert server.requests == [
        {
            "model": model.name,
            "messages": [{"role": "user", "content": "{x} \0 ?"}],
            "max_tokens": 100,
            "reasoning_effort": "none",
            "stream": True,
            "stream_options": {"include_usage": True},
        }
    ]


async def test_does_without_what_a_server_refuses_and_remembers(server, models):
    server.rejected_parameters = {"max_tokens", "temperature", "stream_options"}
    model = await models(temperature=0).get()
    assert await ask(model) == await ask(model) == "OK"
    assert server.requests[0]["temperature"] == 0
    assert len(server.requests) == 5
    assert server.requests[-1]["max_completion_tokens"] == 100


async def test_folds_the_system_prompt_in_for_a_template_without_one(server, model):
    server.queue(Failure(400, "System role not supported"))
    await ask(model)
    assert server.requests[-1]["messages"] == [{"role": "user", "content": "Be brief.\n\nHi"}]


async def test_a_schema_is_dropped_only_once_it_proves_to_be_the_fault(server, models):
    model = await models().get("local")
    server.queue(Failure(400), Failure(400))
    with pytest.raises(ModelError):
        await ask(model, schema=SCHEMA)
    assert await ask(model, schema=SCHEMA) == "OK"
    assert server.requests[-1]["response_format"]["json_schema"]["schema"] == SCHEMA

    server.structured_output = False
    server.requests.clear()
    assert await ask(model, schema=SCHEMA) == await ask(model, schema=SCHEMA) == "OK"
    assert ["response_format" in body for body in server.requests] == [True, False, False]


async def test_images_are_sent_or_reported(server, model):
    await ask(model, PICTURE)
    image = server.requests[0]["messages"][0]["content"][1]
    assert image["image_url"]["url"] == "data:image/png;base64,cG5n"
    server.vision = False
    with pytest.raises(ImagesUnsupported):
        await ask(model, PICTURE)


async def test_more_streams_than_a_default_pool_run_at_once(server, model):
    released = asyncio.Event()
    server.respond = lambda body: Answer(body["messages"][0]["content"], gate=released)
    questions = [str(number) for number in range(200)]
    answers = asyncio.gather(*(ask(model, [Turn("user", text)]) for text in questions))
    await server.wait_for_requests(len(questions))
    released.set()
    assert await answers == questions


async def test_an_overflow_may_come_as_a_server_error(server, model):
    server.respond = lambda body: Failure(500, "Prediction failed: input too large")
    with pytest.raises(ContextOverflow):
        await ask(model)
