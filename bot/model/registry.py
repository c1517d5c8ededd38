"""The process's models, each loaded once, when first needed, and off the event loop."""

import asyncio
import logging
import os
from typing import TYPE_CHECKING

from bot.model.chat import ChatModel
from bot.model.providers import Provider, split_name
from bot.settings import Settings, SettingsError

if TYPE_CHECKING:
    from langchain.embeddings import Embeddings

logger = logging.getLogger(__name__)


class Models:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._loading: dict[str, asyncio.Task[ChatModel]] = {}
        # Left over from another project, these would send prompts to LangSmith or its gateway.
        for name in list(os.environ):
            if name.startswith(("LANGSMITH_", "LANGCHAIN_")):
                del os.environ[name]

    async def get(self, name: str | None = None) -> ChatModel:
        """Never raises: a model that cannot be set up says why when it is called."""
        name = name or self._settings.model
        if name not in self._loading:
            self._loading[name] = asyncio.create_task(self._load(name))
        loading = self._loading[name]
        return loading.result() if loading.done() else await asyncio.shield(loading)

    def window_of(self, name: str | None) -> int | None:
        """None until that model has been loaded."""
        loading = self._loading.get(name or self._settings.model)
        return loading.result().context_tokens if loading and loading.done() else None

    def embeddings(self) -> "Embeddings | None":
        """The operator's own choice, if any. Loading one blocks, and raises `SettingsError`."""
        if not self._settings.embeddings:
            return None
        from bot.model.backend import load_embeddings

        try:
            return load_embeddings(self._settings.embeddings, self._settings)
        except ImportError:
            fix = "Install its provider's LangChain package."
        except Exception:
            fix = "Write it like openai:text-embedding-3-small, and set that provider's key."
        raise SettingsError(f"BACKSCROLL_EMBEDDINGS could not be loaded. {fix}")

    async def close(self) -> None:
        for model in await asyncio.gather(*self._loading.values()):
            await model.close()

    async def _load(self, name: str) -> ChatModel:
        provider, model = split_name(name)
        if missing := provider.missing(self._settings):
            return ChatModel(name, self._settings, missing)
        return await asyncio.to_thread(self._build, name, provider, model)

    def _build(self, name: str, provider: Provider, model: str) -> ChatModel:
        try:
            from bot.model.backend import Backend

            return ChatModel(name, self._settings, Backend(provider, model, self._settings))
        except ImportError:
            problem = f"Install LangChain's package for {provider.name} to use this model."
        except Exception as error:
            logger.error("Setting up %s raised %s.", name, type(error).__name__)
            problem = f"The model could not be set up. Check its name and {provider.name}'s keys."
        return ChatModel(name, self._settings, problem)
