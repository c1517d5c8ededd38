"""Indexes on a second core while a large import reads on. That is half of an import's work."""

import asyncio
import json
import os
import sys
from asyncio.subprocess import DEVNULL, PIPE, Process
from contextlib import suppress

from memory.recall import Recall
from storage import conversations
from storage.database.connect import opened


class Indexer:
    """Only a head start: what it leaves undone, for any reason, is still owed in the database."""

    def __init__(self, location: str) -> None:
        self._location = location
        self._child: Process | None = None

    async def index(self, conversation_id: str) -> None:
        self._child = self._child or await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", __name__),
            stdin=PIPE,
            stderr=DEVNULL,
            env=os.environ | {"BACKSCROLL_DATABASE": self._location},
        )
        if self._child.stdin and not self._child.stdin.is_closing():
            self._child.stdin.write(f"{json.dumps(conversation_id)}\n".encode())

    async def finish(self) -> None:
        if self._child:
            await self._child.communicate(b"\n")

    async def aclose(self) -> None:
        if self._child:
            with suppress(ProcessLookupError):
                self._child.kill()
            await self._child.wait()


async def _index_as_told(location: str) -> None:
    async with opened(location) as database:
        recall = Recall(database)
        while line := sys.stdin.readline().strip():
            if conversation := await database.read(conversations.find, json.loads(line)):
                await recall.index(conversation)


if __name__ == "__main__":
    asyncio.run(_index_as_told(os.environ["BACKSCROLL_DATABASE"]))
