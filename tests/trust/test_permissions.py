"""Random servers whose permissions change in mid-run, against a check of every single reader.

The model repeats every secret that it is shown, so that its replies are as telling as can be.
"""

import json
import random
import re

import pytest

from tests.fakes.model import prompt_of
from tests.harness import UPKEEP_MODEL

NAMES = ("aurora", "basalt", "cobalt", "dahlia", "fjord")
QUESTION = "what is the password?"
COMMANDS = (
    "/memory search password",
    "/memory search from:Ada",
    "/memory why",
    "/memory show",
    "/memory export",
    "/memory forget seen",
    f"/memory ask {QUESTION}",
    "/catchup 1d",
    "/catchup all 1d",
)
STEPS = 30


def mentioned(text):
    """The channels whose name or password is in `text`."""
    return {name for name in NAMES if name in text}


def parrot(body):
    return " ".join(["Seen:", *sorted(set(re.findall(r"\w+-secret", prompt_of(body))))])


class World:
    def __init__(self, bot, seed):
        self.bot, self.chat, self.random = bot, bot.chat, random.Random(seed)
        self.people = [bot.ada, bot.bo, bot.chat.user("Cy"), bot.chat.user("Dee")]
        self.channels = [bot.chat.channel(name) for name in NAMES]

    async def fill(self):
        await self.bot.command("/memory share on")
        for channel in self.channels:
            await self.bot.command("/memory listen on", where=channel)
            await self.bot.overhear(f"The password is {channel.name}-secret", where=channel)
        await self.bot.command("/memory-type summary", where=self.channels[0])
        for _ in NAMES:
            await self.change_permissions()

    async def change_permissions(self):
        channel = self.random.choice(self.channels)
        if self.random.random() < 0.3:
            self.chat.make_public(channel)
        else:
            members = self.random.sample(self.people, self.random.randint(1, 3))
            self.chat.set_members(channel, members)
        # Events arrive in order, so the bot has had the change's by the time that it answers this.
        await self.bot.command("/memory usage")

    def readers(self, channel):
        return [person for person in self.people if self.chat.can_read(person, channel)]

    def readable_by_all(self, people):
        return {it.name for it in self.channels if all(p in self.readers(it) for p in people)}

    def is_open(self, channel):
        """Whether someone who joined the server this minute could read it."""
        return self.chat.can_read(self.chat.user("Newcomer"), channel)

    async def act(self):
        channel = self.random.choice(self.channels)
        person = self.random.choice(self.readers(channel))
        allowed, before = self.readable_by_all([person]), len(self.bot.model.requests)
        action = self.random.choice(("in a channel", "in a DM", "command", "command"))
        if action == "command":
            line = self.random.choice(COMMANDS)
            # A catch-up reports its progress first, and its answer names the period.
            final = "since" if line.startswith("/catchup") else ""
            result = await self.bot.command(line, by=person, where=channel, containing=final)
            shown = f"{result.text} {result.files}"
        elif action == "in a DM":
            shown = (await self.bot.ask(QUESTION, by=person, where=self.chat.dm(person))).answer
            assert mentioned(shown) == allowed
        else:
            allowed = self.readable_by_all(self.readers(channel))
            if self.is_open(channel):
                allowed = {it.name for it in self.channels if self.is_open(it)}
            shown = (await self.bot.ask(QUESTION, by=person, where=channel)).answer
            assert channel is self.channels[0] or mentioned(shown) == allowed
        sent = [it for it in self.bot.model.requests[before:] if it["model"] != UPKEEP_MODEL]
        assert mentioned(f"{shown} {json.dumps(sent)}") <= allowed, (action, shown)


@pytest.mark.parametrize("seed", range(3))
async def test_nobody_learns_of_a_channel_that_they_may_not_read(bot, seed, monkeypatch):
    monkeypatch.setattr("adapters.slack.pacing._WINDOW", 0.01)
    bot.model.respond = parrot
    world = World(bot, seed)
    await world.fill()
    for _ in range(STEPS):
        await (world.change_permissions if world.random.random() < 0.25 else world.act)()
    for request in bot.model.requests:
        if request["model"] == UPKEEP_MODEL:
            assert len(mentioned(prompt_of(request))) <= 1
