"""CPU time to find the readable channels among 1,000, on a server with 250 roles.

Run with `python -m benchmarks.discord_permissions`.
"""

import asyncio
from random import Random
from statistics import median
from time import process_time

from adapters.platform import Audience
from tests.adapters.discord.scene import discord_scene

CHANNELS = 1000
ROLES = 250
OVERWRITES = 5
REPEATS = 30


async def measure(layouts: int) -> None:
    """`layouts` is how many different sets of overwrites the channels have among them."""
    async with discord_scene() as scene:
        fake = scene.fake
        roles = [fake.role(f"role{number}") for number in range(ROLES)]
        channels = [fake.channel(f"channel{number}") for number in range(CHANNELS)]
        for number, channel in enumerate(channels):
            chance = Random(number % layouts)
            for role in chance.sample(roles, OVERWRITES):
                fake.overwrite(channel, role, allow=["view_channel"])
            if chance.random() < 0.3:
                fake.overwrite(channel, fake.everyone(), deny=["view_channel"])
        conversations = [channel.conversation for channel in channels]
        _, post = await scene.hear("hi")
        for private in (False, True):
            audience, times = Audience(post.place, post.author, private), []
            for _ in range(REPEATS):
                start = process_time()
                await scene.platform.readable(audience, conversations)
                times.append((process_time() - start) * 1000)
            answer = "private" if private else "public"
            print(
                f"{layouts} layouts, {answer}: first {times[0]:.1f} ms, median {median(times):.1f}"
            )


if __name__ == "__main__":
    for count in (50, CHANNELS):
        asyncio.run(measure(count))
