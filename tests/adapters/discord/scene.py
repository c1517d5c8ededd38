"""Ada in #general on a fake Discord, with the adapter connected."""

import asyncio
from contextlib import asynccontextmanager
from dataclasses import dataclass

from adapters.commands import CommandSpec, Option
from adapters.discord.platform import DiscordPlatform
from tests.adapters.recording import RecordingListener, running
from tests.fakes.chat import Channel, User
from tests.fakes.discord import FakeDiscord

MESSAGES = "/channels/{channel_id}/messages"
COMMANDS = (
    CommandSpec(
        "memory-type",
        "Choose a type",
        (Option("name", "Type", choices=("auto", "window")), Option("size", "Size", "number")),
    ),
    CommandSpec("memory why", "The last answer's sources"),
    CommandSpec(
        "memory forget",
        "Erase",
        (Option("what", "What", required=True), Option("confirm", "Do it", "flag")),
    ),
)


def platform_for(fake, token=FakeDiscord.token, **shards):
    return DiscordPlatform(
        token, COMMANDS, api_url=fake.api_url, gateway_url=fake.gateway_url, **shards
    )


@dataclass
class Scene:
    fake: FakeDiscord
    platform: DiscordPlatform
    listener: RecordingListener
    general: Channel
    ada: User

    async def hear(self, text, *, channel=None, user=None, **details):
        """Say something; return it, and the post that it became."""
        said = await self.fake.say(channel or self.general, user or self.ada, text, **details)
        while (post := await self.listener.next("post")).id != said.id:
            pass
        return said, post

    async def settle(self):
        """Wait until the bot has had every event so far."""
        await self.hear("settled", channel=self.fake.dm(self.ada))

    async def answer(self, post, *chunks, resume=False):
        async with self.platform.reply(post, resume=resume) as reply:
            for chunk in chunks:
                reply.write(chunk)
                await asyncio.sleep(0)
            await reply.finish()
        return reply

    async def invoke(self, line, *, channel=None, user=None):
        """Use a slash command; return its invocation, and a task for what the person sees."""
        seen = asyncio.create_task(
            self.fake.command(channel or self.general, user or self.ada, line)
        )
        return await self.listener.next("command"), seen

    async def history(self, place, since=None, cursor=None):
        return [page async for page in self.platform.history(place, since, cursor)]


@asynccontextmanager
async def discord_scene(*, rate_limits=False, **options):
    async with FakeDiscord(rate_limits=rate_limits, **options) as fake:
        platform, general = platform_for(fake), fake.channel("general")
        async with running(platform) as listener:
            yield Scene(fake, platform, listener, general, fake.user("Ada"))
        assert fake.violations == fake.pings == []
