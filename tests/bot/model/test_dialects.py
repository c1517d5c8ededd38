"""Reasoning and tools through each extra's own client. Skipped where it is not installed."""

import json

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from bot.model.chat import Usage
from tests.bot.model.asking import TOOLS, answered, ask, search
from tests.bot.model.test_extras import ANSWERS, COUNTS, VARIABLES, events

ARGUMENTS = {"query": "key"}
SIGNATURE = "c2lnbmVk"


def anthropic_block(index, block, *deltas):
    yield {"type": "content_block_start", "index": index, "content_block": block}
    for delta in deltas:
        yield {"type": "content_block_delta", "index": index, "delta": delta}
    yield {"type": "content_block_stop", "index": index}


def gemini(parts, written, **candidate):
    usage = {"promptTokenCount": 7, "candidatesTokenCount": written, "totalTokenCount": 7 + written}
    return {"candidates": [{"content": {"parts": parts}, **candidate}], "usageMetadata": usage}


def ollama(**message):
    return json.dumps({"message": {"role": "assistant", "content": "", **message}, "done": False})


CALLS = {
    "anthropic": events(
        {"type": "message_start", "message": {"model": "m", "content": [], "usage": COUNTS}},
        *anthropic_block(
            0,
            {"type": "thinking", "thinking": "", "signature": ""},
            {"type": "thinking_delta", "thinking": "Hmm."},
            {"type": "signature_delta", "signature": SIGNATURE},
        ),
        *anthropic_block(1, {"type": "redacted_thinking", "data": "sealed"}),
        *anthropic_block(
            2,
            {"type": "tool_use", "id": "toolu_1", "name": "search", "input": {}},
            {"type": "input_json_delta", "partial_json": '{"query": '},
            {"type": "input_json_delta", "partial_json": '"key"}'},
        ),
        {"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": COUNTS},
        {"type": "message_stop"},
    ),
    "google_genai": events(
        gemini(
            [
                {
                    "functionCall": {"name": "search", "args": ARGUMENTS},
                    "thoughtSignature": SIGNATURE,
                }
            ],
            2,
        ),
        gemini([{"text": ""}], 3, finishReason="STOP"),
    ),
    "groq": events(
        {
            "choices": [
                {
                    "delta": {
                        "role": "assistant",
                        "tool_calls": [
                            {
                                "index": 0,
                                "id": "call_1",
                                "type": "function",
                                "function": {"name": "search", "arguments": json.dumps(ARGUMENTS)},
                            }
                        ],
                    },
                    "finish_reason": "tool_calls",
                }
            ]
        }
    ),
    "ollama": "\n".join(
        [
            ollama(thinking="Hmm."),
            ollama(tool_calls=[{"function": {"name": "search", "arguments": ARGUMENTS}}]),
            json.dumps({"message": {"role": "assistant"}, "done": True, "done_reason": "stop"}),
        ]
    ),
}
SENT_BACK = {
    "anthropic": ['"thinking": "Hmm."', f'"signature": "{SIGNATURE}"', '"data": "sealed"'],
    "google_genai": [f'"thoughtSignature": "{SIGNATURE}"', '"functionResponse"'],
    "groq": ['"tool_call_id": "call_1"'],
    "ollama": ['"thinking": "Hmm."'],
}


class Server:
    """Sends what is queued, and after that a short answer. A tuple is a status and its error."""

    def __init__(self):
        self.bodies, self.queue, self.provider = [], [], None

    async def answer(self, request):
        self.bodies.append(json.dumps(await request.json()))
        reply = self.queue.pop(0) if self.queue else ANSWERS[self.provider]
        if isinstance(reply, tuple):
            return web.json_response({"error": reply[1]}, status=reply[0])
        return web.Response(text=reply, content_type="text/event-stream")


@pytest.fixture
async def native(models, monkeypatch):
    """Gives a server, and the named model pointed at it."""
    server, app = Server(), web.Application()
    app.router.add_post("/{path:.*}", server.answer)

    async def connect(name, **settings):
        server.provider = name.partition(":")[0]
        pytest.importorskip(f"langchain_{server.provider}")
        url, key = VARIABLES[server.provider]
        monkeypatch.setenv(url, str(listening.make_url("")))
        monkeypatch.setenv(key, "fake")
        return server, await models(**settings).get(name)

    async with TestServer(app, host="127.0.0.1") as listening:
        yield connect


@pytest.mark.parametrize(
    "name",
    ["anthropic:claude-sonnet-5-6", "google_genai:gemini-3.5-flash", "groq:any", "ollama:qwen3"],
)
async def test_a_call_goes_back_with_what_its_provider_requires(native, name):
    server, model = await native(name)
    server.queue.append(CALLS[server.provider])
    turn = await search(model)
    assert [(call.name, call.arguments) for call in turn.calls] == [("search", ARGUMENTS)]
    assert await ask(model, answered(turn), tools=TOOLS) == "Hi"
    for expected in (*SENT_BACK[server.provider], "flowerpot"):
        assert expected in server.bodies[1]
    assert server.bodies[1].replace("\\", "").count('{"query": "key"}') == 1
    assert await ask(model, answered(turn), tools=TOOLS, must_answer=True) == "Hi"
    assert "flowerpot" in server.bodies[2]
    assert "Search the chat" not in server.bodies[2]
    assert len(server.bodies) == 3


@pytest.mark.parametrize(
    ("name", "effort", "cap"),
    [
        ("anthropic:claude-sonnet-5-6", '"effort": "low"', '"max_tokens": 4196'),
        ("google_genai:gemini-3.5-flash", '"MINIMAL"', '"maxOutputTokens": 4196'),
        ("groq:qwen/qwen3.6-27b", '"reasoning_effort": "none"', '"max_tokens": 4196'),
        ("ollama:qwen3", '"think": false', '"num_predict": 1124'),
        ("ollama:gpt-oss:20b", '"think": "low"', '"num_predict": 1124'),
    ],
)
async def test_a_brief_call_thinks_little_and_has_room(native, name, effort, cap):
    server, model = await native(name)
    assert await ask(model, brief=True) == "Hi"
    assert effort in server.bodies[0]
    assert cap in server.bodies[0]


async def test_a_gemini_that_cannot_stop_thinking_gets_a_small_budget(native):
    server, model = await native("google_genai:gemini-2.5-pro")
    message = "Budget 0 is invalid. This model only works in thinking mode."
    server.queue.append((400, {"code": 400, "message": message, "status": "INVALID_ARGUMENT"}))
    assert await ask(model, brief=True) == "Hi"
    assert ['udget": 0' in server.bodies[0], 'udget": 512' in server.bodies[1]] == [True, True]


async def test_ollama_answers_with_a_model_that_neither_thinks_nor_calls(native):
    server, model = await native("ollama:gemma3")
    server.queue += [(400, f'"gemma3" does not support {what}') for what in ("thinking", "tools")]
    assert await ask(model, tools=TOOLS) == await ask(model, tools=TOOLS) == "Hi"
    assert (model.takes_tools, len(server.bodies)) == (False, 4)


@pytest.mark.parametrize("name", ["claude-sonnet-5-6", "claude-sonnet-5-6-without-a-profile"])
async def test_a_temperature_that_langchain_refuses_is_left_out(native, name):
    server, model = await native(f"anthropic:{name}", temperature=0.2)
    assert await ask(model) == "Hi"
    assert "temperature" not in server.bodies[0]
    assert model.ignores_temperature


async def test_geminis_reports_add_up_to_its_last(native):
    server, model = await native("google_genai:gemini-3.5-flash")
    parts = [gemini([{"text": "a"}], 1), gemini([{"text": "b"}], 30, finishReason="STOP")]
    server.queue.append(events(*parts))
    usage = Usage()
    await ask(model, usage=usage)
    assert usage.tokens == 37
