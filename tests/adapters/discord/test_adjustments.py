"""These fail if discord.py changes the internals that the adapter relies on."""

import asyncio
import threading
from contextlib import suppress

from discord.gateway import KeepAliveHandler
from discord.http import Ratelimit

from adapters.discord import adjustments
from adapters.posts import Place
from tests.adapters.discord.scene import discord_scene, platform_for
from tests.adapters.recording import RecordingListener
from tests.fakes import PATIENCE
from tests.fakes.discord import FakeDiscord


async def test_rate_limit_buckets_last_only_while_they_limit(monkeypatch):
    monkeypatch.setattr(adjustments, "_SWEEP_SECONDS", 0)
    async with discord_scene() as scene:

        async def buckets_after_posting(window):
            scene.fake.http.message_rate = (5, window)
            for _ in range(30):
                await scene.platform.announce(Place(scene.fake.channel("c").conversation), "hi")
                await asyncio.sleep(0.002)
            return len(scene.platform._client.http._buckets)

        assert await buckets_after_posting(window=0.0001) < 10
        assert await buckets_after_posting(window=50) >= 30


async def test_a_new_bucket_does_not_scan_all_the_others(monkeypatch):
    monkeypatch.setattr(adjustments, "_SWEEP_SECONDS", 3600)
    async with discord_scene() as scene:
        scanned = []
        monkeypatch.setattr(Ratelimit, "is_inactive", lambda bucket: scanned.append(bucket))
        for number in range(1000):
            scene.platform._client.http.get_ratelimit(str(number))
        assert scanned == []


async def test_stopping_while_a_shard_connects_ends_its_heartbeat():
    def heartbeats():
        return {each for each in threading.enumerate() if isinstance(each, KeepAliveHandler)}

    earlier = heartbeats()
    async with FakeDiscord(rate_limits=False) as fake:
        # The second shard waits five seconds between its first heartbeat and identifying.
        run = asyncio.create_task(platform_for(fake, shard_count=2).run(RecordingListener()))
        async with asyncio.timeout(PATIENCE):
            while len(threads := heartbeats() - earlier) < 2:  # noqa: ASYNC110
                await asyncio.sleep(0.01)
        run.cancel()
        with suppress(asyncio.CancelledError):
            await run
    for thread in threads:
        await asyncio.to_thread(thread.join, 5)
        assert not thread.is_alive()
