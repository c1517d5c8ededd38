"""Who said what: webhooks, forwards, previews, titles and files."""

import pytest

from adapters.posts import Part
from tests.adapters.discord.scene import discord_scene, platform_for
from tests.adapters.recording import running


@pytest.fixture
async def scene():
    async with discord_scene() as scene:
        yield scene


async def history(scene, place):
    return [post for page in await scene.history(place) for post in page.posts]


async def test_each_speaker_of_a_webhook_is_an_author(scene):
    ada, cy = scene.fake.webhook("Ada", "Cy")
    heard = [(await scene.hear("hi", user=each, mention=False))[1] for each in (ada, cy, ada)]
    first, second, third = (post.author for post in heard)
    assert (first.name, second.name) == ("Ada", "Cy")
    assert first.id == third.id != second.id
    assert await history(scene, heard[0].place) == heard


async def test_an_apps_answer_to_a_slash_command_is_the_apps(scene):
    app = scene.fake.user("Pager", bot=True)
    _, post = await scene.hear("ok", user=app, type=20, webhook_id=app.id, application_id=app.id)
    assert post.author.id == app.id


async def test_a_forward_is_a_part_with_its_files_and_is_no_reply_to_the_bot(scene):
    original = scene.fake.seed(scene.general, scene.fake.bot, "I live in Lisbon")
    original.files = {"minutes.txt": b"agreed"}
    await scene.fake.forward(scene.general, scene.ada, original)
    post = await scene.listener.next("post")
    assert (post.text, post.parts) == ("", (Part("forward", "I live in Lisbon"),))
    assert (post.reply_to, post.addressed) == (None, False)
    assert await scene.platform.download(post.attachments[0], 10) == b"agreed"


@pytest.mark.parametrize("bridged", [False, True])
async def test_a_preview_that_comes_later_is_a_part_unless_it_shows_a_message(scene, bridged):
    fake, page = scene.fake, "https://www.example.org/me"
    link = fake.link(fake.seed(fake.private_channel("pay", []), scene.ada, "85000"))
    user = fake.webhook("Cy")[0] if bridged else scene.ada
    said, _ = await scene.hear(f"{page} {link}", user=user, mention=False)
    await fake.unfurl(said, link, "Ada", "85000")
    assert (await scene.listener.next("edit")).parts == ()
    await fake.unfurl(said, page, "About", "I live in Lisbon")
    post = await scene.listener.next("edit")
    assert (post.text, post.edited) == (f"{page} {link}", None)
    assert post.parts == (Part("preview", "About\nI live in Lisbon", "example.org"),)


@pytest.mark.parametrize("kind", ["forum", "under a message", "under none"])
async def test_a_title_is_part_of_the_root_however_that_is_read(scene, kind):
    fake, listener = scene.fake, scene.listener
    channel = fake.channel("help", forum=kind == "forum")
    under = fake.seed(channel, scene.ada, "Any ideas?") if kind == "under a message" else None
    root = fake.start_thread(channel, scene.ada, "Heater trips", under=under, text="Any ideas?")
    post = await listener.next("edit" if under else "post")
    assert (post.id, post.parts) == (root.id, (Part("title", "Heater trips"),))
    assert post.text == ("" if kind == "under none" else "Any ideas?")

    fake.update(fake.thread(root), name="Solved")
    while (await listener.next("edit")).parts != (Part("title", "Solved"),):
        pass
    _, question = await scene.hear("how?", channel=channel, thread=root)
    assert question.parts == ()

    fake.archive(fake.thread(root))
    async with running(restarted := platform_for(fake)):
        read_back = [
            await restarted.look_up(post.place, root.id),
            (await restarted.surroundings(question))[0],
            (await anext(restarted.history(question.place, None))).posts[0],
            (await restarted.page_until(post.place, root.id))[-1],
        ]
    assert {each.parts for each in read_back} == {(Part("title", "Solved"),)}


async def test_a_title_made_of_its_roots_words_does_not_outlive_them(scene):
    root, _ = await scene.hear("I am pregnant")
    await scene.fake.say(scene.general, scene.ada, "congratulations", thread=root)
    assert (await scene.listener.next("edit")).parts == ()
    await scene.fake.edit(root, "hello")
    post = await scene.listener.next("edit")
    assert (post.text, post.parts) == ("hello", ())


async def test_an_old_reply_has_the_default_type(scene):
    asked = scene.fake.seed(scene.general, scene.ada, "Which gate?")
    _, post = await scene.hear("North", mention=False, reply_to=asked, type=0)
    assert post.reply_to == asked.id
    followed = {"message_id": "5", "channel_id": "6"}
    _, post = await scene.hear("News", mention=False, message_reference=followed)
    assert post.reply_to is None


async def test_files_in_an_apps_cards_and_components_are_not_lost(scene):
    log = {"url": "https://cdn.discordapp.com/attachments/1/2/crash.txt?ex=1"}
    _, post = await scene.hear(
        "",
        user=scene.fake.user("Pager", bot=True),
        mention=False,
        embeds=[{"image": {"url": "https://example.org/load.png"}}],
        components=[{"type": 17, "components": [{"type": 13, "file": log}]}],
    )
    files = [(file.name, file.media_type, bool(file.problem)) for file in post.attachments]
    assert files == [("crash.txt", "text/plain", False), ("load.png", "image/png", True)]


async def test_a_private_channels_name_is_given_only_to_those_who_can_see_it(scene):
    secret = scene.fake.private_channel("layoffs", [scene.ada])
    thread = scene.fake.private_thread(scene.general, "who-goes")
    text = f"<#{secret.id}> <#{thread.id}> <#{scene.general.id}>"
    assert (await scene.hear(text))[1].text == "#private-channel #private-channel #general"
    same_readers = scene.fake.private_channel("plans", [scene.ada])
    _, post = await scene.hear(text, channel=same_readers)
    assert post.text == "#layoffs #private-channel #general"
