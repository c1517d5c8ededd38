import asyncio
import io
import os
import signal
import subprocess
import sys
import time
import unicodedata
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from prompt_toolkit.completion import CompleteEvent
from prompt_toolkit.document import Document

from adapters.commands import Answer, CommandSpec, File, Option
from adapters.platform import PlatformError
from adapters.posts import Attachment, Place
from adapters.terminal.completion import CommandCompleter
from adapters.terminal.markdown import split_settled
from adapters.terminal.platform import TerminalPlatform
from adapters.terminal.text import printable

ROOT = Path(__file__).parents[3]
COMMANDS = [
    CommandSpec("memory-type", "Choose", (Option("name", "Type", choices=("auto", "buffer")),)),
    CommandSpec("memory export", "Your messages"),
    CommandSpec("memory show", "What is held"),
]


class Echo:
    def __init__(self):
        self.posts, self.reply_ids = [], []

    async def on_connected(self, platform):
        pass

    async def on_post(self, platform, post):
        self.posts.append(post)
        async with platform.reply(post) as reply:
            for character in f"heard {post.text}":
                reply.write(character)
                await asyncio.sleep(0)
            await reply.finish()
        self.reply_ids += reply.message_ids

    async def on_command(self, platform, invocation):
        assert await invocation.is_admin()
        await invocation.progress("working")
        file = File("../mine.jsonl", b"new") if "export" in invocation.line else None
        await invocation.answer(Answer(f"ran {invocation.line}", file))


async def chat(typed, conversation="terminal:default"):
    stdin, stdout, bot = io.TextIOWrapper(io.BytesIO(typed)), io.StringIO(), Echo()
    await TerminalPlatform(conversation, "ada", COMMANDS, stdin=stdin, stdout=stdout).run(bot)
    return stdout.getvalue(), bot


async def test_each_line_is_answered_before_the_next():
    output, _ = await chat(b"one\n/memory show\n/etc/hosts is what?\n/exit\nunread")
    assert output == "heard one\nran /memory show\nheard /etc/hosts is what?\n"


async def test_a_file_from_windows_or_with_bad_bytes_is_read():
    output, _ = await chat(b"\xef\xbb\xbf/memory show\r\n\r\n  \r\ncaf\xc3\xa9 \xff")
    assert output == "ran /memory show\nheard café \ufffd\n"


async def test_posts_are_ordered_and_have_ids_that_cannot_be_linked():
    _, bot = await chat(b"hi\n" * 20, "discord:1:2")
    ids = {post.id for post in bot.posts} | set(bot.reply_ids)
    times = [post.time for post in bot.posts]
    assert len(ids) == 40
    assert not any(message_id.isdigit() for message_id in ids)
    assert times == sorted(set(times))
    assert bot.posts[0].place == Place("discord:1:2", direct=True)
    assert bot.posts[0].addressed


async def test_help_lists_every_command():
    output, bot = await chat(b"/HELP\n")
    assert all(command.usage in output for command in COMMANDS)
    assert not bot.posts


async def test_escapes_in_replies_and_answers_are_shown_not_obeyed():
    output, _ = await chat(b"a\x1b[2J\x07\n/memory show \x1b]0;x\xc2\x9c\n")
    assert output == "heard a␛[2J␇\nran /memory show ␛]0;x\ufffd\n"


async def test_a_file_is_saved_privately_beside_any_of_the_same_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.jsonl").write_bytes(b"old")
    output, _ = await chat(b"/memory export\n")
    saved = tmp_path / "mine-2.jsonl"
    assert str(saved) in output
    assert (saved.read_bytes(), (tmp_path / "mine.jsonl").read_bytes()) == (b"new", b"old")
    assert saved.stat().st_mode & 0o777 == 0o600


async def test_a_closed_pipe_ends_the_chat_after_the_reply_under_way():
    class ClosedPipe(io.StringIO):
        def write(self, text):
            raise BrokenPipeError

    bot = Echo()
    streams = {"stdin": io.StringIO("one\ntwo\n"), "stdout": ClosedPipe()}
    with pytest.raises(BrokenPipeError):
        await TerminalPlatform("terminal:x", "ada", [], **streams).run(bot)
    assert len(bot.reply_ids) == 1


async def test_what_a_terminal_cannot_do_is_explained():
    platform = TerminalPlatform("terminal:x", "ada", [], stdin=io.StringIO(), stdout=io.StringIO())
    with pytest.raises(PlatformError, match="backscroll import"):
        platform.history(Place("terminal:x"), None)
    with pytest.raises(PlatformError, match="Paste"):
        await platform.download(Attachment("a.txt", "text/plain", 1, ""), 1)
    with pytest.raises(PlatformError, match="remembered already"):
        await platform.prepare_to_listen(Place("terminal:x"))


def test_a_script_loads_no_line_editor_and_can_be_interrupted_while_idle():
    script = """
import asyncio, sys
from adapters.terminal.platform import TerminalPlatform
class Bot:
    async def on_connected(self, platform): pass
    async def on_post(self, platform, post):
        await platform.announce(post.place, str("prompt_toolkit" in sys.modules))
try:
    asyncio.run(TerminalPlatform("terminal:x", "ada", []).run(Bot()))
except KeyboardInterrupt:
    pass
"""
    with subprocess.Popen(
        [sys.executable, "-c", script],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        cwd=ROOT,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        os.write(process.stdin.fileno(), b"hi\n")
        assert process.stdout.readline() == b"False\n"
        # A signal in the instant that asyncio goes idle is not noticed until its next wake-up.
        time.sleep(0.2)
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 0


@settings(derandomize=True, deadline=None)
@given(st.text(st.characters(max_codepoint=0xFF) | st.characters(categories=["Cs", "Lo"])))
def test_printable_text_holds_no_controls(text):
    shown = printable(text).replace("\n", "").replace("\t", "")
    assert not {unicodedata.category(character) for character in shown} & {"Cc", "Cs"}


@pytest.mark.parametrize(
    ("text", "settled"),
    [
        ("one\n\ntwo\n", "one\n"),
        ("1. one\n\n2", ""),
        ("intro\n```py\na\n\nb\n", "intro"),
        ("| a |\n|---|\n| 1 |\n", ""),
    ],
)
def test_only_finished_blocks_settle(text, settled):
    assert split_settled(text) == (settled, text.removeprefix(settled).removeprefix("\n"))


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("/mem", ["/memory-type", "/memory"]),
        ("/memory ", ["export", "show"]),
        ("/memory-type b", ["buffer"]),
        ("/memory show ", []),
        ("mem", []),
    ],
)
def test_commands_complete(typed, offered):
    completions = CommandCompleter(COMMANDS).get_completions(Document(typed), CompleteEvent())
    assert [completion.text for completion in completions] == offered
