"""Commands on Slack, and their answers."""

import pytest

from adapters.commands import Answer, File
from adapters.slack import invocation as invocations


async def invoke(scene, line, channel=None, user=None):
    exchange = await scene.slack.start_command(channel or scene.general, user or scene.ada, line)
    return await scene.listener.next("command"), exchange


async def test_a_long_command_answer_arrives_whole_after_its_progress(scene):
    invocation, exchange = await invoke(scene, "/memory why")
    await invocation.progress("working")
    await invocation.progress("dropped")
    await invocation.answer(Answer("word " * 9000))
    text = (await scene.slack.result(exchange)).text
    assert text.split() == ["working"] + ["word"] * 9000


async def test_later_progress_is_one_direct_message_that_the_answer_clears(scene, monkeypatch):
    monkeypatch.setattr(invocations, "PROGRESS_SECONDS", 0)
    invocation, exchange = await invoke(scene, "/memory everywhere on confirm")
    for done in range(4):
        await invocation.progress(f"{done} done")
    dm = scene.slack.dm(scene.ada)
    assert [message.text for message in scene.slack.bot_messages(dm)] == ["3 done"]
    await invocation.answer(Answer("Finished"))
    assert (exchange.parts, scene.slack.bot_messages(dm)) == (["0 done", "Finished"], [])


async def test_a_command_is_answered_even_where_the_bot_is_not_a_member(scene):
    invocation, exchange = await invoke(scene, "/catchup", scene.slack.channel("x", member=False))
    await invocation.answer(Answer("a < b <!here>"))
    result = await scene.slack.result(exchange)
    assert (result.text, result.private) == ("a < b <!here>", True)


async def test_a_command_in_a_thread_is_answered_there_in_private(scene):
    root = scene.slack.seed(scene.general, scene.ada, "root")
    said = await scene.slack.say(scene.general, scene.ada, "/memory why", thread=root)
    invocation = await scene.listener.next("command")
    await invocation.answer(Answer("because"))

    assert (invocation.line, invocation.message_id) == ("/memory why", said.id)
    assert await scene.slack.answer_to(said) == "because"
    assert scene.slack.calls("chat.postEphemeral")[0]["thread_ts"] == root.id
    assert (await scene.ask("/etc/hosts is what?")).addressed


async def test_only_the_asker_can_confirm(scene):
    invocation, exchange = await invoke(scene, "/memory forget me")
    await invocation.answer(Answer("Sure?", confirm="/memory forget me confirm"))
    prompt = await scene.slack.result(exchange)

    by_bo = await scene.slack.start_press(prompt, scene.slack.user("Bo"))
    by_ada = await scene.slack.start_press(prompt, scene.ada)

    assert (await scene.listener.next("command")).author.id == scene.ada.id
    assert len(scene.listener.calls["command"]) == 2
    assert (by_bo.deleted_original, by_ada.deleted_original) == (False, True)


async def test_a_failed_upload_is_explained_in_the_answer(scene):
    scene.slack.scopes.remove("files:write")
    invocation, exchange = await invoke(scene, "/memory why")
    await invocation.answer(Answer("Here", File("prompt.txt", b"x")))
    assert "files:write" in (await scene.slack.result(exchange)).text


async def test_admin_status_is_fresh_and_only_this_workspaces(scene):
    boss = scene.slack.user("Boss", admin=True)
    invocation, _ = await invoke(scene, "/catchup", user=boss)
    assert await invocation.is_admin()
    boss.admin = False
    assert not await invocation.is_admin()

    guest = scene.slack.user("Guest", admin=True, team="T0OTHER")
    assert not await (await invoke(scene, "/catchup", user=guest))[0].is_admin()


async def test_a_dm_between_two_people_is_nobodys_own(scene):
    theirs = scene.slack.channel("", kind="im", member=False)
    assert not (await invoke(scene, "/catchup", theirs))[0].place.direct
    assert (await invoke(scene, "/catchup", scene.slack.dm(scene.ada)))[0].place.direct


async def test_a_dm_makes_nobody_an_admin_of_the_workspace(scene):
    for user in (scene.ada, scene.slack.user("Boss", admin=True)):
        invocation, _ = await invoke(scene, "/catchup", scene.slack.dm(user), user)
        assert (await invocation.is_admin(), await invocation.is_server_admin()) == (
            True,
            user.admin,
        )


async def test_markdown_through_a_response_url_is_readable(scene):
    invocation, exchange = await invoke(scene, "/catchup", scene.slack.channel("x", member=False))
    await invocation.answer(Answer("## News\n\n**Bo** wrote [this](https://a.example)"))
    assert (
        await scene.slack.result(exchange)
    ).text == "*News*\n\n*Bo* wrote <https://a.example|this>"


@pytest.mark.parametrize("why", ["left", "late", "expired"])
async def test_an_answer_that_would_be_lost_comes_by_dm(scene, monkeypatch, why):
    invocation, exchange = await invoke(scene, "/memory forget my words")
    if why == "left":
        scene.slack.remove_member(scene.general, scene.ada)
    elif why == "late":
        monkeypatch.setattr(invocations, "LATE_SECONDS", -1)
    else:
        scene.general.member = False
        scene.slack.fail("response_url", 404)

    await invocation.answer(Answer("Done."))

    [message] = scene.slack.bot_messages(scene.slack.dm(scene.ada))
    assert (message.text, exchange.parts) == ("From `/memory` in #general:\n\nDone.", [])


async def test_a_direct_message_arrives_whole_and_pings_nobody(scene):
    await scene.platform.send_direct(scene.ada.id, "<!here> " + "word " * 2000)
    parts = scene.slack.bot_messages(scene.slack.dm(scene.ada))
    assert " ".join(part.text for part in parts).split() == ["<!here>"] + ["word"] * 2000
