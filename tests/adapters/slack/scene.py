"""A connected Slack adapter, with someone to talk to it."""

import asyncio
import time
from collections import Counter
from dataclasses import dataclass

import pytest

from adapters.commands import CommandSpec, Option
from adapters.platform import Audience
from adapters.posts import Author, Place
from adapters.slack import recent
from adapters.slack.platform import SlackPlatform
from tests.adapters.recording import RecordingListener, running
from tests.fakes import PATIENCE
from tests.fakes.chat import Channel, User
from tests.fakes.slack import FakeSlack

COMMANDS = (
    CommandSpec("catchup", "What you missed", (Option("since", "From when"),)),
    CommandSpec("memory why", "The last answer's sources"),
    CommandSpec("memory forget", "Erase", (Option("what", "What to erase", required=True),)),
)


async def eventually(condition):
    async with asyncio.timeout(PATIENCE):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.005)


def platform_for(slack, commands=COMMANDS, **options):
    tokens = slack.env["SLACK_BOT_TOKEN"], slack.env["SLACK_APP_TOKEN"]
    return SlackPlatform(
        *tokens, commands, api_url=slack.env["BACKSCROLL_SLACK_API_URL"], **options
    )


@dataclass
class Scene:
    slack: FakeSlack
    platform: SlackPlatform
    listener: RecordingListener
    general: Channel
    ada: User

    async def ask(self, text="hi", *, channel=None, **details):
        said = await self.slack.say(channel or self.general, self.ada, text, **details)
        while (post := await self.listener.next("post")).id != said.id:
            pass
        return post


@pytest.fixture
async def slack():
    async with FakeSlack() as fake:
        yield fake
    assert fake.pings == []
    assert fake.violations == []


@pytest.fixture
async def scene(slack):
    platform = platform_for(slack)
    async with running(platform) as listener:
        yield Scene(slack, platform, listener, slack.channel("general"), slack.user("Ada"))


async def readable(platform, home, asker, channels, *, private=False):
    place = Place(home.conversation, direct=home.kind == "im")
    audience = Audience(place, Author(asker.id, asker.name), private)
    allowed = await platform.readable(audience, [each.conversation for each in channels])
    return {each.name for each in channels if each.conversation in allowed}


@pytest.fixture
def pass_time(monkeypatch):
    """Ages all that the adapter remembers of permissions."""
    passed = 0

    def advance(seconds):
        nonlocal passed
        passed += seconds

    monkeypatch.setattr(recent, "monotonic", lambda: time.monotonic() + passed)
    return advance


async def requests_of(slack, *checks):
    before = len(slack.requests)
    results = await asyncio.gather(*checks)
    return results, Counter(method for method, _ in slack.requests[before:])
