"""Line editing and streamed Markdown: for a person at a terminal."""

import asyncio
from collections.abc import Coroutine, Sequence
from itertools import dropwhile
from typing import TextIO

from prompt_toolkit import PromptSession
from prompt_toolkit.input import create_input
from prompt_toolkit.input.typeahead import store_typeahead
from prompt_toolkit.keys import Keys
from prompt_toolkit.output import create_output
from rich.console import Console, RenderableType
from rich.live import Live
from rich.segment import Segment, SegmentLines
from rich.spinner import Spinner
from rich.text import Text

from adapters.commands import CommandSpec
from adapters.terminal.completion import CommandCompleter
from adapters.terminal.markdown import rendered, split_settled

FRAME_SECONDS = 0.08


class InteractiveScreen:
    """Prints each finished block once, and redraws only the block that is still arriving."""

    def __init__(
        self, greeting: str, commands: Sequence[CommandSpec], stdin: TextIO, stdout: TextIO
    ) -> None:
        self._greeting = greeting
        self._session: PromptSession[str] = PromptSession(
            [("bold ansicyan", "> ")],
            completer=CommandCompleter(commands),
            input=create_input(stdin),
            output=create_output(stdout),
        )
        self._console = Console(file=stdout, highlight=False)
        self._spinner = Spinner("dots", style="dim")
        self._live = Live(console=self._console, auto_refresh=False, transient=True)
        self._unprinted = ""

    async def read(self) -> str | None:
        if self._greeting:
            self._console.print(Text(self._greeting, style="dim"))
            self._greeting = ""
        try:
            return await self._session.prompt_async(
                handle_sigint=False, set_exception_handler=False
            )
        except KeyboardInterrupt:
            return ""
        except EOFError:
            return None

    async def wait_for(self, work: Coroutine[object, object, None]) -> None:
        task = asyncio.create_task(work)
        keyboard = self._session.input

        def on_keys() -> None:
            keys = keyboard.read_keys()
            if any(press.key == Keys.ControlC for press in keys):
                task.cancel()
            else:
                store_typeahead(keyboard, keys)

        self.status("")
        try:
            # Raw mode keeps what is typed meanwhile from being echoed into the reply.
            with keyboard.raw_mode(), keyboard.attach(on_keys), self._live:
                while not task.done():
                    self._draw()
                    await asyncio.wait([task], timeout=FRAME_SECONDS)
        finally:
            task.cancel()
            await asyncio.wait([task])
        if task.cancelled():
            self._console.print("Cancelled.\n", style="dim")
        else:
            task.result()

    def write(self, markdown: str) -> None:
        is_first = not self._unprinted
        self._unprinted += markdown
        if is_first:
            self._draw()

    def retract(self) -> None:
        self._unprinted = ""

    def end_message(self) -> None:
        rest, self._unprinted = self._unprinted, ""
        self._paint(rest, self._spinner)

    def status(self, text: str) -> None:
        self._spinner.text = Text(text, style="dim")

    def _draw(self) -> None:
        settled, self._unprinted = split_settled(self._unprinted)
        # What scrolls off the top cannot be redrawn, and would be left behind as a copy.
        visible = self._lines(self._unprinted)[-max(1, self._console.height - 2) :]
        self._paint(settled, SegmentLines(visible, new_lines=True) if visible else self._spinner)

    def _paint(self, settled: str, changing: RenderableType) -> None:
        lines = self._lines(settled)
        # The console holds all of this back for one write, so nothing flickers.
        with self._console:
            self._live.update(changing, refresh=True)
            if lines:
                self._console.print(SegmentLines([*lines, []], new_lines=True))

    def _lines(self, markdown: str) -> list[list[Segment]]:
        lines = self._console.render_lines(rendered(markdown), pad=False)
        # Rich opens a list, quote or table with an empty line, and the block before ended with one.
        return list(dropwhile(lambda line: not Segment.get_line_length(line), lines))
