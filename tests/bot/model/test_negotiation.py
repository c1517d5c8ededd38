import pytest

from bot.model.chat import Usage
from memory.model import ContextOverflow, ModelError, ModelUnavailable, Turn
from tests.bot.model.asking import SCHEMA, TOOLS, ask
from tests.fakes.model import Answer, Chunks, Failure

LONG = [Turn("user", "many words " * 3_000)]


def chunk(content=None, finish_reason=None, **extra):
    return {"choices": [{"delta": {"content": content}, "finish_reason": finish_reason}], **extra}


async def test_a_running_count_is_charged_once(server, model):
    def count(written):
        return {"prompt_tokens": 500, "completion_tokens": written, "total_tokens": 500 + written}

    words = [chunk("word ", usage=count(written)) for written in range(1, 41)]
    server.queue(Chunks([*words, chunk(None, "stop", usage=count(40))]))
    usage = Usage()
    await ask(model, usage=usage)
    assert usage.tokens == 540


@pytest.mark.parametrize(
    "block",
    [
        {"type": "thinking", "thinking": [{"type": "text", "text": "private " * 20}]},
        {"type": "thinking", "thinking": "private " * 20},
        {"type": "reasoning", "summary": [{"type": "summary_text", "text": "private " * 20}]},
    ],
)
async def test_reasoning_in_blocks_is_counted_but_not_shown(recwarn, server, model, block):
    text = {"type": "text", "text": "Hi"}
    server.queue(Chunks([chunk([block]), chunk([block, text]), chunk(" there", "stop")]))
    usage = Usage()
    assert await ask(model, usage=usage) == "Hi there"
    assert usage.received_tokens >= 40
    assert not [warning for warning in recwarn if "serializ" in str(warning.message)]


async def test_a_brief_call_asks_for_the_least_effort_and_has_room_to_think(server, models):
    server.efforts, server.respond = {"low", "high"}, lambda body: Answer("Done", thinks=900)
    model = await models().get("gpt-oss-20b")
    assert await ask(model, brief=True) == await ask(model, brief=True) == "Done"
    assert [body["reasoning_effort"] for body in server.requests] == ["none", "low", "low"]
    assert server.requests[-1]["max_tokens"] == 100 + model.thinking_tokens


async def test_room_to_think_never_overflows_the_window(server, models):
    model = await models().get("local")
    await ask(model, [Turn("user", "word " * 3_000)], max_tokens=500, brief=True)
    assert 500 <= server.requests[0]["max_tokens"] <= 4_096 - 3_000


@pytest.mark.parametrize(
    ("name", "room"), [("gpt-4o", 0), ("gpt-6-luna", 0), ("gpt-6-astra", 4096)]
)
async def test_a_profile_says_who_needs_room(models, name, room):
    assert (await models().get(name)).thinking_tokens == room


async def test_the_default_model_behind_a_proxy_keeps_its_profile(server, model):
    server.serves = f"openai/{model.name}-2026-09-22"
    await ask(model, LONG)
    assert model.context_tokens > 100_000
    assert server.requests[0]["reasoning_effort"] == "none"


async def test_a_local_server_that_takes_any_name_is_known_by_its_answer(server, model):
    server.serves = "gemma-3-4b-it-Q4_K_M.gguf"
    await ask(model)
    assert (model.context_tokens, model.thinking_tokens) == (4_096, 1_024)


async def test_or_by_its_window(server, model):
    server.overflow_at = 4_096
    with pytest.raises(ContextOverflow):
        await ask(model, LONG)
    assert model.context_tokens == 4_096


@pytest.mark.parametrize(
    "refusal",
    [
        Failure(400, "Range of input length should be [1, 3072]"),
        Failure(422, "`inputs` tokens + `max_tokens` must be <= 4096."),
        Answer([], error={"message": "Trying to keep the first 6000 tokens."}),
    ],
)
async def test_any_refusal_of_a_long_prompt_may_be_an_overflow(server, model, refusal):
    await ask(model, tools=TOOLS)
    server.respond = lambda body: refusal
    with pytest.raises(ContextOverflow, match="model server"):
        await ask(model, LONG, tools=TOOLS)
    assert len(server.requests) == 2
    with pytest.raises(ModelError) as caught:
        await ask(model)
    assert not isinstance(caught.value, ContextOverflow)


async def test_no_credit_is_named_at_once(server, model):
    server.respond = lambda body: Failure(400, "Your credit balance is too low to access the API.")
    with pytest.raises(ModelUnavailable, match="out of credit"):
        await ask(model, LONG, tools=TOOLS)
    assert len(server.requests) == 1


@pytest.mark.parametrize("name", ["gpt-5.5-pro", "o3-pro"])
async def test_a_model_that_only_the_responses_api_serves_works(server, models, name):
    server.apis, server.efforts = {"responses"}, {"medium", "high"}
    model = await models().get(name)
    usage = Usage()
    assert await ask(model, usage=usage, schema=SCHEMA, brief=True) == "OK"
    assert usage.tokens == 4
    server.requests.clear()
    server.queue(Answer("So", finish_reason="length"))
    assert await ask(model, usage=usage, schema=SCHEMA) == "So"
    assert usage.cut_short
    [body] = server.requests
    assert body.original["text"]["format"]["schema"] == SCHEMA
