import asyncio
import logging
import re

import pytest
from discord import Permissions

from adapters.platform import PlatformError
from tests.adapters.discord.scene import discord_scene, platform_for
from tests.adapters.recording import RecordingListener, running
from tests.fakes import PATIENCE
from tests.fakes.discord import FakeDiscord


@pytest.fixture
async def fake():
    async with FakeDiscord(rate_limits=False) as fake:
        yield fake


async def test_a_bad_token_is_one_error_and_one_request(fake):
    platform = platform_for(fake, "wrong")
    with pytest.raises(PlatformError, match="DISCORD_TOKEN"):
        await platform.run(RecordingListener())
    assert len(fake.requests) == 1
    (finding,) = await platform.check()
    assert (finding.level, "Reset Token" in finding.text) == ("failure", True)


@pytest.mark.parametrize(("code", "fix"), [(4004, "DISCORD_TOKEN"), (4014, "Message Content")])
async def test_a_fatal_close_ends_the_run_without_reconnecting(fake, code, fix):
    run = asyncio.create_task(platform_for(fake).run(RecordingListener()))
    await fake.connected()
    await fake.disconnect(code=code)
    with pytest.raises(PlatformError, match=fix):
        await run
    assert fake.gateway.identifies == 1


@pytest.mark.parametrize("route", ["/users/@me", "/gateway/bot"])
async def test_an_outage_at_start_is_outlasted(fake, route):
    fake.fail("GET", route, 503)
    async with running(platform := platform_for(fake)):
        assert platform.connected


async def test_a_dropped_connection_resumes_with_what_it_missed():
    async with discord_scene() as scene:
        await scene.fake.disconnect()
        _, post = await scene.hear("still there?")
        assert (post.text, scene.fake.gateway.identifies) == ("still there?", 1)


@pytest.mark.parametrize(("status", "code"), [(400, 30034), (429, 0)])
async def test_a_refused_command_sync_is_a_warning(fake, caplog, status, code):
    fake.fail("PUT", "/applications/{application_id}/commands", status, code=code, retry_after=900)
    async with running(platform_for(fake)) as listener:
        await fake.say(fake.channel("general"), fake.user("Ada"), "hi")
        assert (await listener.next("post")).text == "hi"
        async with asyncio.timeout(PATIENCE):
            while "Could not update the slash commands" not in caplog.text:  # noqa: ASYNC110
                await asyncio.sleep(0.01)


async def test_the_invite_link_asks_only_for_what_the_bot_uses(fake, caplog):
    caplog.set_level(logging.INFO)
    async with running(platform_for(fake)):
        asked = Permissions(int(re.search(r"permissions=(\d+)", caplog.text)[1]))
    assert {name for name, wanted in asked if wanted} == {
        "read_messages",
        "send_messages",
        "send_messages_in_threads",
        "read_message_history",
        "attach_files",
    }


async def test_shards_divide_the_servers_and_the_first_takes_dms(fake):
    ada = fake.user("Ada")
    rooms = [fake.channel("a"), fake.channel("b", guild=fake.guild("Away")), fake.dm(ada)]
    first, second = (platform_for(fake, shard_ids=[shard], shard_count=2) for shard in (0, 1))
    async with running(first), running(second) as listener:
        assert [first.serves(room.conversation) for room in rooms] == [True, False, True]
        assert [second.serves(room.conversation) for room in rooms] == [False, True, False]
        for room in rooms:
            await fake.say(room, ada, room.name)
        assert (await listener.next("post")).text == "b"
    assert not first.serves(rooms[0].conversation)


async def test_check_names_each_fix(fake):
    general = fake.channel("general")
    assert {finding.level for finding in await platform_for(fake).check()} == {"ok"}
    fake.world.message_content = False
    fake.rest.application["bot_public"] = True
    fake.deny(general, "send_messages_in_threads")
    findings = await platform_for(fake).check()
    intent, public, permission = (each.text for each in findings if each.level == "warning")
    assert "Message Content Intent" in intent
    assert "Public Bot" in public
    assert "Send Messages in Threads in #general" in permission
    assert fake.gateway.identifies == 0
