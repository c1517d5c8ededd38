"""Who may read what, case by case."""

from dataclasses import replace

import pytest

from adapters.discord import access
from adapters.platform import Audience, PlatformError
from adapters.posts import Author, Place
from tests.adapters.discord.scene import discord_scene, platform_for
from tests.adapters.recording import running
from tests.fakes.discord import FakeDiscord
from tests.fakes.discord.world import CATEGORY, VOICE

MEMBER = "/guilds/{guild_id}/members/{user_id}"
VIEW, HISTORY = ["view_channel"], ["read_message_history"]


@pytest.fixture
async def scene():
    async with discord_scene() as scene:
        yield scene


async def readable(scene, where, *rooms, private=False):
    """The names of the rooms that an answer to Ada may draw on, and the requests that took."""
    _, post = await scene.hear("hi", channel=where)
    scene.fake.requests.clear()
    audience = Audience(post.place, post.author, private)
    allowed = await scene.platform.readable(audience, [room.conversation for room in rooms])
    return [room.name for room in rooms if room.conversation in allowed], len(scene.fake.requests)


async def test_a_public_answer_draws_on_public_channels_and_a_private_one_on_the_askers(scene):
    fake = scene.fake
    rooms = [
        fake.channel("open"),
        fake.channel("forum", forum=True),
        fake.private_channel("hers", [scene.ada]),
        fake.private_channel("his", [fake.user("Bo")]),
        fake.private_thread(scene.general, "thread"),
        fake.channel("elsewhere", guild=fake.guild("Away")),
        fake.dm(scene.ada),
    ]
    assert await readable(scene, scene.general, *rooms) == (["open", "forum"], 0)
    hers = ["open", "forum", "hers"]
    assert await readable(scene, scene.general, *rooms, private=True) == (hers, 0)
    assert await readable(scene, rooms[2], *rooms) == (hers, 0)
    assert await readable(scene, rooms[4], *rooms) == (["open", "forum"], 0)
    assert await readable(scene, rooms[6], *rooms) == ([*hers, "elsewhere"], 2)


async def test_two_roles_together_can_see_one_channel_and_not_the_other(scene):
    fake = scene.fake
    staff, temp = fake.role("staff"), fake.role("temp")
    here, source = fake.private_channel("here", []), fake.channel("source")
    fake.overwrite(here, staff, allow=VIEW)
    fake.set_roles(scene.ada, staff)
    assert await readable(scene, here, source) == (["source"], 0)
    fake.overwrite(source, temp, deny=HISTORY)
    assert await readable(scene, here, source) == ([], 0)


async def test_a_member_with_an_overwrite_is_fetched_only_if_their_roles_decide(scene):
    fake, bo = scene.fake, scene.fake.user("Bo")
    staff, source = fake.role("staff"), fake.private_channel("source", [])
    fake.overwrite(source, staff, allow=VIEW)
    fake.set_roles(scene.ada, staff)
    here = fake.private_channel("here", [scene.ada, bo])
    assert await readable(scene, here, scene.general) == (["general"], 0)
    assert await readable(scene, here, source) == ([], 1)
    fake.set_roles(bo, staff)
    assert await readable(scene, here, source) == (["source"], 1)
    fake.set_roles(bo)
    fake.leave(bo)
    assert await readable(scene, here, source) == (["source"], 1)


async def test_too_many_members_to_fetch_is_doubt(scene, monkeypatch):
    monkeypatch.setattr(access, "_MEMBERS_FETCHED", 1)
    fake, staff = scene.fake, scene.fake.role("staff")
    source, members = fake.private_channel("source", []), [scene.ada, fake.user("Bo")]
    fake.overwrite(source, staff, allow=VIEW)
    for member in members:
        fake.set_roles(member, staff)
    names, _ = await readable(scene, fake.private_channel("here", members), source, scene.general)
    assert names == ["general"]


async def test_the_bots_own_role_is_no_reader(scene):
    fake, staff = scene.fake, scene.fake.role("staff")
    here, source = fake.private_channel("here", []), fake.private_channel("source", [])
    for room in (here, source):
        fake.overwrite(room, staff, allow=VIEW)
    fake.overwrite(here, fake.home.roles[fake.home.bot_role], allow=VIEW)
    assert await readable(scene, here, source) == (["source"], 0)


async def test_an_age_restricted_channel_is_a_source_only_for_another(scene):
    adult, other = (scene.fake.channel(name, nsfw=True) for name in ("adult", "other"))
    assert (await readable(scene, other, adult))[0] == ["adult"]
    for where in (scene.general, scene.fake.dm(scene.ada)):
        assert (await readable(scene, where, adult, private=True))[0] == []


@pytest.mark.parametrize("why", ["from storage", "old"])
async def test_roles_are_fetched_unless_an_event_just_gave_them(scene, monkeypatch, why):
    _, post = await scene.hear("hi")
    scene.fake.requests.clear()
    assert await scene.platform.may_read_history(post.place, post.author)
    assert not scene.fake.requests
    muted = scene.fake.role("muted")
    scene.fake.overwrite(scene.general, muted, deny=HISTORY)
    scene.fake.set_roles(scene.ada, muted)
    await scene.settle()
    if why == "old":
        monkeypatch.setattr(access, "_ROLES_TRUSTED_SECONDS", 0)
    author = post.author if why == "old" else replace(post.author, roles=())
    assert not await scene.platform.may_read_history(post.place, author)


async def test_a_person_is_looked_up_as_the_server_now_knows_them(scene):
    fake, ada, staff = scene.fake, scene.ada, scene.fake.role("staff")
    here, dm = Place(scene.general.conversation), Place(fake.dm(ada).conversation)
    fake.set_roles(ada, staff)
    await scene.settle()
    look_up = scene.platform.look_up_person
    assert await look_up(here, ada.id) == Author(ada.id, "Ada", roles=(staff.id,))
    fake.leave(ada)
    assert await look_up(here, ada.id) is None
    assert await look_up(dm, ada.id) == Author(ada.id, "Ada")


async def test_an_outage_raises(scene):
    scene.fake.fail("GET", MEMBER, 503)
    with pytest.raises(PlatformError):
        await readable(scene, scene.fake.dm(scene.ada), scene.general)


async def test_a_cache_that_the_gateway_has_stopped_updating_is_not_trusted(scene):
    fake, source = scene.fake, scene.fake.channel("source")
    _, post = await scene.hear("hi")
    fake.gateway.dispatch(fake.home, "GUILD_DELETE", {"id": fake.home.id, "unavailable": True})
    await scene.settle()
    source.restrict_to([fake.bot])
    wanted = [source.conversation, scene.general.conversation]
    allowed = await scene.platform.readable(Audience(post.place, post.author, False), wanted)
    assert allowed == {scene.general.conversation}


async def test_a_dm_reaches_another_shards_server_and_asks_only_about_candidates():
    async with FakeDiscord(rate_limits=False) as fake:
        ada, away, left = fake.user("Ada"), fake.guild("Away"), fake.guild("Left")
        fake.guild("Unshared")
        fake.leave(ada, left)
        rooms = [
            fake.private_channel("hers", [ada], guild=away),
            fake.private_channel("not hers", [], guild=away),
            fake.channel("former", guild=left),
        ]
        async with running(platform := platform_for(fake, shard_ids=[0], shard_count=2)):
            dm = Audience(Place(fake.dm(ada).conversation), Author(ada.id, "Ada"), True)
            wanted = [*(room.conversation for room in rooms), "slack:T1:C1", "discord:77:1"]
            assert await platform.readable(dm, wanted) == {rooms[0].conversation}
        asked = {request.ids.get("guild_id") for request in fake.requests}
        assert asked == {None, away.id, left.id, "77"}


async def test_public_channels_are_those_that_need_no_role_and_that_the_bot_can_read(scene):
    fake = scene.fake
    fake.channel("help", forum=True, topic="Ask here")
    fake.channel("heading", kind=CATEGORY)
    fake.private_channel("secret", [scene.ada])
    fake.deny(fake.channel("no bots"), "view_channel")
    await scene.settle()
    places = await scene.platform.public_channels(f"discord:{fake.home.id}")
    assert [(place.name, place.topic) for place in places] == [
        ("general", ""),
        ("help", "Ask here"),
    ]


async def test_changes_to_a_channel_are_reported(scene):
    fake = scene.fake

    async def reported():
        place = await scene.listener.next("channel_change")
        assert place == await scene.platform.look_up_place(Place(place.conversation))
        return place.name, place.topic, place.visibility

    fake.update(scene.general, name="lobby", topic="Hello")
    assert await reported() == ("lobby", "Hello", "public")
    fake.set_members(scene.general, [scene.ada])
    assert await reported() == ("lobby", "Hello", "private")
    fake.deny(scene.general, "view_channel")
    assert await reported() == ("", None, "private")
    fake.make_public(scene.general)
    assert await reported() == ("lobby", "Hello", "public")
    fake.set_permissions(fake.everyone(), "view_channel")
    assert await reported() == ("lobby", "Hello", "private")
    fake.channel("new")
    assert await reported() == ("new", "", "private")


async def test_a_voice_channel_without_connect_names_it(scene):
    voice = scene.fake.channel("lounge", kind=VOICE)
    scene.fake.deny(voice, "connect")
    await scene.settle()
    with pytest.raises(PlatformError, match="Connect"):
        await scene.platform.prepare_to_listen(Place(voice.conversation))
