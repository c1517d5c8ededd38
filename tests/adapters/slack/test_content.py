"""Who said what in a Slack message, and what came with it, live and in an export."""

from datetime import UTC, datetime, timedelta

import pytest

from adapters.platform import PlatformError
from adapters.posts import Part, Place
from tests.adapters.exports.samples import folder, posts, slack_files
from tests.fakes.slack.state import BOT, payload

LINK = "https://blog.example/move"
MESSAGE_LINK = "https://example.slack.com/archives/C9/p1700000000000100"
TABLE = {"type": "table", "rows": [[{"type": "raw_text", "text": t} for t in ("Leeks", "417")]]}


def rich(text):
    section = {"type": "rich_text_section", "elements": [{"type": "text", "text": text}]}
    return {"type": "rich_text", "elements": [section]}


@pytest.fixture(params=["live", "export"])
def read(request, scene, tmp_path):
    """What becomes of a message that Ada posts: a `Post`, or None."""

    async def read(text="look", **fields):
        said = scene.slack.seed(scene.general, scene.ada, text)
        said.fields = fields
        if request.param == "live":
            await scene.slack.deliver(said)
            await scene.ask("marker")
            found = scene.listener.calls["post"]
        else:
            users = (await scene.slack.api.users_list({}))["members"]
            day = {"users.json": users, "secret/2023-11-14.json": [payload(said)]}
            found = posts(folder(tmp_path, slack_files() | day))
        return next((post for post in found if post.id == said.id), None)

    return read


async def test_a_post_through_an_app_is_the_persons_own(scene, read):
    app = {"bot_id": "B1", "bot_profile": {"name": "Scheduler"}}
    person = (await read(**app)).author
    robot = (await read(user=scene.slack.user("Robot", is_bot=True).id, **app)).author

    assert (person.id, person.name, person.kind) == (scene.ada.id, "Ada", "person")
    assert (robot.name, robot.kind) == ("Scheduler", "app")


async def test_and_is_answered(scene):
    assert (await scene.ask(bot_id="B1", bot_profile={"name": "Scheduler"})).addressed


async def test_a_bridges_speakers_stay_apart(read):
    bridge = {"subtype": "bot_message", "bot_id": "B1", "user": None}
    bo, cy, again = [(await read(username=name, **bridge)).author for name in ("Bo", "Cy", "Bo")]
    assert (bo.name, cy.name) == ("Bo", "Cy")
    assert bo.id == again.id != cy.id


async def test_slacks_system_user_is_ignored(read):
    assert await read("You were added to a channel", user="USLACK") is None


@pytest.mark.parametrize(
    ("attachment", "parts"),
    [
        (
            {"is_share": True, "is_msg_unfurl": True, "author_name": "Bo", "text": "I moved."},
            [Part("forward", "I moved.", "Bo")],
        ),
        (
            {"is_share": True, "message_blocks": [{"message": {"blocks": [rich("Veg"), TABLE]}}]},
            [Part("forward", "Veg\nLeeks | 417")],
        ),
        (
            {"from_url": LINK, "service_name": "A blog", "title": "A year on", "text": "I moved."},
            [Part("preview", "A year on\nI moved.", "A blog")],
        ),
        (
            {"is_app_unfurl": True, "app_unfurl_url": LINK, "blocks": [rich("Ticket 7")]},
            [Part("preview", "Ticket 7", "blog.example")],
        ),
        ({"is_msg_unfurl": True, "text": "secret", "files": [{"id": "F1", "name": "plan"}]}, []),
        ({"from_url": MESSAGE_LINK, "author_subname": "bo", "text": "secret"}, []),
        (
            {"is_share": True, "fields": [{"title": "Host", "value": "db"}], "footer": "In #ops"},
            [Part("forward", "Host: db")],
        ),
        ({"is_reply_unfurl": True, "text": "secret"}, []),
    ],
)
async def test_others_words_are_parts_and_never_text(read, attachment, parts):
    post = await read(attachments=[attachment])
    assert (post.text, list(post.parts), post.attachments) == ("look", parts, ())


async def test_a_forward_with_no_comment_is_kept_with_its_file(scene, read):
    file = scene.slack.host("minutes.txt", b"quokka")
    post = await read("", attachments=[{"is_share": True, "text": "minutes", "files": [file]}])
    assert (post.text, post.parts) == ("", (Part("forward", "minutes"),))
    assert await scene.platform.download(*post.attachments, 100) == b"quokka"


async def test_old_messages_about_files_keep_their_comments(scene, read):
    comment = {"user": scene.ada.id, "comment": "The north gate."}
    file = {"id": "F1", "name": "map.png", "url_private": "x", "initial_comment": comment}
    remark = await read(
        "commented on", subtype="file_comment", user=None, comment=comment, file=file
    )
    upload = await read("uploaded a file", subtype="file_share", file=file)

    assert (remark.author.name, remark.text, remark.attachments) == ("Ada", "The north gate.", ())
    assert (upload.text, upload.attachments[0].name) == ("The north gate.", "map.png")


async def test_a_file_that_cannot_be_fetched_says_why_and_a_deleted_one_is_gone(read):
    files = [
        {"id": "F1", "mode": "hidden_by_limit"},
        {"id": "F2", "mode": "file_access", "file_access": "check_file_info"},
        {"id": "F3", "file_access": "access_denied"},
        {"id": "F4", "is_external": True, "url_private": "https://docs.example/1"},
        {"id": "F5", "mode": "tombstone"},
    ]
    post = await read(files=files)
    assert [file.id for file in post.attachments if file.problem] == ["F1", "F2", "F3", "F4"]
    assert len(post.attachments) == 4


@pytest.mark.parametrize(
    "where", [{"blocks": [rich("which?"), TABLE]}, {"attachments": [{"blocks": [TABLE]}]}]
)
async def test_a_table_beside_a_mention_is_read(scene, where):
    post = await scene.ask("which?", **where)
    assert (post.text, post.addressed) == ("which?\nLeeks | 417", True)


async def test_a_mention_inside_a_forward_asks_nothing(scene):
    forward = {"is_share": True, "text": f"<@{scene.slack.bot.id}> hi"}
    assert not (await scene.ask(mention=False, attachments=[forward])).addressed


async def test_a_preview_arrives_as_an_edit_of_the_same_text(scene):
    said = await scene.slack.say(scene.general, scene.ada, "see", mention=False)
    await scene.slack.unfurl(said, from_url=MESSAGE_LINK, is_msg_unfurl=True, text="secret")
    await scene.slack.unfurl(said, from_url=LINK, text="I moved.")

    edit = await scene.listener.next("edit")

    assert (edit.text, edit.edited) == ("see", None)
    assert edit.parts == (Part("preview", "I moved.", "blog.example"),)


@pytest.mark.parametrize("shared", [False, True])
async def test_a_pdf_is_downloaded_also_in_a_slack_connect_channel(scene, shared):
    channel = scene.slack.channel("plans", shared=shared)
    [file] = (await scene.ask(channel=channel, files={"plan.pdf": b"%PDF"})).attachments
    assert (file.name, await scene.platform.download(file, 100)) == ("plan.pdf", b"%PDF")


@pytest.mark.parametrize("first_manifest", [False, True])
async def test_a_deleted_file_is_reported(scene, first_manifest):
    if first_manifest:
        scene.slack.install_from_first_manifest()
    said = await scene.slack.say(scene.general, scene.ada, "two", files={"a": b"a", "b": b"b"})
    gone, kept = (await scene.listener.next("post")).attachments

    await scene.slack.delete_file(said, "a")

    assert await scene.listener.next("file_delete") == ("slack:T0TEAM", gone.id)
    assert (await scene.listener.next("edit")).attachments == (kept,)


async def test_a_message_that_the_free_plan_hides_is_not_taken_for_deleted(scene):
    slack, place, now = scene.slack, Place(scene.general.conversation), datetime.now(UTC)
    hidden, deleted = (
        slack.seed(scene.general, scene.ada, "old", time=now - timedelta(days))
        for days in (200, 99)
    )
    await slack.delete(deleted)
    assert await scene.platform.look_up(place, deleted.id) == "message"

    slack.api.hidden_before = (now - timedelta(90)).timestamp()
    with pytest.raises(PlatformError, match="free plan"):
        await scene.platform.look_up(place, hidden.id)


@pytest.mark.parametrize("days", [60, 10])
async def test_nor_is_a_newer_reply_under_a_root_that_it_hides(scene, days):
    slack, general, now = scene.slack, scene.general, datetime.now(UTC)
    root = slack.seed(general, scene.ada, "old", time=now - timedelta(100))
    slack.seed(general, scene.ada, "still shown", time=now - timedelta(80))
    reply = slack.seed(general, scene.ada, "new", time=now - timedelta(days), thread=root)
    slack.api.hidden_before = (now - timedelta(90)).timestamp()
    with pytest.raises(PlatformError, match="free plan"):
        await scene.platform.look_up(Place(general.conversation, thread=root.id), reply.id)


async def test_the_first_message_of_a_dm_was_deleted_if_its_answer_has_not_expired(scene):
    slack, dm, then = scene.slack, scene.slack.dm(scene.ada), datetime.now(UTC) - timedelta(60)
    question = slack.seed(dm, scene.ada, "my code is 4821", time=then)
    answer = slack.seed(dm, BOT, "Noted.", time=then + timedelta(seconds=5))
    slack.seed(dm, scene.ada, "thanks", time=then + timedelta(seconds=9))
    await slack.delete(question)
    assert await scene.platform.look_up(Place(dm.conversation), question.id) == "message"

    await slack.delete(answer)
    with pytest.raises(PlatformError, match="retention"):
        await scene.platform.look_up(Place(dm.conversation), question.id)
