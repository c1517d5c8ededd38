"""Lines in, plain text out: for scripts."""

import asyncio
import io
import threading
from collections.abc import AsyncIterator, Coroutine
from concurrent.futures import Future
from typing import TextIO

# A pipe takes nothing back, so a message's opening waits: it may be just "Let me search".
OPENING_CHARACTERS = 200
OPENING_SECONDS = 1


async def lines_of(stdin: TextIO) -> AsyncIterator[str]:
    if isinstance(stdin, io.TextIOWrapper):
        stdin.reconfigure(encoding="utf-8-sig", errors="replace")
    while True:
        line: Future[str] = Future()
        line.set_running_or_notify_cancel()
        # Not `to_thread`: exit waits for its threads, and an idle pipe can block for ever.
        threading.Thread(target=_read_into, args=(stdin, line), daemon=True).start()
        if not (text := await asyncio.wrap_future(line)):
            return
        yield text


def _read_into(stdin: TextIO, line: Future[str]) -> None:
    try:
        line.set_result(stdin.readline())
    except (OSError, ValueError) as error:
        line.set_exception(error)


class PipedScreen:
    def __init__(self, stdin: TextIO, stdout: TextIO) -> None:
        self._lines = lines_of(stdin)
        self._stdout = stdout
        self._mid_line = False
        self._opening: str | None = ""
        """None once the message has begun to print."""
        self._timer: asyncio.TimerHandle | None = None
        self._output_failure: OSError | None = None

    async def read(self) -> str | None:
        return await anext(self._lines, None)

    async def wait_for(self, work: Coroutine[object, object, None]) -> None:
        await work
        # Raised only now, so that `| head` ends the chat without losing the reply under way.
        if self._output_failure:
            raise self._output_failure

    def write(self, markdown: str) -> None:
        if self._opening is None:
            self._print(markdown)
            return
        self._opening += markdown
        if len(self._opening) > OPENING_CHARACTERS:
            self._release()
        elif self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(OPENING_SECONDS, self._release)

    def retract(self) -> None:
        self._opening = ""
        self.end_message()

    def _release(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._print(self._opening or "")
        self._opening = self._timer = None

    def _print(self, markdown: str) -> None:
        if not markdown:
            return
        self._mid_line = not markdown.endswith("\n")
        try:
            self._stdout.write(markdown)
            self._stdout.flush()
        except OSError as error:
            self._output_failure = error

    def end_message(self) -> None:
        self._release()
        if self._mid_line:
            self._print("\n")
        self._opening = ""

    def status(self, text: str) -> None:
        """A script wants answers only."""
