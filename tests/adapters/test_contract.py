"""What every adapter must do, whatever its platform."""

import io
import os
import re
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

import pytest

from adapters.commands import Answer, CommandSpec, File, Option
from adapters.discord.platform import DiscordPlatform
from adapters.links import linked_message_id, message_url
from adapters.platform import Platform, PlatformError
from adapters.posts import Place
from adapters.terminal.platform import TerminalPlatform
from tests.adapters.recording import RecordingListener, running
from tests.adapters.slack.scene import platform_for
from tests.fakes.chat import Channel, FakeChat, User
from tests.fakes.discord import FakeDiscord
from tests.fakes.slack import FakeSlack

CONFIRM = Option("confirm", "Do it", "flag")
COMMANDS = (
    CommandSpec("memory why", "The last answer's sources"),
    CommandSpec("memory forget", "Erase", (Option("what", "What", required=True), CONFIRM)),
)
PINGS = "@everyone @here <@&123> <@123> <!channel> <!here> <@U123>"


def discord_for(fake, commands):
    return DiscordPlatform(
        fake.env["DISCORD_TOKEN"],
        commands,
        api_url=fake.env["BACKSCROLL_DISCORD_API_URL"],
        gateway_url=fake.env["BACKSCROLL_DISCORD_GATEWAY_URL"],
    )


CHAT_PLATFORMS = {"discord": (FakeDiscord, discord_for), "slack": (FakeSlack, platform_for)}


@dataclass
class Chat:
    """Ada, in #general, with the bot connected."""

    fake: FakeChat
    platform: Platform
    listener: RecordingListener
    general: Channel
    ada: User

    async def hear(self, said):
        while (post := await self.listener.next("post")).id != said.id:
            pass
        return post

    async def ask(self, text="hi", **details):
        return await self.hear(await self.fake.say(self.general, self.ada, text, **details))

    async def invoke(self, line):
        await self.fake.say(self.general, self.ada, line)
        return await self.listener.next("command")

    def shown(self):
        return [said.text for said in self.fake.bot_messages(self.general)]


@dataclass
class Terminal:
    platform: Platform
    listener: RecordingListener
    keyboard: io.TextIOBase
    screen: io.StringIO

    async def ask(self, text="hi"):
        print(text, file=self.keyboard, flush=True)
        return await self.listener.next("post")

    async def invoke(self, line):
        print(line, file=self.keyboard, flush=True)
        return await self.listener.next("command")

    def shown(self):
        return [text] if (text := self.screen.getvalue().strip()) else []


@asynccontextmanager
async def open_chat(name):
    make_fake, make_platform = CHAT_PLATFORMS[name]
    async with make_fake() as fake:
        general, ada = fake.channel("general"), fake.user("Ada")
        platform = make_platform(fake, COMMANDS)
        async with running(platform) as listener:
            yield Chat(fake, platform, listener, general, ada)
    assert (fake.pings, fake.violations) == ([], [])


@asynccontextmanager
async def open_terminal():
    reading, writing = os.pipe()
    screen = io.StringIO()
    with os.fdopen(reading) as stdin:
        platform = TerminalPlatform("terminal:default", "Ada", COMMANDS, stdin=stdin, stdout=screen)
        async with running(platform) as listener:
            with os.fdopen(writing, "w") as keyboard:
                yield Terminal(platform, listener, keyboard, screen)


@pytest.fixture(params=CHAT_PLATFORMS)
async def chat(request):
    async with open_chat(request.param) as opened:
        yield opened


@pytest.fixture(params=[*CHAT_PLATFORMS, "terminal"])
async def anywhere(request):
    opening = open_terminal() if request.param == "terminal" else open_chat(request.param)
    async with opening as opened:
        yield opened


async def answer(platform, question, *chunks, resume=False):
    async with platform.reply(question, resume=resume) as reply:
        for chunk in chunks:
            reply.write(chunk)
        await reply.finish()
    return list(reply.message_ids)


async def test_a_question_arrives_with_its_author_and_conversation(anywhere):
    post = await anywhere.ask("is a < b & c?")

    assert (post.text, post.addressed) == ("is a < b & c?", True)
    assert (post.author.name, post.author.kind) == ("Ada", "person")
    assert post.time.utcoffset() == timedelta(0)
    assert post.place.conversation.startswith(f"{anywhere.platform.name}:")
    assert anywhere.platform.serves(post.place.conversation)
    assert not anywhere.platform.serves("elsewhere:1:2")
    assert anywhere.platform.me.kind == "bot"


async def test_a_reply_is_shown_whole(anywhere):
    ids = await answer(anywhere.platform, await anywhere.ask(), "List<int> ", "a < b")
    assert anywhere.shown() == ["List<int> a < b"]
    assert len(ids) == 1


async def test_an_empty_reply_sends_nothing(anywhere):
    assert await answer(anywhere.platform, await anywhere.ask(), "") == []
    assert anywhere.shown() == []


async def test_a_long_code_block_arrives_in_parts_that_stand_alone(anywhere):
    lines = [f"print('this is line {number}')" for number in range(300)]
    await answer(anywhere.platform, await anywhere.ask(), "```python\n", "\n".join(lines), "\n```")

    blocks = [re.fullmatch(r"```python\n([^`]*)\n```", part) for part in anywhere.shown()]
    assert "\n".join(block[1] for block in blocks).splitlines() == lines


async def test_an_announcement_is_public(anywhere):
    await anywhere.platform.announce((await anywhere.ask()).place, "Listening is **on**.")
    assert anywhere.shown() == ["Listening is **on**."]


async def test_a_typed_command_is_a_command_and_a_path_is_not(anywhere):
    invocation = await anywhere.invoke("/memory why")
    assert (invocation.line, invocation.author.name) == ("/memory why", "Ada")
    assert (await anywhere.ask("/etc/hosts is what?")).addressed
    assert all(post.text != "/memory why" for post in anywhere.listener.calls["post"])


async def test_a_lone_question_has_no_surroundings(anywhere):
    assert list(await anywhere.platform.surroundings(await anywhere.ask())) == []


async def test_a_sound_set_up_has_no_failures(anywhere):
    assert [each for each in await anywhere.platform.check() if each.level == "failure"] == []


async def test_only_mentions_and_dms_are_addressed(chat):
    dm = chat.fake.dm(chat.ada)
    aside = await chat.ask("@everyone lunch?", mention=False)
    private = await chat.hear(await chat.fake.say(dm, chat.ada, "hi", mention=False))

    assert (aside.addressed, aside.place.direct, aside.place.name) == (False, False, "general")
    assert (private.addressed, private.place.direct) == (True, True)
    assert aside.place.conversation == chat.general.conversation
    assert private.place.conversation == dm.conversation


async def test_the_first_text_shows_before_the_reply_ends(chat):
    said = await chat.fake.say(chat.general, chat.ada, "hi")
    async with chat.platform.reply(await chat.hear(said)) as reply:
        reply.write("Hello")
        assert await chat.fake.answer_to(said) == "Hello"
        reply.write(f", {PINGS}")
        await reply.finish()
    assert chat.shown()[0].replace("\u200b", "") == f"Hello, {PINGS}"
    assert chat.fake.pings == []


async def test_the_bot_does_not_hear_itself_but_hears_of_its_deletion(chat):
    [message_id] = await answer(chat.platform, await chat.ask(), "Hello")
    await chat.fake.delete(*chat.fake.bot_messages(chat.general))

    assert await chat.listener.next("delete") == (chat.general.conversation, [message_id])
    assert {post.author.id for post in chat.listener.calls["post"]} == {chat.ada.id}


async def test_a_thread_shares_its_channel_and_is_read_for_the_answer(chat):
    root = await chat.fake.say(chat.general, chat.ada, "root", mention=False)
    await chat.fake.say(chat.general, chat.ada, "first", mention=False, thread=root)
    question = await chat.ask(thread=root)
    earlier = await chat.platform.surroundings(question)
    await answer(chat.platform, question, "Hello")

    assert question.place.conversation == chat.general.conversation
    assert question.place.thread == root.id
    assert [post.text for post in earlier] == ["root", "first"]
    assert [said.thread for said in chat.fake.bot_messages(chat.general)] == [root.id]


async def test_edits_and_deletions_name_their_message(chat):
    said = await chat.fake.say(chat.general, chat.ada, "Omaha", mention=False)
    await chat.fake.edit(said, "Seattle")
    edit = await chat.listener.next("edit")
    await chat.fake.delete(said)

    assert (edit.id, edit.text) == (said.id, "Seattle")
    assert edit.edited is not None
    assert await chat.listener.next("delete") == (chat.general.conversation, [said.id])


async def test_losing_a_channel_or_the_whole_space_is_reported(chat):
    await chat.fake.delete_channel(chat.general)
    assert await chat.listener.next("channel_delete") == chat.general.conversation
    await chat.fake.remove_bot()
    assert await chat.listener.next("removed") == chat.general.conversation.rpartition(":")[0]


async def test_events_flow_again_after_a_disconnection(chat):
    await chat.fake.disconnect()
    await chat.fake.connected()
    assert (await chat.ask("still there?")).text == "still there?"


async def test_resuming_replaces_a_partial_answer(chat):
    said = await chat.fake.say(chat.general, chat.ada, "hi")
    question = await chat.hear(said)
    async with chat.platform.reply(question) as reply:
        reply.write("Half an")
        await chat.fake.answer_to(said)
    stored = replace(question, place=Place(chat.general.conversation), text="")

    await answer(chat.platform, stored, "A whole answer", resume=True)

    assert chat.shown() == ["A whole answer"]


async def test_a_reply_that_cannot_be_posted_raises(chat):
    question = await chat.ask()
    await chat.fake.delete_channel(chat.general)
    with pytest.raises(PlatformError):
        await answer(chat.platform, question, "Hello")


async def test_history_holds_the_period_with_its_threads(chat):
    now = datetime.now(UTC)
    chat.fake.seed(chat.general, chat.ada, "too old", time=now - timedelta(days=3))
    root = chat.fake.seed(chat.general, chat.ada, "root", time=now - timedelta(hours=2))
    chat.fake.seed(chat.general, chat.ada, "reply", time=now - timedelta(hours=1), thread=root)
    question = await chat.ask("question")
    await answer(chat.platform, question, "answer")

    since = now - timedelta(days=1)
    pages = [page async for page in chat.platform.history(question.place, since)]
    rest = [page async for page in chat.platform.history(question.place, since, pages[-1].cursor)]

    posts = sorted((post for page in pages for post in page.posts), key=lambda post: post.time)
    assert [post.text for post in posts] == ["root", "reply", "question", "answer"]
    assert posts[1].place.thread == root.id
    assert (posts[-1].author.id, posts[-1].author.kind) == (chat.platform.me.id, "bot")
    assert [post for page in rest for post in page.posts] == []


async def test_a_link_built_from_a_post_is_the_platforms_own(chat):
    said = await chat.fake.say(chat.general, chat.ada, "hi")
    place = (await chat.hear(said)).place
    assert message_url(place.conversation, said.id, place.thread, place.site) == chat.fake.link(
        said
    )
    assert linked_message_id(chat.fake.link(said), place.conversation) == said.id


async def test_a_file_is_downloaded_up_to_a_limit(chat):
    [attachment] = (await chat.ask(files={"notes.txt": b"0123456789"})).attachments
    assert attachment.name == "notes.txt"
    assert await chat.platform.download(attachment, 10) == b"0123456789"
    with pytest.raises(PlatformError):
        await chat.platform.download(attachment, 9)


async def test_an_ordinary_channel_can_be_listened_to(chat):
    assert await chat.platform.prepare_to_listen((await chat.ask()).place) == ""


async def test_a_slash_command_is_answered_in_private_and_confirmed_by_button(chat):
    async def on_command(_, invocation):
        if invocation.line.endswith(" confirm"):
            await invocation.answer(Answer(f"Ran {invocation.line} for {invocation.author.name}"))
        else:
            file = File("what.txt", b"contents")
            await invocation.answer(Answer(f"Sure? {PINGS}", file, f"{invocation.line} confirm"))

    chat.listener.on_command = on_command
    prompt = await chat.fake.command(chat.general, chat.ada, "/memory forget me")
    done = await chat.fake.press(prompt, chat.ada)

    assert prompt.private
    assert prompt.files == {"what.txt": b"contents"}
    assert done.text == "Ran /memory forget me confirm for Ada"
    assert (chat.shown(), chat.fake.pings) == ([], [])


@pytest.mark.parametrize("admin", [False, True])
async def test_the_platform_says_who_is_an_admin(chat, admin):
    async def on_command(_, invocation):
        await invocation.answer(Answer(str(await invocation.is_admin())))

    chat.listener.on_command = on_command
    user = chat.fake.user("Bo", admin=admin)
    assert (await chat.fake.command(chat.general, user, "/memory why")).text == str(admin)
