import asyncio
import json
import os
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from discord import MessageFlags
from jsonschema import Draft202012Validator

from adapters.commands import Answer, CommandSpec, File, Option
from adapters.discord.command_tree import command_tree, typed_line
from adapters.platform import PlatformError
from adapters.posts import Author, Place
from bot.commands import SPECS
from tests.adapters.discord.scene import MESSAGES, discord_scene
from tests.fakes import PATIENCE


@pytest.fixture
async def scene():
    async with discord_scene() as scene:
        yield scene


def texts(pages):
    return [post.text for page in pages for post in page.posts]


async def test_a_long_code_block_arrives_whole_without_pings_or_previews(scene):
    said, question = await scene.hear("code?")
    lines = [f"print({n}, '😀😀😀😀')\n" for n in range(300)]
    await scene.answer(question, "@every", "one <@&123>\n```python\n", *lines, "```")
    parts = scene.fake.answer_parts(said)
    assert all("```python\n" in part.text and part.text.endswith("\n```") for part in parts)
    assert all(line in "".join(part.text for part in parts) for line in lines)
    assert {part.extra["flags"] for part in parts} == {4}


async def test_replies_in_one_channel_keep_to_its_rate_limit_and_ride_out_a_429():
    async with discord_scene(rate_limits=True) as scene:
        scene.fake.http.message_rate = (2, 0.1)
        scene.fake.fail("POST", MESSAGES, 429)
        asked = [await scene.hear(f"question {n}") for n in range(5)]
        await asyncio.gather(*(scene.answer(post, "re: ", post.text) for _, post in asked))
        answers = [await scene.fake.answer_to(said) for said, _ in asked]
        assert answers == [f"re: question {n}" for n in range(5)]


@pytest.mark.parametrize("fault", ["send", "edit", "hang-up"])
async def test_an_answer_arrives_whole_and_once_despite_a_failed(scene, fault):
    if fault == "hang-up":
        scene.fake.http.hang_ups["POST", MESSAGES] = 1
    else:
        route = ("POST", MESSAGES) if fault == "send" else ("PATCH", MESSAGES + "/{message_id}")
        scene.fake.fail(*route, 503)
    said, question = await scene.hear("hi")
    async with scene.platform.reply(question) as reply:
        reply.write("One")
        await scene.fake.answer_to(said)
        reply.write(" two")
        await reply.finish()
    assert [said.text for said in scene.fake.bot_messages(scene.general)] == ["One two"]


async def test_typing_shows_before_any_text(scene):
    _, question = await scene.hear("hi")
    async with scene.platform.reply(question), asyncio.timeout(PATIENCE):
        while not scene.fake.requests[-1].route.endswith("/typing"):  # noqa: ASYNC110
            await asyncio.sleep(0.005)
    assert scene.fake.requests[-1].ids == {"channel_id": scene.general.id}


async def test_lost_permissions(scene):
    _, question = await scene.hear("hi")
    scene.fake.deny(scene.general, "read_message_history")
    await scene.answer(question, "Not as a reply")
    assert [said.text for said in scene.fake.bot_messages(scene.general)] == ["Not as a reply"]
    await scene.settle()
    with pytest.raises(PlatformError, match="Read Message History"):
        await scene.history(question.place)
    scene.fake.deny(scene.general, "send_messages")
    with pytest.raises(PlatformError, match="lacks a permission"):
        await scene.answer(question, "Hello")


async def test_an_answer_outlives_its_question_and_its_thread_being_archived(scene):
    root = scene.fake.seed(scene.general, scene.ada, "root")
    said, question = await scene.hear("hi", thread=root)
    async with scene.platform.reply(question) as reply:
        reply.write("One")
        await scene.fake.answer_to(said)
        await scene.fake.delete(said)
        scene.fake.archive(scene.fake.thread(root))
        reply.write(" two\n" + "x" * 1995)
        await reply.finish()
    assert "".join(said.text for said in scene.fake.bot_messages(scene.general)).count("x") == 1995
    assert scene.fake.bot_messages(scene.general)[0].text.startswith("One two")


async def test_resuming_replaces_its_own_partial_answer_and_no_other(scene):
    (_, first), (_, second) = await scene.hear("one?"), await scene.hear("two?")
    await scene.answer(second, "Two.")
    crashed = await scene.answer(first, "word " * 900)
    resumed = await scene.answer(replace(first, text=""), "One.", resume=True)
    assert resumed.message_ids == crashed.message_ids[:1]
    assert [said.text for said in scene.fake.bot_messages(scene.general)] == ["Two.", "One."]


async def test_history_covers_public_threads_and_resumes_from_any_page(scene):
    fake, general, ada = scene.fake, scene.general, scene.ada
    roots = [fake.seed(general, ada, f"m{n}") for n in range(150)]
    for root in roots[:3]:
        fake.seed(general, ada, f"under {root.text}", thread=root)
    fake.archive(fake.thread(roots[1]))
    fake.seed(fake.private_thread(general, "secret"), ada, "private")
    command = await fake.say(general, ada, "/memory why")
    await (await scene.listener.next("command")).answer(Answer("Because"))
    await fake.answer_to(command)
    _, question = await scene.hear("last")

    pages = await scene.history(question.place)
    expected = [root.text for root in roots] + ["last", "under m0", "under m1", "under m2"]
    assert texts(pages) == expected
    assert pages[-1].posts[0].place.thread == roots[2].id
    for done, page in enumerate(pages, 1):
        assert texts(await scene.history(question.place, None, page.cursor)) == texts(pages[done:])


async def test_history_since_finds_new_replies_in_old_threads(scene):
    now = datetime.now(UTC)
    root = scene.fake.seed(scene.general, scene.ada, "old", time=now - timedelta(days=9))
    scene.fake.seed(scene.general, scene.ada, "stale", time=now - timedelta(days=8), thread=root)
    scene.fake.seed(scene.general, scene.fake.bot, "fresh", thread=root).files = {"a.txt": b"a"}
    _, question = await scene.hear("now")
    pages = await scene.history(question.place, now - timedelta(days=1))
    assert texts(pages) == ["now", "fresh"]
    assert (pages[1].posts[0].author, pages[1].posts[0].attachments) == (scene.platform.me, ())


async def test_downloads_stay_on_discords_hosts_and_under_the_limit(scene):
    _, post = await scene.hear("read", files={"notes.txt": b"0123456789"})
    (file,) = post.attachments
    assert await scene.platform.download(file, 10) == b"0123456789"
    refused = {
        "not hosted": replace(file, url=file.url.replace("127.0.0.1", "localhost"), size=1),
        "HTTP 302": replace(file, url=file.url.replace("/attach", "/moved/attach"), size=1),
        "over 9 bytes": replace(file, size=1),
    }
    for reason, attachment in refused.items():
        with pytest.raises(PlatformError, match=reason):
            await scene.platform.download(attachment, 9)


async def test_slash_commands_become_typed_lines(scene):
    admin = scene.fake.user("Bo", admin=True)
    for line, user in [("/memory-type window 0", admin), ("/memory forget a b confirm", scene.ada)]:
        invocation, seen = await scene.invoke(line, user=user)
        assert (invocation.line, await invocation.is_admin()) == (line, user.admin)
        await invocation.answer(Answer("Done"))
        assert (await seen).private
    memory_type, _ = scene.fake.interactions.commands
    assert [choice["value"] for choice in memory_type["options"][0]["choices"]] == [
        "auto",
        "window",
    ]
    assert memory_type["contexts"] == [0, 1]


async def test_a_button_works_once_and_only_for_the_asker(scene):
    line = f"/memory forget {'long ' * 40}confirm"
    invocation, seen = await scene.invoke("/memory forget me")
    await invocation.answer(Answer("Sure?", confirm=line))
    result = await seen
    assert "Only the person" in (await scene.fake.press(result, scene.fake.user("Bo"))).text
    pressed = asyncio.create_task(scene.fake.press(result, scene.ada))
    confirmed = await scene.listener.next("command")
    assert (confirmed.line, confirmed.place) == (line, invocation.place)
    await confirmed.answer(Answer("Erased"))
    assert (await pressed).text == "Erased"
    assert "used or expired" in (await scene.fake.press(result, scene.ada)).text


async def test_an_answer_too_late_for_its_interaction_goes_by_dm(scene):
    invocation, seen = await scene.invoke("/memory why")
    seen.cancel()
    (interaction,) = scene.fake.interactions.by_token.values()
    interaction.expired = True
    await invocation.progress("Reading")
    await invocation.answer(Answer("Finished", File("log.txt", b"log")))
    (message,) = scene.fake.bot_messages(scene.fake.dm(scene.ada))
    assert (message.text, message.files) == ("Finished", {"log.txt": b"log"})


@pytest.mark.parametrize("accepts_dms", [True, False])
async def test_a_command_as_a_message_never_posts_its_file_in_the_channel(scene, accepts_dms):
    bo = scene.fake.user("Bo", admin=True)
    bo.accepts_dms = accepts_dms
    said = await scene.fake.say(scene.general, bo, "/memory why")
    invocation = await scene.listener.next("command")
    assert (invocation.message_id, await invocation.is_admin()) == (said.id, True)
    await invocation.progress("Working")
    await invocation.answer(Answer("Sources", File("prompt.txt", b"secret")))
    (answer,) = scene.fake.answer_parts(said)
    assert answer.files == {}
    assert ("direct message" if accepts_dms else "Use the slash command") in answer.text
    sent = [message.files for message in scene.fake.bot_messages(scene.fake.dm(bo))]
    assert sent == [{"prompt.txt": b"secret"}] * accepts_dms


@pytest.mark.skipif("BACKSCROLL_TEST_SPECS" not in os.environ, reason="needs Discord's spec")
async def test_requests_match_discords_openapi_spec(scene):
    root = scene.fake.seed(scene.general, scene.ada, "root")
    _, question = await scene.hear("hi", thread=root)
    await scene.answer(question, "word " * 500, "more")
    scene.fake.archive(scene.fake.thread(root))
    await scene.answer(question, "short", resume=True)
    await scene.platform.surroundings(question)
    await scene.history(question.place)
    await scene.platform.check()
    forum, private = scene.fake.channel("f", forum=True), scene.fake.private_thread(root.room, "p")
    await scene.settle()
    await scene.platform.announce(Place(forum.conversation), "Listening")
    await scene.platform.may_read_history(Place(private.conversation), Author(scene.ada.id, ""))
    invocation, seen = await scene.invoke("/memory why")
    await scene.fake.say(scene.general, scene.ada, "/memory why")
    for each in (invocation, await scene.listener.next("command")):
        await each.progress("Working")
        await each.answer(Answer("Sure?", File("a.txt", b"a"), confirm="/memory why"))
    await scene.fake.press(await seen, scene.fake.user("Bo"))

    spec = load_spec()
    (sync,) = [request for request in scene.fake.requests if request.method == "PUT"]
    sync.body = command_tree(SPECS)  # The bot's own commands, in place of this scene's.
    for request in scene.fake.requests:
        operation = spec["paths"][request.route][request.method.lower()]
        # discord.py adds this parameter itself when it starts a forum post.
        query = request.query.keys() - {"use_nested_fields"}
        assert query <= {each["name"] for each in operation.get("parameters", [])}
        if request.body is not None:
            schema = operation["requestBody"]["content"]["application/json"]["schema"]
            validator = Draft202012Validator(schema | {"components": spec["components"]})
            validator.validate(with_string_ids(request.body))


def load_spec():
    return json.loads(Path(os.environ["BACKSCROLL_TEST_SPECS"], "discord-openapi.json").read_text())


def with_string_ids(value, key=""):
    """discord.py sends some IDs as integers, where the spec has strings."""
    if isinstance(value, dict):
        return {key: with_string_ids(item, key) for key, item in value.items()}
    if isinstance(value, list):
        return [with_string_ids(item) for item in value]
    return str(value) if key == "id" or key.endswith("_id") else value


async def test_a_deferred_command_is_answered_by_editing_its_response(scene):
    invocation, seen = await scene.invoke("/memory why")
    await invocation.progress("Working")
    await invocation.answer(Answer("word " * 500, File("a.txt", b"a"), confirm="/memory why"))
    await invocation.progress("Too late")
    result = await seen
    assert (result.progress, result.files, result.private) == (["Working"], {"a.txt": b"a"}, True)
    assert result.button
    sent = [each for each in scene.fake.requests if each.route.startswith("/webhooks")]
    assert [request.method for request in sent] == ["PATCH", "PATCH", "POST"]
    assert all(MessageFlags.suppress_embeds.flag & request.body["flags"] for request in sent)


async def test_managing_a_channel_is_not_managing_the_server(scene):
    fake, admin = scene.fake, scene.fake.user("Bo", admin=True)
    fake.overwrite(scene.general, scene.ada, allow=["manage_channels"])
    cases = [(scene.ada, scene.general), (admin, scene.general), (admin, fake.dm(admin))]
    rights = []
    for user, channel in cases:
        await fake.say(channel, user, "/memory why")
        invocation = await scene.listener.next("command")
        rights.append((await invocation.is_admin(), await invocation.is_server_admin()))
    assert rights == [(True, False), (True, True), (True, False)]


@pytest.mark.parametrize(
    ("given", "line"),
    [
        ({"confirm": True, "state": "on"}, "on confirm"),
        ({"confirm": False, "days": 0, "state": "on"}, "on 0"),
    ],
)
def test_an_optional_number_may_be_left_out_or_zero(given, line):
    options = Option("state", "S", required=True), Option("days", "D", "number")
    spec = CommandSpec("memory everywhere", "E", (*options, Option("confirm", "C", "flag")))
    values = [{"name": name, "value": value} for name, value in given.items()]
    data = {"name": "memory", "options": [{"type": 1, "name": "everywhere", "options": values}]}
    assert typed_line(data, [spec]) == f"/memory everywhere {line}"


async def test_a_direct_message_arrives_whole_or_names_why_not(scene):
    await scene.platform.send_direct(scene.ada.id, "word " * 500)
    sent = scene.fake.bot_messages(scene.fake.dm(scene.ada))
    assert " ".join(message.text for message in sent).count("word") == 500
    scene.ada.accepts_dms = False
    with pytest.raises(PlatformError, match="takes no direct messages"):
        await scene.platform.send_direct(scene.ada.id, "hi")


async def test_a_whole_forum_is_told_in_a_post(scene):
    forum = scene.fake.channel("help", forum=True)
    await scene.settle()
    await scene.platform.announce(Place(forum.conversation), "Listening")
    assert [message.text for message in scene.fake.bot_messages(forum)] == ["Listening"]


async def test_a_page_ends_at_the_message_asked_for_and_needs_permission(scene):
    seeded = [scene.fake.seed(scene.general, scene.ada, str(number)) for number in range(120)]
    place = Place(scene.general.conversation)
    page = await scene.platform.page_until(place, seeded[109].id)
    assert [post.id for post in page] == [said.id for said in seeded[10:110]]
    scene.fake.deny(scene.general, "read_message_history")
    await scene.settle()
    with pytest.raises(PlatformError, match="Read Message History"):
        await scene.platform.page_until(place, seeded[109].id)
