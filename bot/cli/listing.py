"""`search`, `export` and `channels`."""

import json
import sys
from collections.abc import Sequence
from datetime import tzinfo

import typer

from adapters.terminal.text import printable
from bot.cli.inputs import ScopeOptions, stored_conversation, texts
from bot.cli.running import tell
from bot.output.exporting import export_pages
from bot.output.wording import moment, url_of
from bot.runtime.services import open_services
from bot.settings import Settings
from bot.zones import default_zone
from memory.recall import Hit
from memory.scope import Scope
from storage import clock, conversations
from storage.conversations import Conversation


async def search(
    settings: Settings, where: ScopeOptions, query: Sequence[str] | None, limit: int, as_json: bool
) -> None:
    async with open_services(settings) as services:
        zone = default_zone(settings)
        await where.scope(services)  # A wrong channel is refused before any input is read.
        async for text in texts(query):
            scope = await where.scope(services)
            found = await services.reader.find(scope, text, limit, zone=zone)
            hits = found.hits
            if as_json:
                results = [_result(scope[hit.message.conversation], hit) for hit in hits]
                typer.echo(json.dumps({"query": text, "results": results}))
            elif hits:
                if found.words and not found.with_words(scope):
                    tell("No message has those words. The closest:")
                typer.echo("\n".join(_line(scope, hit, zone) for hit in hits))
            else:
                tell("Nothing matches.")


def _result(conversation: Conversation, hit: Hit) -> dict[str, str | None]:
    message = hit.message
    return {
        "id": message.id,
        "author": message.author,
        "time": clock.to_datetime(message.time).isoformat(),
        "text": message.content,
        "url": url_of(conversation, message),
        "conversation": conversation.id,
        "channel": conversation.name,
    }


def _line(scope: Scope, hit: Hit, zone: tzinfo) -> str:
    message, conversation = hit.message, scope[hit.message.conversation]
    where = f"#{conversation.name or conversation.id}" if scope.others else ""
    said = f"{message.label}: {hit.excerpt}"
    columns = moment(message.time, zone), where, said, url_of(conversation, message)
    return printable("  ".join(" ".join(column.split()) for column in columns if column))


async def export(settings: Settings, channel: str) -> None:
    async with open_services(settings) as services:
        conversation = await services.database.read(stored_conversation, channel)
        await services.forgetting.expire(conversation)
        # The operator may read every channel that a reply drew on.
        others = await services.database.read(conversations.all_but, conversation.key)
        async for page in export_pages(services.reader, Scope(conversation, others)):
            sys.stdout.buffer.write(page)
        sys.stdout.buffer.flush()


async def channels(settings: Settings) -> None:
    async with open_services(settings) as services:
        stored = await services.database.read(conversations.in_use)
        for conversation in stored:
            name = " ".join(conversation.name.split()) or "-"
            choice = services.memory.choice(conversation)
            typer.echo(printable(f"{conversation.id}\t{name}\t{choice}\t{conversation.size}"))
        if not stored:
            tell("Nothing is stored yet.")
