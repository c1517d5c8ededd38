"""Lines in, plain text out: for scripts."""

import asyncio
import io
import threading
from collections.abc import Coroutine
from concurrent.futures import Future
from typing import TextIO


class PipedScreen:
    def __init__(self, stdin: TextIO, stdout: TextIO) -> None:
        self._stdin = stdin
        self._stdout = stdout
        self._reading = False
        self._mid_line = False
        self._output_failure: OSError | None = None

    async def read(self) -> str | None:
        if not self._reading and isinstance(self._stdin, io.TextIOWrapper):
            self._stdin.reconfigure(encoding="utf-8-sig", errors="replace")
        self._reading = True
        line: Future[str] = Future()
        line.set_running_or_notify_cancel()
        # Not `to_thread`: exit waits for its threads, and an idle pipe can block for ever.
        threading.Thread(target=self._read_into, args=(line,), daemon=True).start()
        return await asyncio.wrap_future(line) or None

    def _read_into(self, line: Future[str]) -> None:
        try:
            line.set_result(self._stdin.readline())
        except (OSError, ValueError) as error:
            line.set_exception(error)

    async def wait_for(self, work: Coroutine[object, object, None]) -> None:
        await work
        # Raised only now, so that `| head` ends the chat without losing the reply under way.
        if self._output_failure:
            raise self._output_failure

    def write(self, markdown: str) -> None:
        if not markdown:
            return
        self._mid_line = not markdown.endswith("\n")
        try:
            self._stdout.write(markdown)
            self._stdout.flush()
        except OSError as error:
            self._output_failure = error

    def end_message(self) -> None:
        if self._mid_line:
            self.write("\n")

    def status(self, text: str) -> None:
        """A script wants answers only."""
