"""Hearing of changes to Slack's channels, and joining them."""

import pytest

from adapters.platform import PlatformError
from adapters.posts import Place
from tests.adapters.recording import running
from tests.adapters.slack.scene import platform_for

SPACE = "slack:T0TEAM"


@pytest.mark.parametrize(
    ("details", "expected"),
    [
        ({"topic": "Q&amp;A"}, ("Q&A", "public", False)),
        ({"kind": "group", "shared": "pending"}, ("", "private", True)),
        ({"shared": "grid"}, ("", "public", False)),
        ({"kind": "mpim"}, ("", "direct", False)),
        ({"kind": "im"}, (None, "direct", False)),
    ],
)
async def test_a_place_has_its_topic_and_visibility(scene, details, expected):
    place = (await scene.ask(channel=scene.slack.channel("here", **details))).place
    assert (place.topic, place.visibility, place.external) == expected


async def test_each_change_to_a_channel_is_reported_as_it_now_is(scene):
    slack, general = scene.slack, scene.general

    async def changed():
        return await scene.listener.next("channel_change")

    await scene.ask()
    await slack.rename_channel(general, "lobby")
    assert (await changed()).name == "lobby"
    await slack.set_topic(general, "Lunch")
    assert (await changed()).topic == "Lunch"
    await slack.share(general)
    assert (await changed()).external
    await slack.share(general, False)
    assert not (await changed()).external
    await slack.unarchive(general)
    assert (await changed()).conversation == general.conversation
    slack.add_member(general, slack.user("Bo"))
    new = await slack.create_channel("new")
    assert (await changed()).name == "new"
    await slack.invite_bot(new)
    assert [(await changed()).name for _ in range(2)] == ["new", "new"]
    slack.set_members(general, [scene.ada])
    assert (await changed()).visibility == "private"
    assert (await scene.ask()).place.visibility == "private"


async def test_a_message_shows_a_change_whose_event_never_came(scene):
    await scene.ask()
    scene.slack.sockets.withheld = True
    await scene.slack.share(scene.general)
    scene.slack.set_members(scene.general, [scene.ada])

    post = await scene.ask()

    assert (post.place.external, post.place.visibility) == (True, "private")
    assert scene.listener.calls["channel_change"] == [post.place]


async def test_public_channels_are_listed_and_joined(scene):
    slack = scene.slack
    slack.api.page_size = 1
    slack.private_channel("secret", [scene.ada])
    slack.channel("old", archived=True)
    news = slack.channel("news", member=False)

    places = await scene.platform.public_channels(SPACE)
    for place in places:
        await scene.platform.join(place)

    assert [place.name for place in places] == ["general", "news"]
    assert news.member
    assert await scene.platform.public_channels("slack:T0OTHER") == []


async def test_an_app_from_the_first_manifest_runs_on_and_is_told_what_it_lacks(slack):
    slack.install_from_first_manifest()
    general, news = slack.channel("general"), slack.channel("news", member=False)
    platform = platform_for(slack)
    [problem] = [finding for finding in await platform.check() if finding.level != "ok"]
    assert problem.level == "warning"
    assert all(name in problem.text for name in ["channels:join", *slack.sockets.unsubscribed])

    async with running(platform):
        await platform.join(Place(general.conversation))
        for attempt in (platform.join(Place(news.conversation)), platform.public_channels(SPACE)):
            with pytest.raises(PlatformError, match="channels:join") as refusal:
                await attempt
            assert not refusal.value.may_pass
        slack.scopes.add("channels:join")
        assert len(await platform.public_channels(SPACE)) == 2


async def test_a_time_zone_comes_with_the_name(scene):
    scene.ada = scene.slack.user("Bo", tz="Asia/Tokyo")
    await scene.ask()
    assert await scene.platform.time_zone(scene.ada.id) == "Asia/Tokyo"
    assert scene.slack.calls("users.info").count({"user": scene.ada.id}) == 1
    assert await scene.platform.time_zone("U0NOBODY") is None
    assert await platform_for(scene.slack).time_zone(scene.ada.id) is None


async def test_a_place_that_is_looked_up_is_as_it_now_is(scene):
    place = (await scene.ask()).place
    scene.slack.sockets.withheld = True
    scene.slack.set_members(scene.general, [scene.ada])
    assert (await scene.platform.look_up_place(place)).visibility == "private"


async def test_a_person_who_is_looked_up_is_as_they_now_are(scene):
    question = await scene.ask()
    scene.slack.sockets.withheld = True
    assert await scene.platform.look_up_person(question.place, scene.ada.id) == question.author
    scene.slack.change_account(scene.ada, deleted=True)
    assert await scene.platform.look_up_person(question.place, scene.ada.id) is None
