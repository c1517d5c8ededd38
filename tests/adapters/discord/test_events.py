import pytest

from adapters.platform import PlatformError
from adapters.posts import Place
from tests.adapters.discord.scene import discord_scene

PUBLIC = {"topic": "", "visibility": "public"}


@pytest.fixture
async def scene():
    async with discord_scene() as scene:
        yield scene


async def test_the_managed_role_is_a_mention_but_other_roles_and_everyone_are_not(scene):
    home = scene.fake.home
    _, post = await scene.hear(f"<@&{home.bot_role}> hi", mention=False)
    assert (post.addressed, post.text) == (True, "hi")
    _, post = await scene.hear(f"@everyone <@&{home.admin_role}> hi", mention=False)
    assert (post.addressed, post.text) == (False, "@everyone @Admins hi")


async def test_a_reply_is_addressed_only_when_it_answers_the_bot(scene):
    from_bot = scene.fake.seed(scene.general, scene.fake.bot, "Paris.")
    said, post = await scene.hear("sure?", mention=False, reply_to=from_bot, ping=False)
    assert (post.addressed, post.reply_to) == (True, from_bot.id)
    _, post = await scene.hear("I am", mention=False, reply_to=said)
    assert (post.addressed, post.reply_to) == (False, said.id)


async def test_apps_are_heard_but_never_answered_and_notices_are_neither(scene):
    await scene.fake.say(scene.general, scene.ada, "pinned a message", type=6)
    _, post = await scene.hear("/memory why", user=scene.fake.user("Other", bot=True))
    assert (post.addressed, post.author.kind) == (False, "app")
    assert scene.listener.calls["post"] == [post]


async def test_markup_reads_as_names_and_authors_go_by_their_nickname(scene):
    bo = scene.fake.user("Bo", admin=True)
    bo.nick = "Captain"
    markup = f"<@!{bo.id}> <#{scene.general.id}> <a:wave:1> <t:86400:R> </memory why:2> <@3>"
    _, post = await scene.hear(markup, user=bo)
    assert post.text == "@Captain #general :wave: 1970-01-02 00:00 UTC /memory why @unknown-user"
    assert (post.author.name, post.author.roles) == ("Captain", (scene.fake.home.admin_role,))


async def test_an_alert_in_embeds_and_components_surrounds_the_question_under_it(scene):
    alert = scene.fake.seed(
        scene.general,
        scene.fake.user("Pager", bot=True),
        "",
        embeds=[{"title": "Disk full", "fields": [{"name": "Host", "value": "db1"}]}],
        components=[{"type": 17, "components": [{"type": 10, "content": "Since noon"}]}],
    )
    for under in ({"reply_to": alert}, {"thread": alert}):
        _, question = await scene.hear("investigate", **under)
        (post,) = await scene.platform.surroundings(question)
        assert (post.author.name, post.text) == ("Pager", "Disk full\nHost: db1\nSince noon")


async def test_a_thread_the_bot_was_never_told_of_still_belongs_to_its_channel(scene):
    root = scene.fake.seed(scene.general, scene.ada, "root")
    old = scene.fake.seed(scene.general, scene.ada, "old", thread=root)
    _, post = await scene.hear("new", thread=root)
    assert post.place == Place(scene.general.conversation, "general", root.id, **PUBLIC)
    await scene.fake.delete(old)
    assert await scene.listener.next("delete") == (scene.general.conversation, [old.id])
    assert [request.route for request in scene.fake.requests].count("/channels/{channel_id}") == 1


@pytest.mark.parametrize("private", [False, True])
@pytest.mark.parametrize(("status", "times"), [(503, 1), (403, 9)])
async def test_a_deletion_in_an_archived_thread_outlasts_a_failed_look_up(
    scene, private, status, times
):
    fake = scene.fake
    if private:
        old = fake.seed(fake.private_thread(scene.general, "secret"), scene.ada, "old")
    else:
        old = fake.seed(
            scene.general, scene.ada, "old", thread=fake.seed(scene.general, scene.ada, "root")
        )
    fake.archive(old.room)
    fake.fail("GET", "/channels/{channel_id}", status, times=times)
    await fake.delete(old)
    while (heard := await scene.listener.next("delete"))[0] != old.channel.conversation:
        pass
    assert heard[1] == [old.id]


async def test_a_forum_post_is_a_thread_of_its_forum(scene):
    forum = scene.fake.channel("help", forum=True)
    root = scene.fake.forum_post(forum, scene.ada, "It crashes")
    _, question = await scene.hear("why?", channel=forum, thread=root)
    assert question.place == Place(forum.conversation, "help", root.id, **PUBLIC)
    assert [post.text for post in await scene.platform.surroundings(question)] == ["It crashes"]
    (page,) = await scene.history(question.place)
    assert [post.text for post in page.posts] == ["It crashes", "why?"]
    await scene.platform.announce(question.place, "Listening")
    assert scene.fake.bot_messages(forum)[0].thread == root.id


async def test_a_private_thread_is_its_own_conversation_and_never_reads_its_parent(scene):
    scene.fake.seed(scene.general, scene.ada, "public")
    private = scene.fake.private_thread(scene.general, "secret")
    scene.fake.seed(private, scene.ada, "private")
    _, question = await scene.hear("hi", channel=private)
    assert question.place == Place(
        private.conversation,
        "secret",
        parent=scene.general.conversation,
        topic="",
        visibility="direct",
    )
    assert [post.text for post in await scene.platform.surroundings(question)] == ["private"]
    (page,) = await scene.history(question.place)
    assert [post.text for post in page.posts] == ["private", "hi"]
    assert scene.general.id not in {
        request.ids.get("channel_id") for request in scene.fake.requests
    }


async def test_bulk_and_thread_deletions(scene):
    fake, conversation = scene.fake, scene.general.conversation
    root, other = (fake.seed(scene.general, scene.ada, text) for text in "ab")
    fake.seed(scene.general, scene.ada, "in a thread", thread=root)
    await fake.delete_channel(fake.thread(root))
    assert await scene.listener.next("thread_delete") == (conversation, root.id)
    await fake.bulk_delete([root, other])
    assert await scene.listener.next("delete") == (conversation, [root.id, other.id])
    private = fake.private_thread(scene.general, "secret")
    await fake.delete_channel(private)
    assert await scene.listener.next("channel_delete") == private.conversation


async def test_an_outage_is_not_a_removal(scene):
    home = scene.fake.home
    scene.fake.gateway.dispatch(home, "GUILD_DELETE", {"id": home.id, "unavailable": True})
    await scene.settle()
    assert not scene.platform.serves(scene.general.conversation)
    assert scene.listener.calls["removed"] == []
    scene.fake.gateway.dispatch(home, "GUILD_CREATE", scene.fake.gateway.guild_create(home))
    await scene.listener.next("connected")
    assert scene.platform.serves(scene.general.conversation)


async def test_without_message_content_mentions_work_and_nothing_stale_or_blank_is_kept():
    async with discord_scene(message_content=False) as scene:
        chatter = await scene.fake.say(scene.general, scene.ada, "chatter", mention=False)
        said, post = await scene.hear("code 4821")
        assert [post.text for post in scene.listener.calls["post"]] == ["code 4821"]

        await scene.fake.edit(said, "never mind", mention=False)
        assert await scene.listener.next("delete") == (scene.general.conversation, [said.id])

        _, hidden = await scene.hear(f"<@&{scene.fake.home.bot_role}> hi", mention=False)
        assert hidden.addressed
        assert "mention the bot itself" in hidden.text

        with pytest.raises(PlatformError, match="Message Content Intent"):
            await scene.platform.prepare_to_listen(post.place)
        with pytest.raises(PlatformError, match="Message Content Intent"):
            await scene.history(post.place)
        with pytest.raises(PlatformError, match="Message Content Intent"):
            await scene.platform.look_up(post.place, chatter.id)
        assert scene.fake.gateway.identifies == 1
