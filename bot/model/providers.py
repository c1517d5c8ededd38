"""What each provider needs installed and set, and what it calls each parameter."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

from bot.settings import Settings
from memory.model import Tool

OPENAI_URL = "https://api.openai.com/v1"

Parameters = dict[str, Any]
# Not a level of effort: it asks Ollama to hand over the reasoning, which it wants back with tools.
SHOW_REASONING = "shown"


@dataclass(frozen=True, slots=True)
class RequestOptions:
    """One request's options. Those that are None or False are not sent."""

    model: str
    max_tokens: int
    context_tokens: int
    schema: Mapping[str, object] | None
    temperature: float | None
    reasoning_effort: str | None
    old_cap_name: bool
    ask_for_usage: bool
    responses_api: bool
    tools: Sequence[Tool]


def _without_none(**parameters: object) -> Parameters:
    return {name: value for name, value in parameters.items() if value is not None}


def _response_format(request: RequestOptions) -> Parameters | None:
    if request.schema is None:
        return None
    schema = {"name": "answer", "strict": True, "schema": request.schema}
    return {"type": "json_schema", "json_schema": schema}


def _common(request: RequestOptions) -> Parameters:
    return _without_none(max_tokens=request.max_tokens, temperature=request.temperature)


def _openai_responses(request: RequestOptions) -> Parameters:
    schema = {"type": "json_schema", "name": "answer", "strict": True, "schema": request.schema}
    return _common(request) | _without_none(
        reasoning_effort=request.reasoning_effort,
        text={"format": schema} if request.schema else None,
        # OpenAI keeps nothing, so the reasoning travels with the tool calls, encrypted.
        store=False,
        include=["reasoning.encrypted_content"] if request.tools else None,
    )


def _openai(request: RequestOptions) -> Parameters:
    if request.responses_api:
        return _openai_responses(request)
    # Sent as they stand: LangChain would rename the cap, and parse a schema's answer on its own.
    body = _without_none(
        temperature=request.temperature,
        reasoning_effort=request.reasoning_effort,
        response_format=_response_format(request),
    )
    body["max_tokens" if request.old_cap_name else "max_completion_tokens"] = request.max_tokens
    return {"extra_body": body, "stream_usage": request.ask_for_usage}


def _anthropic(request: RequestOptions) -> Parameters:
    # LangChain's own `reasoning_effort` would also turn thinking on.
    output = _without_none(
        format={"type": "json_schema", "schema": request.schema} if request.schema else None,
        effort=request.reasoning_effort,
    )
    return _common(request) | _without_none(output_config=output or None)


def _gemini(request: RequestOptions) -> Parameters:
    # Gemini 2 knows only budgets, and no level turns thinking off.
    effort = request.reasoning_effort
    budgets = {"none": 0} | ({"low": 512} if request.model.startswith("gemini-2") else {})
    return _without_none(
        thinking_budget=budgets.get(effort or ""),
        thinking_level=None if effort in budgets else effort,
        max_output_tokens=request.max_tokens,
        temperature=request.temperature,
        response_mime_type="application/json" if request.schema else None,
        response_json_schema=request.schema,
    )


def _groq(request: RequestOptions) -> Parameters:
    return _common(request) | _without_none(
        response_format=_response_format(request), reasoning_effort=request.reasoning_effort
    )


def _ollama(request: RequestOptions) -> Parameters:
    # Without num_ctx, Ollama silently cuts the prompt to its own default window.
    options = _without_none(
        num_predict=request.max_tokens,
        num_ctx=request.context_tokens,
        temperature=request.temperature,
    )
    effort = request.reasoning_effort or ""
    least = "low" if "gpt-oss" in request.model else False  # That model ignores False.
    reasoning = {"": None, "none": least, SHOW_REASONING: True}.get(effort, effort)
    return _without_none(options=options, format=request.schema, reasoning=reasoning)


@dataclass(frozen=True, slots=True)
class Provider:
    name: str
    """As LangChain spells it."""
    parameters: Callable[[RequestOptions], Parameters] = _common
    extra: str | None = None
    keys: tuple[str, ...] = ()
    """Any one of these variables will do."""
    efforts: tuple[str, ...] = ()
    """The low levels of effort to try, in turn, on a model whose profile lists none."""

    def missing(self, settings: Settings) -> str | None:
        """What to install or set before it can work, found without importing it."""
        if self is OPENAI and not (settings.openai_api_key or settings.openai_base_url):
            return "No model is set. Set OPENAI_API_KEY, or OPENAI_BASE_URL for a local server."
        if self.extra and not find_spec(f"langchain_{self.name}"):
            return (
                f"The {self.extra} extra is missing. In a checkout, run pip install -e "
                f'".[{self.extra}]"; otherwise install Backscroll again with [{self.extra}].'
            )
        if self.keys and not any(map(os.environ.get, self.keys)):
            return f"The model has no key. Set {self.keys[0]}."
        return None


OPENAI = Provider("openai", _openai, efforts=("none", "low"))
OLLAMA = Provider("ollama", _ollama, "ollama", efforts=("none", "low"))

# LangChain's other providers work once their package is installed, without structured output.
_OTHERS = (
    "anthropic_bedrock azure_ai azure_openai baseten bedrock bedrock_converse cohere deepseek "
    "fireworks google_vertexai huggingface ibm litellm mistralai nvidia openrouter perplexity "
    "together upstage xai"
)
_PROVIDERS = {
    provider.name: provider
    for provider in (
        OPENAI,
        Provider("anthropic", _anthropic, "anthropic", ("ANTHROPIC_API_KEY",)),
        Provider(
            "google_genai", _gemini, "gemini", ("GOOGLE_API_KEY", "GEMINI_API_KEY"), ("none", "low")
        ),
        Provider("groq", _groq, "groq", ("GROQ_API_KEY",), ("none", "low")),
        OLLAMA,
        *map(Provider, _OTHERS.split()),
    )
}
_PROVIDERS["gemini"] = _PROVIDERS["google_genai"]


def split_name(name: str) -> tuple[Provider, str]:
    """A name with no known prefix, such as `llama3.2:3b`, goes whole to the OpenAI server."""
    prefix, _, model = name.partition(":")
    if model and prefix in _PROVIDERS:
        return _PROVIDERS[prefix], model
    return OPENAI, name
