"""A listener that records what a platform tells it."""

import asyncio
from collections import defaultdict
from contextlib import asynccontextmanager, suppress

from tests.fakes import PATIENCE


class RecordingListener:
    """Records each call under its name without `on_`: `post`, `edit`, `thread_delete`, ...

    What is recorded is the argument, or a tuple of several. The platform is left out, except
    for `connected`.
    """

    def __init__(self):
        self.calls = defaultdict(list)
        self._unread = defaultdict(asyncio.Queue)

    async def next(self, kind, timeout=PATIENCE):
        """Wait for the oldest call of this kind that has not been returned yet."""
        async with asyncio.timeout(timeout):
            return await self._unread[kind].get()

    def _record(self, kind, value):
        self.calls[kind].append(value)
        self._unread[kind].put_nowait(value)

    async def on_connected(self, platform):
        self._record("connected", platform)

    async def on_post(self, platform, post):
        self._record("post", post)

    async def on_command(self, platform, invocation):
        self._record("command", invocation)

    async def on_edit(self, post):
        self._record("edit", post)

    async def on_delete(self, conversation, message_ids):
        self._record("delete", (conversation, list(message_ids)))

    async def on_thread_delete(self, conversation, thread):
        self._record("thread_delete", (conversation, thread))

    async def on_file_delete(self, space, file_id):
        self._record("file_delete", (space, file_id))

    async def on_channel_change(self, platform, place):
        self._record("channel_change", place)

    async def on_channel_delete(self, conversation):
        self._record("channel_delete", conversation)

    async def on_channel_move(self, conversation, new_conversation):
        self._record("channel_move", (conversation, new_conversation))

    async def on_removed(self, space):
        self._record("removed", space)


@asynccontextmanager
async def running(platform, listener=None):
    """Run a platform, and yield its listener once it has connected."""
    listener = listener or RecordingListener()
    run = asyncio.create_task(platform.run(listener))
    connected = asyncio.create_task(listener.next("connected"))
    try:
        done, _ = await asyncio.wait([run, connected], return_when=asyncio.FIRST_COMPLETED)
        for task in done:
            task.result()
        yield listener
    finally:
        connected.cancel()
        if run.cancel():
            with suppress(asyncio.CancelledError):
                await run
