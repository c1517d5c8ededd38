"""The terminal as a chat platform: one person, in one conversation."""

import asyncio
import io
import sys
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from difflib import get_close_matches
from typing import TextIO
from uuid import uuid4

from adapters.commands import Answer, CommandSpec, command_list, is_command
from adapters.platform import Audience, Finding, HistoryPage, Listener, PlatformError, Reply
from adapters.posts import Attachment, Author, Place, Post
from adapters.terminal.files import save
from adapters.terminal.piped import PipedScreen
from adapters.terminal.screen import Screen
from adapters.terminal.text import printable

_HELP = CommandSpec("help", "List the commands")
_EXIT = CommandSpec("exit", "Leave the chat")


class TerminalPlatform:
    name = "terminal"
    connected = True
    me = Author("terminal:bot", "Backscroll", "bot")

    def __init__(
        self,
        conversation: str,
        user: str,
        commands: Sequence[CommandSpec],
        *,
        stdin: TextIO | None = None,
        stdout: TextIO | None = None,
    ) -> None:
        platform, _, name = conversation.partition(":")
        self._place = Place(conversation, name if platform == self.name else "", direct=True)
        self._author = Author(user, user)
        self._commands = (*commands, _HELP, _EXIT)
        self._screen = self._open_screen(stdin or sys.stdin, stdout or sys.stdout)
        self._last_time = datetime.min.replace(tzinfo=UTC)

    def _open_screen(self, stdin: TextIO, stdout: TextIO) -> Screen:
        if isinstance(stdout, io.TextIOWrapper):
            stdout.reconfigure(errors="replace")
        if not (stdin.isatty() and stdout.isatty()):
            return PipedScreen(stdin, stdout)
        # Imported here so that scripts do not wait for prompt-toolkit and Rich to load.
        from adapters.terminal.interactive import InteractiveScreen

        where = f"{self._author.name} in {self._place.conversation}"
        greeting = f"Backscroll: {where}. /help lists commands, Ctrl-D leaves."
        return InteractiveScreen(printable(greeting), self._commands, stdin, stdout)

    async def run(self, listener: Listener) -> None:
        """Handle each line before reading the next, and return at the end of input."""
        await self._screen.wait_for(listener.on_connected(self))
        while (line := await self._screen.read()) is not None:
            text = line.strip()
            if is_command(text, [_EXIT]):
                return
            if is_command(text, [_HELP]):
                _show(self._screen, command_list(self._commands))
            elif is_command(text, self._commands):
                invocation = _Invocation(self._screen, self._place, self._author, text)
                await self._screen.wait_for(listener.on_command(self, invocation))
            elif meant := self._command_like(text):
                _show(self._screen, f"That is not a command. Did you mean `{meant}`? See `/help`.")
            elif text:
                await self._screen.wait_for(listener.on_post(self, self._post(text)))

    def _command_like(self, text: str) -> str | None:
        """A mistyped `/memory forget WORDS` must not be stored and sent to the model."""
        if not text.startswith("/"):
            return None
        names = {f"/{spec.root}" for spec in self._commands}
        return next(iter(get_close_matches(text.split()[0].lower(), names, cutoff=0.75)), None)

    def _post(self, text: str) -> Post:
        # The log is ordered by time, and a clock can stand still or step back.
        self._last_time = max(datetime.now(UTC), self._last_time + timedelta(microseconds=1))
        return Post(self._place, _new_id(), self._last_time, self._author, text, addressed=True)

    async def was_removed_from(self, space: str) -> bool:
        return False

    def serves(self, conversation: str) -> bool:
        return conversation == self._place.conversation

    @asynccontextmanager
    async def reply(self, question: Post, *, resume: bool = False) -> AsyncIterator[Reply]:
        try:
            yield TerminalReply(self._screen)
        finally:
            self._screen.end_message()

    async def announce(self, place: Place, text: str) -> None:
        _show(self._screen, text)

    async def surroundings(self, question: Post) -> Sequence[Post]:
        return ()

    async def look_up(self, place: Place, message_id: str) -> Post:
        raise PlatformError("A terminal keeps no messages of its own.")

    async def look_up_place(self, place: Place) -> Place:
        raise PlatformError("A terminal has no channels.")

    async def page_until(self, place: Place, message_id: str) -> Sequence[Post]:
        raise PlatformError("A terminal keeps no messages of its own.")

    def history(
        self, place: Place, since: datetime | None, cursor: str | None = None
    ) -> AsyncIterator[HistoryPage]:
        raise PlatformError(
            "A terminal has no earlier history to read. Load an export with `backscroll import`."
        )

    async def download(self, attachment: Attachment, max_bytes: int) -> bytes:
        raise PlatformError("A terminal cannot fetch files. Paste the text instead.")

    async def prepare_to_listen(self, place: Place) -> str:
        raise PlatformError(
            "Everything typed here is remembered already. "
            "Turn listening on from the Discord or Slack channel that you want heard."
        )

    async def may_read_history(self, place: Place, person: Author) -> bool:
        return True

    async def readable(self, audience: Audience, conversations: Sequence[str]) -> set[str]:
        """A chat may be in a platform's channel, whose readers a terminal cannot know."""
        return set()

    async def public_channels(self, space: str) -> Sequence[Place]:
        raise PlatformError("A terminal has no channels. Run this on Discord or Slack.")

    async def join(self, place: Place) -> None:
        pass

    async def send_direct(self, person_id: str, text: str) -> None:
        _show(self._screen, text)

    async def look_up_person(self, place: Place, person_id: str) -> Author:
        return Author(person_id, person_id)

    async def time_zone(self, person_id: str) -> None:
        return None

    async def check(self) -> Sequence[Finding]:
        return ()


class TerminalReply:
    def __init__(self, screen: Screen) -> None:
        self._screen = screen
        self.message_ids: Sequence[str] = ()

    def write(self, text: str) -> None:
        if text:
            self.message_ids = self.message_ids or (_new_id(),)
            self._screen.write(printable(text))

    def retract(self) -> None:
        self._screen.retract()

    def status(self, text: str) -> None:
        self._screen.status(printable(text))

    async def finish(self) -> None:
        self._screen.end_message()


@dataclass(frozen=True, slots=True)
class _Invocation:
    screen: Screen
    place: Place
    author: Author
    line: str
    message_id: None = None
    is_private: bool = True

    async def is_admin(self) -> bool:
        return True

    async def is_server_admin(self) -> bool:
        return True

    async def progress(self, text: str) -> None:
        self.screen.status(printable(text))

    async def answer(self, answer: Answer) -> None:
        _show(self.screen, answer.text)
        if answer.file is None:
            return
        try:
            path = await asyncio.to_thread(save, answer.file)
        except OSError as error:
            raise PlatformError(
                f"Could not save {answer.file.name}: {error.strerror}. "
                "Start the chat in a folder that you can write to."
            ) from error
        _show(self.screen, f"Saved `{path}`")


def _show(screen: Screen, markdown: str) -> None:
    screen.write(printable(markdown))
    screen.end_message()


def _new_id() -> str:
    """Never all digits, which would pass for a Discord or Slack message that has a link."""
    return f"t{uuid4().hex}"
