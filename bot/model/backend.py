"""One LangChain model: turns in, typed events out. Importing this takes a second."""

from base64 import b64encode
from collections.abc import AsyncGenerator, Iterator, Sequence
from contextlib import aclosing
from typing import cast

import httpx2
import openai
from langchain.chat_models import init_chat_model
from langchain.embeddings import Embeddings, init_embeddings
from langchain_core.messages import (
    AIMessage,
    AIMessageChunk,
    BaseMessage,
    HumanMessage,
    SystemMessage,
)

from bot.model.events import End, Event, Reasoning, Text, TokenCount
from bot.model.providers import OPENAI, OPENAI_URL, Parameters, Provider, RequestOptions
from bot.settings import DEFAULT_MODEL, Settings
from memory.model import Turn

_CONNECT_SECONDS = 10
_ROLES: dict[str, type[BaseMessage]] = {
    "system": SystemMessage,
    "user": HumanMessage,
    "assistant": AIMessage,
}
# LangChain's common word first. Not every provider has one, and "other" hides an "error".
_FINISH_KEYS = (
    "normalized_finish_reason",
    "finish_reason",
    "done_reason",
    "stop_reason",
    "stopReason",
)


class Backend:
    def __init__(self, provider: Provider, model: str, settings: Settings) -> None:
        self._provider = provider
        self._http = None
        options: Parameters = {}
        if provider.name != "ollama":
            options |= {"timeout": settings.model_timeout, "max_retries": 2}
        if provider is OPENAI:
            # aiohttp is used because the default transport scans its whole pool for every request.
            limits = httpx2.Limits(max_connections=10_000, keepalive_expiry=30)
            self._http = openai.DefaultAioHttpClient(limits=limits)
            options |= _openai_access(settings) | {
                "http_async_client": self._http,
                "use_responses_api": False,
                # ChatModel times every provider's chunks itself.
                "timeout": httpx2.Timeout(None, connect=_CONNECT_SECONDS),
                "stream_chunk_timeout": None,
            }
        self._model = init_chat_model(model, model_provider=provider.name, **options)

        url = settings.openai_base_url or OPENAI_URL
        self.custom_server = provider is OPENAI and url.rstrip("/") != OPENAI_URL
        # Many local servers answer to any name, so the default one says nothing about them.
        unknown = self.custom_server and model == DEFAULT_MODEL
        profile = {} if unknown else self._model.profile or {}
        self.window = profile.get("max_input_tokens")
        self.least_effort = next(iter(profile.get("reasoning_effort_levels", ())), None)

    async def stream(self, turns: Sequence[Turn], options: RequestOptions) -> AsyncGenerator[Event]:
        chunks = self._model.astream([*map(_message, turns)], **self._provider.parameters(options))
        async with aclosing(cast(AsyncGenerator[AIMessageChunk], chunks)) as opened:
            async for chunk in opened:
                # LangChain empties the chunks of reasoning that it does not know.
                for event in [*_events(chunk)] or [Reasoning("")]:
                    yield event

    async def close(self) -> None:
        if self._http:
            await self._http.aclose()


def _events(chunk: AIMessageChunk) -> Iterator[Event]:
    reasoning = chunk.additional_kwargs.get("reasoning_content") or ""
    blocks = (block for block in chunk.content if isinstance(block, dict))
    if reasoning := reasoning + "".join(block.get("thinking") or "" for block in blocks):
        yield Reasoning(reasoning)
    if chunk.text:
        yield Text(_well_formed(chunk.text))
    if chunk.usage_metadata:
        yield TokenCount(chunk.usage_metadata["total_tokens"])
    reasons = map(chunk.response_metadata.get, _FINISH_KEYS)
    if reason := next((reason for reason in reasons if reason and reason != "other"), None):
        yield End(reason.lower())


def load_embeddings(name: str, settings: Settings) -> Embeddings:
    options: Parameters = {}
    provider = name.partition(":")[0].strip().lower()
    if provider == OPENAI.name:
        if missing := OPENAI.missing(settings):
            raise ValueError(missing)
        # The length check downloads a tokenizer and sends token IDs, which only OpenAI takes.
        options = _openai_access(settings) | {
            "check_embedding_ctx_length": False,
            "timeout": settings.model_timeout,
        }
    elif provider == "ollama":
        options = {"client_kwargs": {"timeout": settings.model_timeout}}
    return init_embeddings(name, **options)


def _openai_access(settings: Settings) -> Parameters:
    # The client insists on a key, even for a local server that has none.
    key = settings.openai_api_key
    return {
        "base_url": settings.openai_base_url or OPENAI_URL,
        "api_key": key.get_secret_value() if key else "none",
    }


def _message(turn: Turn) -> BaseMessage:
    text = _well_formed(turn.text)
    if not turn.images:
        return _ROLES[turn.role](text)
    urls = (f"data:{i.media_type};base64,{b64encode(i.content).decode()}" for i in turn.images)
    images = ({"type": "image_url", "image_url": {"url": url}} for url in urls)
    return _ROLES[turn.role]([{"type": "text", "text": text}, *images])


def _well_formed(text: str) -> str:
    """JSON can carry lone surrogates, but UTF-8 cannot."""
    return text.encode(errors="replace").decode()
