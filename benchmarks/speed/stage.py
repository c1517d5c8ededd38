"""A fake platform, a fake model and a database, on which either bot can be run."""

import asyncio
import os
import sys
from collections import deque
from collections.abc import AsyncIterator, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple

from benchmarks.speed import exports, model
from benchmarks.speed.process import Process, started
from benchmarks.speed.talk import NAMES, Talk
from tests.fakes.chat import Channel, Said, User
from tests.fakes.discord import FakeDiscord
from tests.fakes.model import Answer, FakeModel, Request, prompt_of
from tests.fakes.slack import FakeSlack
from tests.harness import BACKSCROLL, DEFAULTS, UPKEEP_MODEL

BOTS = {"bare": (sys.executable, "-m", "benchmarks.speed.bare"), "Backscroll": (BACKSCROLL, "run")}
PATIENCE = 300
SETTLING_SECONDS = 0.015
SLACK_BURST = 12
"""With sharing on, the questions in a minute after which the bot spaces out its checks."""
SETTINGS = DEFAULTS | {
    "BACKSCROLL_CONTEXT_TOKENS": "128000",
    # Out of reach rather than off, so that their bookkeeping is timed.
    "BACKSCROLL_DAILY_TOKENS": str(10**12),
    "BACKSCROLL_MESSAGES_PER_MINUTE": "10000",
}
_HERE = Path(__file__).resolve().parent


class Timing(NamedTuple):
    to_model: float
    """Seconds from the event to the model's request."""
    to_screen: float
    """From the model's first text to the first that shows."""


class Stage:
    def __init__(
        self, folder: Path, chat: FakeDiscord | FakeSlack, server: FakeModel, database: str
    ) -> None:
        self.folder, self.chat, self.model = folder, chat, server
        self.is_slack = isinstance(chat, FakeSlack)
        self.talk = Talk("live")
        self.people = [chat.user(name, admin=name == NAMES[0]) for name in NAMES]
        self.admin = self.people[0]
        self.lobby = chat.channel("lobby")
        self.reply = lambda body: model.reply(self.talk)
        self._last_question = Request()
        self._last_upkeep = 0.0
        self.env = {"PATH": os.defpath, "HOME": str(folder), "BACKSCROLL_DATABASE": database}
        self.env |= chat.env | server.env | SETTINGS
        self._stall_log = folder / "stalls.log"
        self._refuse_look_ups()
        server.respond, server.requests = self._respond, deque(maxlen=1)

    def command(self, *arguments: object, **streams: Any) -> AbstractAsyncContextManager[Process]:
        return started(BACKSCROLL, *arguments, folder=self.folder, env=self.env, **streams)

    async def run(self, *arguments: object) -> tuple[float, float]:
        """Seconds, and peak megabytes."""
        async with self.command(*arguments) as process:
            return await process.finish()

    async def stored(self) -> int:
        async with self.command("channels", stdout=asyncio.subprocess.PIPE) as process:
            listing, _ = await process.child.communicate()
        return sum(int(line.split()[-1]) for line in listing.splitlines())

    async def channels(self, count: int, size: int) -> list[Channel]:
        """New ones, each with `size` messages in the bot's memory."""
        channels = [self.chat.channel(f"room-{number}") for number in range(count)]
        await self.fill(channels, size)
        return channels

    async def fill(self, channels: Sequence[Channel], size: int, *, replies: bool = False) -> None:
        """The bot traces imported `replies` to their sources once it runs, which takes a while."""
        if size:
            path, bot = self.folder / "history.jsonl", self.chat.bot if replies else None
            exports.write_backscroll(path, channels, size, self.people, bot)
            await self.run("import", path)

    @asynccontextmanager
    async def serving(
        self,
        bot: str = "Backscroll",
        *,
        warm: bool = True,
        sharing: bool = False,
        watched: bool = False,
    ) -> AsyncIterator[Process]:
        """`watched` is for `longest_stall`. With `warm`, it has given one answer in the lobby."""
        env = dict(self.env)
        if bot == "bare":
            env["PYTHONPATH"] = str(_HERE.parents[1])
        if watched:
            env |= {"PYTHONPATH": str(_HERE / "probe"), "STALL_LOG": str(self._stall_log)}
        async with started(*BOTS[bot], folder=self.folder, env=env) as process:
            self._bot = process
            await self.chat.connected()
            if sharing and bot != "bare":
                await self.share(self.lobby)
            if warm:
                await self.ask(self.lobby)
            yield process

    def longest_stall(self, since: float) -> float:
        ticks = (map(float, line.split()) for line in self._stall_log.read_text().splitlines())
        return max((late for time, late in ticks if time > since), default=0)

    async def share(self, channel: Channel) -> None:
        """Turn sharing on in a channel's server. The bot must be running."""
        await self.timed_command(channel, "/memory share on", containing="Sharing is on")

    async def ask(self, channel: Channel, user: User | None = None, text: str = "") -> str:
        said = await self.chat.say(channel, user or self.admin, text or self.talk.question())
        return await self.chat.answer_to(said, containing=model.END, timeout=PATIENCE)

    async def timed_question(self, channel: Channel) -> Timing:
        """The model holds back all but its first chunk, until that one shows."""
        requests: list[Request] = []
        rest, usual, text = asyncio.Event(), self.reply, self.talk.question()

        def hold(body: Request) -> Answer:
            requests.append(body)
            return Answer(chunks, gate=rest, gate_after=1)

        chunks, self.reply = model.reply(self.talk), hold
        asked = perf_counter()
        said = await self.chat.say(channel, self.admin, text)
        await self.chat.answer_to(said, timeout=PATIENCE)
        rest.set()
        await self.chat.answer_to(said, containing=model.END, timeout=PATIENCE)
        self.reply = usual
        return Timing(requests[0].time - asked, self._first_shown(said) - requests[0].time)

    async def timed_questions(self, channel: Channel, count: int) -> list[Timing]:
        """One at a time, each once the bot has finished with the last."""
        timings = []
        for _ in range(count):
            await self._bot.idle(SETTLING_SECONDS)
            timings.append(await self.timed_question(channel))
        return timings

    async def check_sharing(self, home: Channel, other: Channel) -> None:
        """Ask once, and fail unless the model got tools and `other`, as either costs time."""
        await self.ask(home, text=f"what was decided in #{other.name}?")
        request = self._last_question
        if "tools" not in request or f"#{other.name}\n" not in prompt_of(request):
            raise RuntimeError("A question had no tools, or no other channel.")

    async def timed_command(
        self, channel: Channel, line: str, by: User | None = None, containing: str = ""
    ) -> float:
        await asyncio.sleep(0.02)
        start = perf_counter()
        result = await self.chat.command(
            channel, by or self.admin, line, containing=containing, timeout=PATIENCE
        )
        if result.text.startswith(("Something went wrong", "Write it as", "I do not hold")):
            raise RuntimeError(f"{line} failed: {result.text}")
        # Discord's fake waits a while after a long answer, in case more follows.
        return getattr(result, "answered_at", perf_counter()) - start

    async def upkeep_done(self) -> None:
        await asyncio.sleep(0.5)
        while perf_counter() - self._last_upkeep < 1:  # noqa: ASYNC110
            await asyncio.sleep(0.1)

    def _refuse_look_ups(self) -> None:
        """The fakes never held the imported messages. Told so, the bot would erase them."""
        if self.is_slack:
            self.chat.fail("conversations.replies", "access_denied", times=10_000)
        else:
            self.chat.fail("GET", "/channels/{channel_id}/messages/{message_id}", 403, times=10_000)

    def _first_shown(self, said: Said) -> float:
        if self.is_slack:
            return self.chat.first_answered[said.id]
        return self.chat.answer_parts(said)[0].sent_at

    def _respond(self, body: Request) -> object:
        if body["model"] != UPKEEP_MODEL:
            self._last_question = body
            return self.reply(body)
        self._last_upkeep = perf_counter()
        return model.upkeep(body)
