"""Wiring: the parts that every way of running the bot needs, opened and closed together."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from functools import partial

from bot.limits import access
from bot.limits.embeddings import MeteredEmbeddings
from bot.limits.meter import Meter, MeteredModel, Payer
from bot.model.chat import ChatModel
from bot.model.registry import Models
from bot.settings import Settings, SettingsError
from memory.erasure.forgetting import Forgetting
from memory.leases import Leases
from memory.manager import MemoryManager
from memory.recall import NamedEmbeddings, Recall
from memory.search.reader import MessageReader
from memory.types import TYPES, find_type
from memory.types.base import Choice
from memory.upkeep import Upkeep
from storage import conversations
from storage.conversations import Conversation
from storage.database import Database, Sql
from storage.database.connect import opened
from storage.messages import log
from storage.messages.message import END


@dataclass(frozen=True, slots=True)
class Services:
    settings: Settings
    database: Database
    leases: Leases
    models: Models
    meter: Meter
    recall: Recall
    reader: MessageReader
    memory: MemoryManager
    forgetting: Forgetting
    upkeep: Upkeep
    counts: Counter[str] = field(default_factory=Counter)
    """What has happened since the start, for monitoring."""

    async def warm_up(self) -> None:
        """Load the libraries now, so that the first answer is as quick as any."""
        await asyncio.gather(self.models.get(), self.recall.warm())

    async def model_for(self, conversation: Conversation) -> ChatModel:
        return await self.models.get(_chosen_model(self.settings, conversation))


@asynccontextmanager
async def open_services(settings: Settings) -> AsyncIterator[Services]:
    default_type = find_type(settings.memory_type)
    if default_type is None:
        names = ", ".join(kind.name for kind in TYPES)
        raise SettingsError(f"BACKSCROLL_MEMORY_TYPE should be one of: {names}.")
    async with AsyncExitStack() as stack:
        database = await stack.enter_async_context(opened(settings.database))
        models = Models(settings)
        stack.push_async_callback(models.close)
        leases, meter = Leases(database), Meter(database, settings)
        recall = Recall(database, await _embeddings(settings, models, meter))
        stack.push_async_callback(recall.close)
        memory = MemoryManager(database, recall, default_type)

        async def upkeep_model(conversation: Conversation) -> MeteredModel:
            model = await models.get(settings.upkeep_model)
            person = await database.read(_upkeep_payer, conversation)
            intact = partial(conversations.none_erased_from, seen=[conversation])
            return MeteredModel(meter, model, Payer(conversation.key, "upkeep", person), intact)

        def upkeep_choice(conversation: Conversation) -> Choice:
            window = models.window_of(_chosen_model(settings, conversation))
            return memory.choice(conversation).within(window)

        upkeep = Upkeep(database, leases, upkeep_choice, upkeep_model)
        stack.push_async_callback(upkeep.close)
        reader, forgetting = MessageReader(database, recall), Forgetting(database)
        yield Services(
            settings, database, leases, models, meter, recall, reader, memory, forgetting, upkeep
        )


def _chosen_model(settings: Settings, conversation: Conversation) -> str | None:
    """The operator may have withdrawn a model since the channel chose it."""
    return conversation.model if conversation.model in settings.allowed_models else None


async def _embeddings(settings: Settings, models: Models, meter: Meter) -> NamedEmbeddings | None:
    if settings.embeddings and (model := await asyncio.to_thread(models.embeddings)):
        return NamedEmbeddings(settings.embeddings, MeteredEmbeddings(meter, model))
    return None


def _upkeep_payer(sql: Sql, conversation: Conversation) -> str | None:
    """People choose their own DM's memory type, so its upkeep comes out of their own share."""
    platform = conversation.id.partition(":")[0]
    if conversation.visibility != "direct" or platform == "terminal":
        return None
    latest = log.preceding(sql, conversation, END, 2, exchanges_only=True)
    return next(
        (access.person_key(platform, m.author_id) for m in latest if m.kind == "person"), None
    )
