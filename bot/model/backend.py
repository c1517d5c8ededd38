"""One LangChain model: turns in, typed events out. Importing this takes a second."""

import warnings
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from copy import deepcopy
from typing import cast

import httpx2
import openai
from langchain.chat_models import init_chat_model
from langchain.embeddings import Embeddings, init_embeddings
from langchain_core.language_models import LanguageModelInput, ModelProfile
from langchain_core.messages import AIMessage
from langchain_core.runnables import Runnable
from pydantic import ValidationError

from bot.model.events import End, Event, Reasoning
from bot.model.messages import ChunkReader, to_function, to_message
from bot.model.providers import OLLAMA, OPENAI, OPENAI_URL, Parameters, Provider, RequestOptions
from bot.settings import Settings
from memory.model import Turn

_CONNECT_SECONDS = 10


class Backend:
    def __init__(self, provider: Provider, model: str, settings: Settings) -> None:
        self.provider = provider
        self.model = model
        self._http = None
        options: Parameters = {}
        if provider is not OLLAMA:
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
        self._chat = init_chat_model(model, model_provider=provider.name, **options)
        self._responses = self._chat.model_copy(update={"use_responses_api": True})
        self.profile: ModelProfile = self._chat.profile or {}
        url = settings.openai_base_url or OPENAI_URL
        self.custom_server = provider is OPENAI and url.rstrip("/") != OPENAI_URL
        # This warning quotes any chunk that is not shaped as OpenAI's are, and so the chat.
        warnings.filterwarnings("ignore", "Pydantic serializer warnings")

    async def stream(self, turns: Sequence[Turn], options: RequestOptions) -> AsyncGenerator[Event]:
        """At least one event for every chunk, so that the caller sees each sign of life."""
        chat = self._responses if options.responses_api else self._chat
        model: Runnable[LanguageModelInput, AIMessage] = chat
        parameters, tools = self.provider.parameters(options), [*map(to_function, options.tools)]
        if tools and "extra_body" in parameters:
            # They are in OpenAI's form already, and the libraries would convert them twice more.
            parameters["extra_body"]["tools"] = tools
        elif tools:
            # Some providers' packages rewrite the schema in place.
            model = chat.bind_tools(deepcopy(tools))
        chunks = model.astream([*map(to_message, turns)], **parameters)
        reader = ChunkReader()
        async with aclosing(cast(AsyncGenerator[AIMessage], chunks)) as opened:
            try:
                async for chunk in opened:
                    # LangChain empties the chunks of reasoning that it does not know.
                    for event in [*reader.read(chunk)] or [Reasoning("")]:
                        yield event
            except ValidationError:
                # LangChain fails on a finished response whose arguments are JSON but no object.
                if not reader.tool_request():
                    raise
                yield End("finished")
        if request := reader.tool_request():
            yield request

    async def close(self) -> None:
        if self._http:
            await self._http.aclose()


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
