"""The whole bot against the fakes: in this process, or as the installed command."""

import asyncio
import os
import re
import sys
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

from bot.runtime.platforms import configured_platforms
from bot.runtime.serve import serve
from bot.runtime.services import open_services
from bot.settings import Settings
from storage import clock, conversations, leases
from storage.messages import log
from storage.messages.message import START
from storage.messages.questions import REPLY_JOB
from tests.fakes import PATIENCE
from tests.fakes.model import prompt_of

BACKSCROLL = str(Path(sys.executable).with_name("backscroll"))
UPKEEP_MODEL = "upkeep"
DEFAULTS = {
    "BACKSCROLL_MODEL": "chat",
    "BACKSCROLL_UPKEEP_MODEL": UPKEEP_MODEL,
    "BACKSCROLL_MESSAGES_PER_MINUTE": "0",
}


async def until(condition, timeout=PATIENCE):
    """Wait for a plain or async callable to give something true, and return that."""
    async with asyncio.timeout(timeout):
        while True:
            result = condition()
            if result := await result if asyncio.iscoroutine(result) else result:
                return result
            await asyncio.sleep(0.005)


def without_hint(answer):
    """The first answer in a channel that is not listened to ends by saying how to change that."""
    return re.sub(r"\n\n\(I am not listening in this channel[^)]*\)$", "", answer)


def prefixed(settings):
    return {
        name if name.isupper() else f"BACKSCROLL_{name.upper()}": str(value)
        for name, value in settings.items()
    }


def reply_prompts(model):
    return [prompt_of(body) for body in model.requests if body["model"] != UPKEEP_MODEL]


class Bot:
    """The bot in this process, with Ada (an admin) and Bo in #general."""

    def __init__(self, chat, model, location):
        self.chat, self.model = chat, model
        self.env = {**DEFAULTS, **chat.env, **model.env, "BACKSCROLL_DATABASE": location}
        self.ada, self.bo = chat.user("Ada", admin=True), chat.user("Bo")
        self.general = chat.channel("general")
        self._stack = AsyncExitStack()

    async def start(self, **settings):
        """Start, or restart. Lower-case names get the BACKSCROLL_ prefix."""
        await self.stop()
        self.env |= prefixed(settings)
        with mock.patch.dict(os.environ, self.env, clear=True):
            loaded = Settings()
        self.services = await self._stack.enter_async_context(open_services(loaded))
        (self.platform,), _ = configured_platforms(loaded)
        stop = asyncio.Event()
        serving = asyncio.create_task(serve(self.services, [self.platform], stop))
        self._stack.push_async_callback(asyncio.wait_for, serving, 30)
        self._stack.callback(stop.set)
        await until(lambda: serving.done() or self.platform.serves(self.general.conversation))
        await self.chat.connected()

    async def stop(self):
        await self._stack.aclose()

    @property
    def prompt(self):
        """That of the latest reply."""
        return reply_prompts(self.model)[-1]

    async def say(self, text, *, by=None, where=None, **details):
        return await self.chat.say(where or self.general, by or self.ada, text, **details)

    async def ask(self, text, *, reply=None, **details):
        """Say something, and wait until the answer is delivered and stored in `.answer`."""
        if reply is not None:
            self.model.replies.append(reply)
        said = await self.say(text, **details)
        await self.chat.answer_to(said)
        await self.idle()
        said.answer = await self.chat.answer_to(said)
        return said

    async def overhear(self, text, **details):
        said = await self.say(text, mention=False, **details)
        await self.until_stored(text, said.channel)
        return said

    async def command(self, line, *, by=None, where=None, containing=""):
        where, by = where or self.general, by or self.ada
        return await self.chat.command(where, by, line, containing=containing)

    async def idle(self):
        async def nothing_owed():
            return not await self.services.database.read(
                leases.unfinished, REPLY_JOB, clock.FOREVER
            )

        await until(nothing_owed)

    async def stored(self, channel=None):
        read = self.services.database.read
        conversation = await read(conversations.find, (channel or self.general).conversation)
        messages = await read(log.following, conversation, START, 10**6) if conversation else []
        return [message.content for message in messages]

    async def until_stored(self, text, channel=None, *, present=True):
        async def reached():
            return any(text in stored for stored in await self.stored(channel)) == present

        await until(reached)

    async def until_erased(self, text, channel=None):
        await self.until_stored(text, channel, present=False)


@dataclass
class Finished:
    code: int
    out: str
    err: str


class Installed:
    """The `backscroll` command, in a folder and an environment of its own."""

    def __init__(self, folder, **settings):
        self.folder = folder
        self.env = {"PATH": os.defpath, "HOME": str(folder), "OMP_NUM_THREADS": "1", **DEFAULTS}
        self.env |= prefixed({"database": folder / "backscroll.db", **settings})

    async def spawn(self, *arguments, **settings):
        pipe = asyncio.subprocess.PIPE
        return await asyncio.create_subprocess_exec(
            *(BACKSCROLL, *map(str, arguments)),
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            cwd=self.folder,
            env=self.env | prefixed(settings),
        )

    async def __call__(self, *arguments, stdin="", **settings):
        process = await self.spawn(*arguments, **settings)
        data = stdin if isinstance(stdin, bytes) else stdin.encode()
        try:
            out, err = await asyncio.wait_for(process.communicate(data), 120)
        finally:
            if process.returncode is None:
                process.kill()
        return Finished(process.returncode, out.decode(), err.decode())

    @asynccontextmanager
    async def running(self, **settings):
        process = await self.spawn("run", **settings)
        try:
            yield process
        finally:
            if process.returncode is None:
                process.kill()
            await process.wait()
