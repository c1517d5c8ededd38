"""The interactive chat, in a real pseudo-terminal whose output a terminal emulator draws."""

import os
import sys
from pathlib import Path

import pexpect
import pyte

BOT = r"""
import asyncio, signal
from adapters.terminal.platform import TerminalPlatform

LONG = "Use Vec<String> and **bold**.\n\n```py\n%s```\n\n%s\nThe end." % (
    "".join(f"code_{n}_\n" for n in range(40)),
    "".join(f"- item_{n}_\n" for n in range(40)),
)

class Bot:
    async def on_connected(self, platform): pass
    async def on_post(self, platform, post):
        async with platform.reply(post) as reply:
            if post.text == "hang":
                reply.write("Thinking")
                await asyncio.Event().wait()
            for start in range(0, len(LONG), 20):
                reply.write(LONG[start : start + 20])
                await asyncio.sleep(0.01)
            await reply.finish()

asyncio.run(TerminalPlatform("terminal:x", "ada", []).run(Bot()))
"""


def test_a_long_reply_is_left_on_screen_once_and_ctrl_c_cancels_only_the_reply():
    screen = pyte.HistoryScreen(80, 12, history=1000)
    emulator = pyte.Stream(screen)
    child = pexpect.spawn(
        sys.executable,
        ["-c", BOT],
        cwd=Path(__file__).parents[3],
        env={"PATH": os.defpath, "TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"},
        dimensions=(12, 80),
        encoding="utf-8",
    )

    def wait_for(text):
        child.expect_exact(text)
        emulator.feed(child.before + child.after)

    prompt_is_ready = "\x1b[?2004h"
    with child:
        wait_for(prompt_is_ready)
        child.send("hang\r")
        wait_for("Thinking")
        child.sendintr()
        wait_for("Cancelled.")
        wait_for(prompt_is_ready)
        child.send("long\r")
        wait_for("The end.")
        wait_for(prompt_is_ready)
        child.sendeof()
        child.expect(pexpect.EOF)
        assert child.wait() == 0

    scrolled = ["".join(line[x].data for x in range(80)) for line in screen.history.top]
    shown = "\n".join(scrolled + screen.display)
    expected = [f"{kind}_{n}_" for kind in ("code", "item") for n in range(40)]
    expected += ["Ctrl-D leaves", "Thinking", "Use Vec<String> and bold.", "The end."]
    assert [text for text in expected if shown.count(text) != 1] == []
