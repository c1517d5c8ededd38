"""Each extra's own client against one canned answer. Skipped where it is not installed."""

import json

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from bot.model.chat import Usage
from memory.model import ContextOverflow, Image, ModelUnavailable, Turn
from tests.bot.model.asking import SCHEMA, ask


def events(*payloads):
    lines = (
        (f"event: {payload['type']}\n" if "type" in payload else "")
        + f"data: {json.dumps(payload)}\n\n"
        for payload in payloads
    )
    return "".join(lines)


COUNTS = {"input_tokens": 7, "output_tokens": 3}
ANSWERS = {
    "anthropic": events(
        {"type": "message_start", "message": {"model": "m", "content": [], "usage": COUNTS}},
        {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": "Hi"}},
        {"type": "message_delta", "delta": {"stop_reason": "max_tokens"}, "usage": COUNTS},
        {"type": "message_stop"},
    ),
    "google_genai": events(
        {
            "candidates": [{"content": {"parts": [{"text": "Hi"}]}, "finishReason": "MAX_TOKENS"}],
            "usageMetadata": {"promptTokenCount": 7, "totalTokenCount": 10},
        }
    ),
    "groq": events(
        {
            "choices": [
                {"delta": {"role": "assistant", "content": "Hi"}, "finish_reason": "length"}
            ],
            "x_groq": {"usage": {"prompt_tokens": 7, "completion_tokens": 3, "total_tokens": 10}},
        }
    ),
    "ollama": json.dumps(
        {
            "message": {"role": "assistant", "content": "Hi"},
            "done": True,
            "done_reason": "length",
            "prompt_eval_count": 7,
            "eval_count": 3,
        }
    ),
}
# Groq cannot stream a schema's answer, so LangChain asks for it whole.
GROQ_WHOLE = {
    "choices": [{"message": {"role": "assistant", "content": "Hi"}, "finish_reason": "length"}],
    "usage": {"prompt_tokens": 7, "completion_tokens": 3, "total_tokens": 10},
}
VARIABLES = {
    "anthropic": ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY"),
    "google_genai": ("GOOGLE_GEMINI_BASE_URL", "GOOGLE_API_KEY"),
    "groq": ("GROQ_API_BASE", "GROQ_API_KEY"),
    "ollama": ("OLLAMA_HOST", "OLLAMA_API_KEY"),
}
SENT = {
    "anthropic": ['"max_tokens": 100', '"output_config"'],
    "google_genai": ['"maxOutputTokens": 100', '"responseJsonSchema"'],
    "groq": ['"max_tokens": 100', '"response_format"'],
    "ollama": ['"num_predict": 100', '"num_ctx": 4096', '"format"'],
}


@pytest.mark.parametrize("provider", ANSWERS)
async def test_speaks_the_providers_own_dialect(models, monkeypatch, provider):
    pytest.importorskip(f"langchain_{provider}")
    bodies, errors = [], []

    async def answer(request):
        bodies.append(json.dumps(await request.json()))
        if errors:
            return web.json_response({"error": errors[-1]}, status=errors[-1]["code"])
        if provider == "groq" and '"response_format"' in bodies[-1]:
            return web.json_response(GROQ_WHOLE)
        return web.Response(text=ANSWERS[provider], content_type="text/event-stream")

    app = web.Application()
    app.router.add_post("/{path:.*}", answer)
    async with TestServer(app, host="127.0.0.1") as server:
        url, key = VARIABLES[provider]
        monkeypatch.setenv(url, str(server.make_url("")))
        monkeypatch.setenv(key, "fake")
        model = await models(temperature=0.5).get(f"{provider}:m")
        turns = [Turn("system", "Be brief."), Turn("user", "Hi", (Image("image/png", b"png"),))]
        usage = Usage()
        assert await ask(model, turns, usage=usage, schema=SCHEMA) == "Hi"
        assert (usage.tokens, usage.cut_short) == (10, True)
        for expected in (*SENT[provider], '"temperature": 0.5', "cG5n", "Be brief."):
            assert expected in bodies[0]
        assert await ask(model) == "Hi"

        errors.append({"code": 401, "message": "Bad key"})
        with pytest.raises(ModelUnavailable, match="API key"):
            await ask(model)
        errors.append({"code": 400, "message": "prompt is too long"})
        with pytest.raises(ContextOverflow):
            await ask(model)
