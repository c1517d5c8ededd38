"""Replies on Slack."""

import asyncio
import json
import os
from dataclasses import replace
from functools import partial
from pathlib import Path

import jsonschema
import pytest

from adapters.commands import Answer, File
from adapters.posts import Place
from adapters.slack.manifest import build_manifest
from adapters.streaming import StreamedReply
from bot.commands import SPECS
from tests.adapters.slack.scene import eventually
from tests.adapters.slack.test_commands import invoke
from tests.fakes.slack.web_api import HANG_UP


@pytest.fixture(autouse=True)
def _no_pause_between_updates(monkeypatch):
    monkeypatch.setitem(StreamedReply.__init__.__kwdefaults__, "interval", 0)


@pytest.fixture
def specs():
    if not (folder := os.environ.get("BACKSCROLL_TEST_SPECS")):
        pytest.skip("BACKSCROLL_TEST_SPECS is not set")
    return Path(folder)


def shown(scene, channel=None):
    return [message.text for message in scene.slack.bot_messages(channel or scene.general)]


async def stream(scene, question, *chunks, between=None, resume=False):
    """Write each chunk only once the one before has been sent, and finish with the last."""
    async with scene.platform.reply(question, resume=resume) as reply:
        for chunk in chunks[:-1]:
            sends = len(scene.slack.sends)
            reply.write(chunk)
            await scene.slack.sent(sends + 1)
            if between:
                between()
        reply.write(chunks[-1])
        await reply.finish()
    return reply.message_ids


def methods(scene):
    return [send.method.removeprefix("chat.") for send in scene.slack.sends]


async def test_markdown_streams_natively_in_the_thread(scene):
    question = await scene.ask()
    chunks = "**bold** [a](https://a.example)\n```c\nList<int>", " a < b;", "\n```\n|a|\n|-|\n|1|"

    await stream(scene, question, *chunks)

    [message] = scene.slack.bot_messages(scene.general)
    assert (message.text, message.thread) == ("".join(chunks), question.id)
    assert methods(scene) == ["startStream", "appendStream", "stopStream"]
    assert not scene.slack.indicators


async def test_a_dm_is_answered_in_line_unless_asked_in_a_thread(scene):
    dm = scene.slack.dm(scene.ada)
    await stream(scene, await scene.ask(channel=dm), "one", " two")
    [first] = scene.slack.bot_messages(dm)
    await stream(scene, await scene.ask(channel=dm, thread=first), "three", " four")

    answers = [(message.text, message.thread) for message in scene.slack.bot_messages(dm)]
    assert answers == [("one two", None), ("three four", first.id)]


@pytest.mark.parametrize(("direct", "retired"), [(False, False), (True, False), (False, True)])
async def test_typing_shows_before_any_text_and_goes_even_without_an_answer(scene, direct, retired):
    scene.slack.fail("assistant.threads.setStatus", "method_deprecated", times=retired)
    question = await scene.ask(channel=scene.slack.dm(scene.ada) if direct else None)
    async with scene.platform.reply(question):
        await scene.slack.typing_shown()
    assert not scene.slack.indicators


@pytest.mark.parametrize(
    ("method", "fault"),
    [
        ("chat.startStream", "channel_type_not_supported"),
        ("chat.startStream", 429),
        ("chat.startStream", 503),
        ("chat.startStream", HANG_UP),
        ("chat.appendStream", 500),
        ("chat.appendStream", HANG_UP),
        ("chat.stopStream", HANG_UP),
        ("chat.stopStream", 429),
        ("chat.stopStream", 503),
        ("assistant.threads.setStatus", "missing_scope"),
    ],
)
async def test_the_answer_arrives_whole_despite(scene, method, fault):
    scene.slack.fail(method, fault)
    await stream(scene, await scene.ask(), "one", " two", " three")
    [message] = scene.slack.bot_messages(scene.general)
    assert (message.text, message.streaming) == ("one two three", False)


async def test_rate_limited_posts_and_updates_are_retried(scene):
    scene.slack.fail("chat.postMessage", 429, times=2)
    scene.slack.fail("chat.update", 429, times=2)
    dm = scene.slack.dm(scene.ada)
    await stream(scene, await scene.ask(channel=dm), "one", " two")
    assert shown(scene, dm) == ["one two"]


@pytest.mark.parametrize("fault", [503, HANG_UP])
async def test_a_post_that_may_have_arrived_shows_once(scene, fault):
    dm = scene.slack.dm(scene.ada)
    faults = scene.slack.api.faults["chat.postMessage"]
    faults.extend([fault, None, fault])
    text = " ".join(f"w{number:05d}" for number in range(2400))
    ids = await stream(scene, await scene.ask(channel=dm), text)
    assert " ".join(shown(scene, dm)) == text
    assert (list(ids), list(faults)) == ([said.id for said in scene.slack.bot_messages(dm)], [])


async def test_the_end_of_a_part_is_not_lost_when_its_stream_cannot_be_ended_at_first(scene):
    scene.slack.fail("chat.stopStream", 503)
    scene.slack.fail("chat.update", 503, times=3)
    scene.slack.fail("chat.appendStream", 429)
    text = " ".join(f"w{number:05d}" for number in range(1000))
    await stream(scene, await scene.ask(), text[:10], text[10:-9], text[-9:])
    assert " ".join(shown(scene)) == text


async def test_an_answer_with_many_headings_arrives_whole(scene):
    sections = [f"## Step {number}\nDo it.\n\n" for number in range(60)]
    await stream(scene, await scene.ask(), "".join(sections[:20]), "".join(sections[20:]))
    assert " ".join(shown(scene)).split() == "".join(sections).split()


async def test_a_stream_to_a_guest_names_their_own_workspace(scene):
    scene.ada = scene.slack.user("Guest", team="T0OTHER")
    await stream(scene, await scene.ask(), "one", " two")
    assert scene.slack.calls("chat.startStream")[0]["recipient_team_id"] == "T0OTHER"


async def test_an_expired_stream_goes_on_as_updates(scene):
    def expire():
        scene.slack.bot_messages(scene.general)[0].streaming = False

    await stream(scene, await scene.ask(), "one", " two", " three", between=expire)
    assert shown(scene) == ["one two three"]


@pytest.mark.parametrize("length", [4500, 13_000, 25_000])
async def test_long_answers_arrive_whole(scene, length):
    text = " ".join(f"w{number:05d}" for number in range(length // 7 + 1))
    await stream(scene, await scene.ask(), text[:4000], text[4000:-9], text[-9:])
    assert " ".join(shown(scene)) == text


async def test_a_ping_split_over_chunks_stays_harmless(scene):
    chunks = "hi <!chan", "nel> <", f"@{scene.ada.id}> @", "here"
    await stream(scene, await scene.ask(), *chunks)
    assert shown(scene)[0].replace("\u200b", "") == "".join(chunks)
    assert scene.slack.pings == []


async def test_forty_conversations_at_once_stay_inside_every_tier(scene):
    async def answer(question):
        async with scene.platform.reply(question) as reply:
            reply.write("start")
            await scene.slack.sent(40)
            for _ in range(20):
                reply.write(".")
                await asyncio.sleep(0.005)
            await reply.finish()

    channels = [scene.slack.channel(f"room-{number}") for number in range(40)]
    questions = [await scene.ask(channel=channel) for channel in channels]
    await asyncio.gather(*map(answer, questions))

    assert all(shown(scene, channel) == ["start" + "." * 20] for channel in channels)
    assert methods(scene).count("startStream") == 20
    assert scene.slack.violations == []


@pytest.mark.parametrize("direct", [False, True])
async def test_resuming_replaces_only_the_answer_to_that_question(scene, direct):
    channel = scene.slack.dm(scene.ada) if direct else scene.general
    root = None if direct else scene.slack.seed(channel, scene.ada, "root")
    ask = partial(scene.ask, channel=channel, thread=root)
    first, second = await ask(), await ask()
    await stream(scene, first, "the first answer")
    await stream(scene, second, "word " * 2000)
    if not direct:
        scene.slack.seed(channel, scene.slack.bot, "a cut stream", thread=root).streaming = True
    stored = replace(second, place=Place(channel.conversation, thread=second.place.thread))

    ids = await stream(scene, stored, "the second answer", resume=True)

    assert shown(scene, channel) == ["the first answer", "the second answer"]
    assert list(ids) == [scene.slack.bot_messages(channel)[1].id]


async def test_resuming_takes_over_a_stream_that_was_cut(scene):
    question = await scene.ask()
    root = scene.general.messages[question.id]
    scene.slack.seed(scene.general, scene.slack.bot, "half an", thread=root).streaming = True
    await stream(scene, question, "a whole answer", resume=True)
    assert shown(scene) == ["a whole answer"]


async def test_also_when_a_newer_question_was_answered_first(scene):
    question = await scene.ask()
    root = scene.general.messages[question.id]
    scene.slack.seed(scene.general, scene.slack.bot, "half an", thread=root).streaming = True
    await stream(scene, await scene.ask(thread=root), "a newer answer")
    await stream(scene, question, "a whole answer", resume=True)
    assert shown(scene) == ["a whole answer", "a newer answer"]


async def test_resuming_leaves_other_questions_their_streams(scene):
    root = scene.slack.seed(scene.general, scene.ada, "root")
    first, second, live = [await scene.ask(thread=root) for _ in range(3)]
    async with scene.platform.reply(live) as reply:
        reply.write("a live")
        await scene.slack.sent(1)
        for _ in range(2):
            scene.slack.seed(scene.general, scene.slack.bot, "cut", thread=root).streaming = True
        resumed = [(first, "one"), (second, "two")]
        await asyncio.gather(*(stream(scene, *each, resume=True) for each in resumed))
        reply.write(" answer")
        await reply.finish()
    assert sorted(shown(scene)) == ["a live answer", "one", "two"]


async def test_a_status_goes_in_the_thread_and_leaves_the_stream_to_the_answer(scene):
    def statuses():
        return [call["status"] for call in scene.slack.calls("assistant.threads.setStatus")]

    async with scene.platform.reply(await scene.ask()) as reply:
        reply.status("*Searching…*")
        await eventually(lambda: "is searching…" in statuses())
        reply.write("Found")
        await scene.slack.sent(1)
        await reply.finish()
    assert (shown(scene), methods(scene)[0], scene.slack.indicators) == (
        ["Found"],
        "startStream",
        set(),
    )


@pytest.mark.parametrize("direct", [False, True])
@pytest.mark.parametrize("status", ["", "Searching…"])
@pytest.mark.parametrize("answer", ["", "Let me see: Friday.", "Friday."])
async def test_retracted_text_leaves_no_trace(scene, direct, status, answer):
    channel = scene.slack.dm(scene.ada) if direct else scene.general
    async with scene.platform.reply(await scene.ask(channel=channel)) as reply:
        reply.write("Let me see")
        await scene.slack.sent(1)
        reply.retract()
        if status:
            reply.status(status)
            await eventually(lambda: shown(scene, channel) == [status])
        reply.write(answer)
        await reply.finish()
    assert shown(scene, channel) == [answer] * bool(answer)
    assert not any(message.streaming for message in scene.slack.bot_messages(channel))


def test_the_manifest_is_valid(specs):
    manifest = build_manifest(SPECS)
    jsonschema.validate(manifest, json.loads((specs / "slack-manifest.schema.json").read_text()))
    names = [command["command"] for command in manifest["features"]["slash_commands"]]
    assert sorted(names) == ["/catchup", "/memory", "/memory-type"]


async def test_requests_match_slacks_method_reference(scene, specs):
    question = await scene.ask()
    await stream(scene, question, "one", " two", " three " * 1000)
    await stream(scene, question, "again", resume=True)
    await stream(scene, await scene.ask(channel=scene.slack.dm(scene.ada)), "one", " two")
    await scene.platform.prepare_to_listen(question.place)
    invocation, _ = await invoke(scene, "/memory why")
    await invocation.progress("working")
    await invocation.answer(Answer("Here", File("prompt.txt", b"x")))

    checked = set()
    for path in (specs / "slack-methods").glob("*.json"):
        # The reference lists no arguments for some methods.
        if (known := json.loads(path.read_text()).get("args")) is None:
            continue
        required = {name for name, argument in known.items() if argument.get("required")}
        for arguments in scene.slack.calls(path.stem):
            assert required <= arguments.keys() <= known.keys(), path.stem
            checked.add(path.stem)
    assert len(checked) >= 14
