"""A connected Slack adapter, with someone to talk to it."""

import asyncio
from dataclasses import dataclass

import pytest

from adapters.commands import CommandSpec, Option
from adapters.slack.platform import SlackPlatform
from tests.adapters.recording import RecordingListener, running
from tests.fakes.chat import Channel, User
from tests.fakes.slack import FakeSlack

COMMANDS = (
    CommandSpec("catchup", "What you missed", (Option("since", "From when"),)),
    CommandSpec("memory why", "The last answer's sources"),
    CommandSpec("memory forget", "Erase", (Option("what", "What to erase", required=True),)),
)


async def eventually(condition):
    async with asyncio.timeout(10):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.005)


def platform_for(slack, commands=COMMANDS):
    tokens = slack.env["SLACK_BOT_TOKEN"], slack.env["SLACK_APP_TOKEN"]
    return SlackPlatform(*tokens, commands, api_url=slack.env["BACKSCROLL_SLACK_API_URL"])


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
