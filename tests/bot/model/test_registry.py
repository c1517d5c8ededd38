import asyncio
import os
import subprocess
import sys
from pathlib import Path

import pytest
from langchain_core.callbacks import CallbackManager
from langchain_core.tracers import LangChainTracer
from langsmith.utils import get_env_var

from bot.settings import DEFAULT_MODEL, SettingsError
from memory.model import ModelUnavailable
from tests.bot.model.asking import ask


async def test_a_model_is_loaded_once(models):
    registry = models()
    first, second = await asyncio.gather(registry.get(), registry.get(DEFAULT_MODEL))
    assert first is second is await registry.get()


@pytest.mark.parametrize("name", ["llama3.2:3b", "org/model", "claude-x", "gpt-5-codex"])
async def test_other_names_go_to_the_compatible_server(server, models, name):
    await ask(await models().get(name))
    await ask(await models().get(f"openai:{name}"))
    assert [body["model"] for body in server.requests] == [name, name]


async def test_the_window_is_the_setting_else_the_profile_else_small(models):
    hosted = {"openai_base_url": None, "openai_api_key": "sk-unused"}
    assert (await models(**hosted, context_tokens=9_000).get()).context_tokens == 9_000
    assert (await models(**hosted).get()).context_tokens > 100_000
    assert (await models().get()).context_tokens > 100_000
    assert (await models().get("llama3.2:3b")).context_tokens == 4_096


async def test_openai_gets_the_new_cap_and_the_least_reasoning(server, models, monkeypatch):
    monkeypatch.setattr("bot.model.backend.OPENAI_URL", server.url)
    await ask(await models().get())
    [body] = server.requests
    assert (body["max_completion_tokens"], body["reasoning_effort"]) == (100, "none")


@pytest.mark.parametrize(
    ("name", "fix"),
    [(None, "OPENAI_API_KEY"), ("groq:x", r"\[groq\]|GROQ_API_KEY"), ("upstage:x", "Install")],
)
async def test_a_model_that_is_not_set_up_names_its_fix(models, monkeypatch, name, fix):
    monkeypatch.delenv("GROQ_API_KEY", raising=False)
    model = await models(openai_base_url=None).get(name)
    assert not model.configured
    with pytest.raises(ModelUnavailable, match=fix):
        await ask(model)


def test_no_model_means_no_langchain():
    script = (
        "import asyncio, sys; from bot.model import probe, registry; "
        "settings = registry.Settings(OPENAI_API_KEY=None, OPENAI_BASE_URL=None); "
        "asyncio.run(registry.Models(settings).get('any')); "
        "print([name for name in sys.modules if name.startswith(('langchain', 'openai'))])"
    )
    root = Path(__file__).parents[3]
    assert subprocess.check_output([sys.executable, "-c", script], cwd=root).strip() == b"[]"


async def test_langsmith_variables_are_not_obeyed(server, models, monkeypatch):
    for name in ("LANGSMITH_TRACING", "LANGCHAIN_TRACING_V2"):
        monkeypatch.setenv(name, "true")
    for name in ("LANGSMITH_ENDPOINT", "LANGSMITH_GATEWAY"):
        monkeypatch.setenv(name, f"{server.url}/elsewhere")
    get_env_var.cache_clear()
    assert await ask(await models().get()) == "OK"
    assert not any(
        isinstance(each, LangChainTracer) for each in CallbackManager.configure().handlers
    )
    assert not [name for name in os.environ if name.startswith(("LANGSMITH_", "LANGCHAIN_"))]


async def test_embeddings_are_sent_as_text(server, models):
    assert models().embeddings() is None
    embeddings = models(embeddings="openai:any").embeddings()
    cat, again = await asyncio.to_thread(embeddings.embed_documents, ["a cat", "a cat"])
    assert cat == again
    assert server.embedding_requests[0]["input"] == ["a cat", "a cat"]
    with pytest.raises(SettingsError, match="BACKSCROLL_EMBEDDINGS"):
        models(embeddings="no-provider").embeddings()
