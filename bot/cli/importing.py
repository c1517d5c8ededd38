"""`import`."""

import asyncio
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import aclosing
from itertools import islice
from pathlib import Path

import typer
from rich.console import Console
from rich.progress import Progress, TaskID

from adapters.exports.reader import check_export, read_export
from adapters.exports.records import ExportedMessage, Skipped
from adapters.terminal.text import printable
from bot.cli.indexing import Indexer
from bot.cli.running import tell
from bot.ingest.conversion import LONGEST_MESSAGE, address_of, new_message_of, storable
from bot.output.wording import tallied
from bot.runtime.services import Services, open_services
from bot.settings import Settings
from storage import conversations
from storage.conversations import Address
from storage.database import Sql
from storage.messages import appending
from storage.messages.appending import NewMessage, Tally

# Small enough that a running bot never waits long for the write lock.
BATCH = 2_000
WORTH_A_PROCESS = 10_000
# Sent as a message, this command holds the very words that it erased.
_FORGETTING = re.compile(r"(?:@[^/\n]{1,80})?/memory\s+forget\s+(?!(?:me|all)\b)", re.IGNORECASE)

_Entry = tuple[NewMessage, Sequence[str]]
"""A message, and the IDs of the other conversations that it drew on."""


async def import_exports(settings: Settings, paths: Sequence[Path], slack_team: str | None) -> None:
    for path in paths:
        check_export(path, slack_team=slack_team)
    console = Console(stderr=True)
    async with open_services(settings) as services, aclosing(Indexer(settings.database)) as indexer:
        importer = _Importer(services, indexer)
        with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
            for path in paths:
                task = bar.add_task("Reading")

                def advance(done: int, total: int, task: TaskID = task) -> None:
                    bar.update(task, completed=done, total=total)

                await importer.store(read_export(path, advance, slack_team=slack_team))
            bar.add_task("Indexing", total=None)
            await indexer.finish()
            for conversation_id in importer.conversation_ids:
                await importer.index(conversation_id)
    for conversation_id in importer.conversation_ids:
        typer.echo(printable(conversation_id))
    tell(f"{tallied(importer.tally)}.")


class _Importer:
    def __init__(self, services: Services, indexer: Indexer) -> None:
        self._services = services
        self._indexer = indexer
        self.tally = Tally()
        self.conversation_ids: dict[str, None] = {}

    async def store(self, items: Iterator[ExportedMessage | Skipped]) -> None:
        """Reading beside the write would gain nothing, and hold the write lock thrice as long."""
        while (batch := await asyncio.to_thread(self._read, items)) is not None:
            for address, entries in batch.items():
                self.conversation_ids[address.id] = None
                write = self._services.database.write
                self.tally.include(await write(_append, address, entries))
                if self.tally.added >= WORTH_A_PROCESS:
                    await self._indexer.index(address.id)

    async def index(self, conversation_id: str) -> None:
        services = self._services
        if conversation := await services.database.read(conversations.find, conversation_id):
            await services.recall.index(conversation)

    def _read(
        self, items: Iterator[ExportedMessage | Skipped]
    ) -> dict[Address, list[_Entry]] | None:
        batch: dict[Address, list[_Entry]] = defaultdict(list)
        taken = list(islice(items, BATCH))
        for item in taken:
            if isinstance(item, Skipped) and item.file:
                tell(f"Left out: {item.file} {item.reason}")
            elif isinstance(item, Skipped) or not _is_kept(item):
                self.tally.skipped += 1
            else:
                batch[address_of(item.post.place)].append((_new_message(item), item.drew_on))
        return batch if taken else None


def _append(sql: Sql, address: Address, entries: Sequence[_Entry]) -> Tally:
    source_ids = sorted({source for _, drew_on in entries for source in drew_on})
    keys = {source: str(conversations.enter(sql, Address(source)).key) for source in source_ids}
    new_messages = [
        new._replace(drew_on=" ".join(map(keys.__getitem__, drew_on))) if drew_on else new
        for new, drew_on in entries
    ]
    return appending.append_history(sql, address, new_messages)


def _is_kept(exported: ExportedMessage) -> bool:
    text = exported.post.text
    return len(text) <= LONGEST_MESSAGE and (exported.note or not _FORGETTING.match(text))


def _new_message(exported: ExportedMessage) -> NewMessage:
    new = new_message_of(exported.post)
    if exported.attached:
        new = new._replace(attached=storable(exported.attached))
    return new._replace(kind="note") if exported.note else new
