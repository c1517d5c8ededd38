"""What is particular to Slack in receiving events, connecting and reading history."""

import asyncio
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from adapters.platform import PlatformError
from adapters.posts import Attachment, Place
from tests.adapters.recording import RecordingListener, running
from tests.adapters.slack.scene import platform_for
from tests.fakes.slack import FakeSlack


async def settle(scene):
    """Wait until everything said so far in the channel has reached the listener."""
    marker = await scene.slack.say(scene.general, scene.ada, "marker", mention=False)
    while (await scene.listener.next("post")).id != marker.id:
        pass
    return scene.listener.calls["post"][:-1]


async def test_both_events_and_a_retry_give_one_and_the_same_post(scene):
    said = await scene.slack.say(scene.general, scene.ada, "hi", files={"a.txt": b"a"})
    await scene.slack.deliver(said, retry=3)

    posts = await settle(scene)

    assert len(posts) == 4
    assert len(set(posts)) == 1
    assert posts[0].place.site == "https://example.slack.com/"
    assert not scene.listener.calls["edit"]
    assert scene.slack.calls("users.info").count({"user": scene.ada.id}) == 1


async def test_a_retry_alone_is_heard(scene):
    await scene.slack.deliver(scene.slack.compose(scene.general, scene.ada, "hi"), retry=2)
    assert (await scene.listener.next("post")).addressed


async def test_every_event_is_acknowledged(scene):
    await scene.slack.sockets.event({"type": "something_new"})
    await scene.slack.say(scene.general, scene.ada, "joined", mention=False, subtype="channel_join")
    await scene.slack.acknowledged()
    assert await settle(scene) == []


async def test_a_group_dm_is_not_direct_and_needs_a_mention(scene):
    group = scene.slack.channel("mpdm-ada--bo-1", kind="mpim")
    await scene.slack.say(group, scene.ada, "hi", mention=False)
    post = await scene.listener.next("post")
    assert (post.addressed, post.place.direct) == (False, False)


async def test_an_edit_that_adds_a_mention_is_only_an_edit(scene):
    said = scene.slack.seed(scene.general, scene.ada, "hi")
    await scene.slack.edit(said, "hello", mention=True)
    assert (await scene.listener.next("edit")).text == "hello"
    assert await settle(scene) == []


async def test_a_tombstone_deletes_the_root_alone(scene):
    root = scene.slack.seed(scene.general, scene.ada, "root")
    scene.slack.seed(scene.general, scene.ada, "reply", thread=root)
    await scene.slack.delete(root)
    assert await scene.listener.next("delete") == (scene.general.conversation, [root.id])
    assert not scene.listener.calls["thread_delete"]


async def test_a_channel_can_change_its_id(scene):
    old = scene.general.conversation
    await scene.slack.move_channel(scene.general)
    assert await scene.listener.next("channel_move") == (old, scene.general.conversation)


async def test_names_follow_renames_without_another_look_up(scene):
    await scene.ask()
    await scene.slack.rename(scene.ada, "Countess")
    renamed = {"id": scene.general.id, "name": "lobby"}
    await scene.slack.sockets.event({"type": "channel_rename", "channel": renamed})

    post = await scene.ask(f"I am <@{scene.ada.id}>")

    assert (post.author.name, post.place.name, post.text) == ("Countess", "lobby", "I am @Countess")
    assert scene.slack.calls("users.info").count({"user": scene.ada.id}) == 1


async def test_a_failed_look_up_does_not_lose_the_message(scene):
    scene.slack.fail("users.info", "user_not_visible")
    assert (await scene.ask()).author.name == scene.ada.id


async def test_the_alert_above_a_question_is_in_its_surroundings(scene):
    alert = await scene.slack.alert(scene.general, "Pager", attachments=[{"title": "Disk full"}])
    scene.slack.api.page_size = 25
    for number in range(60):
        scene.slack.seed(scene.general, scene.ada, f"reply {number}", thread=alert)
    scene.slack.seed(scene.general, scene.ada, f"<@{scene.slack.bot.id}> /memory why", thread=alert)

    root, *replies = await scene.platform.surroundings(await scene.ask("why?", thread=alert))

    assert (root.author.name, root.author.kind, root.text) == ("Pager", "app", "Disk full")
    assert [reply.text for reply in replies] == [f"reply {number}" for number in range(11, 60)]


async def test_history_resumes_from_any_page_and_finds_new_replies_to_old_roots(scene):
    slack, general, now = scene.slack, scene.general, datetime.now(UTC)
    slack.api.page_size = 3
    old = slack.seed(general, scene.ada, "old root", time=now - timedelta(days=9))
    slack.seed(general, scene.ada, "old reply", thread=old, time=now - timedelta(days=8))
    wanted = [slack.seed(general, scene.ada, "new reply", thread=old)]
    for _ in range(4):
        wanted.append(root := slack.seed(general, scene.ada, "root"))
        wanted += [slack.seed(general, scene.ada, "reply", thread=root) for _ in range(4)]
    wanted.append(slack.seed(general, scene.ada, "all", thread=root, subtype="thread_broadcast"))

    async def read(cursor=None):
        pages = scene.platform.history(Place(general.conversation), now - timedelta(1), cursor)
        return [page async for page in pages]

    pages = await read()
    rest = await read(pages[1].cursor)

    assert sorted(post.id for page in pages for post in page.posts) == [each.id for each in wanted]
    assert [page.posts for page in rest] == [page.posts for page in pages[2:]]


async def test_listening_needs_membership_and_names_outsiders(scene):
    def place(**details):
        return Place(scene.slack.channel("other", **details).conversation)

    with pytest.raises(PlatformError, match=r"not_in_channel.*/invite"):
        await scene.platform.prepare_to_listen(place(member=False))
    assert "another organisation" in await scene.platform.prepare_to_listen(place(shared=True))
    scene.slack.scopes.remove("groups:history")
    with pytest.raises(PlatformError, match="groups:history"):
        await scene.platform.prepare_to_listen(place(kind="group"))


async def test_the_sign_in_page_is_not_taken_for_the_file(scene):
    [file] = (await scene.ask(files={"page.html": b"<p>"})).attachments
    scene.slack.scopes.remove("files:read")
    with pytest.raises(PlatformError, match="files:read"):
        await scene.platform.download(file, 1000)


async def test_downloads_stay_on_slacks_hosts_and_under_the_limit(scene):
    async with FakeSlack() as elsewhere:
        foreign = f"{elsewhere.api.url}/api/auth.test"
        scene.slack.api.files["moved"] = foreign
        for url in (foreign, f"{scene.slack.api.url}/files/moved", "http://["):
            with pytest.raises(PlatformError):
                await scene.platform.download(Attachment("a", "text/plain", 1, url), 1000)
        assert elsewhere.requests == []
    [file] = (await scene.ask(files={"a.txt": b"a" * 2000})).attachments
    with pytest.raises(PlatformError, match="over 1,000 bytes"):
        await scene.platform.download(replace(file, size=1), 1000)


@pytest.mark.parametrize("setting", ["SLACK_BOT_TOKEN", "SLACK_APP_TOKEN"])
async def test_a_bad_token_is_named_and_not_retried(slack, setting):
    slack.env[setting] = "wrong"
    with pytest.raises(PlatformError, match=setting):
        await platform_for(slack).run(RecordingListener())
    assert len(slack.calls("auth.test")) == 1
    assert len(slack.calls("apps.connections.open")) <= 1
    failures = [each.text for each in await platform_for(slack).check() if each.level == "failure"]
    assert [setting in text for text in failures] == [True]


async def test_a_missing_scope_is_named(slack):
    slack.scopes.remove("chat:write")
    with pytest.raises(PlatformError, match="chat:write"):
        await platform_for(slack).run(RecordingListener())
    assert any("chat:write" in finding.text for finding in await platform_for(slack).check())


async def test_an_outage_and_a_closed_socket_are_outlasted(slack):
    slack.fail("apps.connections.open", 503, times=3)
    async with running(platform_for(slack)) as listener:
        await slack.disconnect(warn=False)
        await listener.next("connected")
    assert len(listener.calls["connected"]) == 2


async def test_an_uninstalled_app_stops_reconnecting(slack):
    listener = RecordingListener()
    run = asyncio.create_task(platform_for(slack).run(listener))
    await slack.connected()
    await slack.remove_bot()
    assert await listener.next("removed") == "slack:T0TEAM"
    await slack.disconnect()
    with pytest.raises(PlatformError, match="account_inactive"):
        await run


async def test_two_processes_share_the_events_and_a_lost_one_is_retried(slack):
    ada, general = slack.user("Ada"), slack.channel("general")
    slack.sockets.retry_after = 0.05
    lost = await slack.say(general, ada, "nobody is connected", mention=False)
    slack.sockets.retry_after = 3
    async with running(platform_for(slack)) as first:
        assert (await first.next("post")).id == lost.id
        async with running(platform_for(slack)) as second:
            said = [await slack.say(general, ada, "hi", mention=False) for _ in range(2)]
            heard = [await first.next("post"), await second.next("post")]
    assert {post.id for post in heard} == {each.id for each in said}


async def test_a_page_ends_at_its_message_in_a_channel_or_a_thread(scene):
    slack, general = scene.slack, scene.general
    slack.api.page_size = 2
    roots = [slack.seed(general, scene.ada, f"root {number}") for number in range(4)]
    replies = [slack.seed(general, scene.ada, f"reply {n}", thread=roots[0]) for n in range(4)]

    page = await scene.platform.page_until(Place(general.conversation), roots[2].id)
    thread = Place(general.conversation, thread=roots[0].id)
    in_thread = await scene.platform.page_until(thread, replies[2].id)

    assert [post.text for post in page] == ["root 1", "root 2"]
    assert [post.text for post in in_thread] == ["root 0", "reply 0", "reply 1", "reply 2"]


async def test_a_reply_is_gone_with_its_whole_thread(scene):
    root = scene.slack.seed(scene.general, scene.ada, "root")
    reply = scene.slack.seed(scene.general, scene.ada, "reply", thread=root)
    await scene.slack.delete(reply)
    await scene.slack.delete(root)
    thread = Place(scene.general.conversation, thread=root.id)
    assert await scene.platform.look_up(thread, reply.id) == "message"
