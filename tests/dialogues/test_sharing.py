"""Answers from other channels, as people meet them."""

import json

import pytest

from adapters.platform import PlatformError
from tests.fakes.model import call, tool_results
from tests.harness import Installed

LAUNCH = "The Orion launch moved to March 17 because of the security review."
SALARY = "The offer for the Orion lead is 85000."
QUESTION = "what is going on with Orion?"


@pytest.fixture
async def team(bot):
    """A public #launch and a #hiring that only Ada reads, both listened to."""
    bot.launch = bot.chat.channel("launch")
    bot.hiring = bot.chat.private_channel("hiring", [bot.ada])
    for channel, text in ((bot.launch, LAUNCH), (bot.hiring, SALARY)):
        await bot.command("/memory listen on", where=channel)
        channel.said = await bot.overhear(text, where=channel)
    return bot


@pytest.fixture
async def shared(team):
    assert "Sharing is on" in (await team.command("/memory share on")).text
    return team


async def test_nothing_crosses_until_a_server_admin_says_so(team):
    assert "server admin" in (await team.command("/memory share on", by=team.bo)).text
    await team.ask(QUESTION)
    await team.ask(QUESTION, where=team.chat.dm(team.ada))
    assert not any("March 17" in json.dumps(request) for request in team.model.requests)


async def test_a_channel_draws_on_what_all_of_its_readers_may_read(shared):
    asked = await shared.ask(QUESTION, reply="It moved [m1].")
    assert LAUNCH in shared.prompt and "#launch" in shared.prompt
    assert "85000" not in shared.prompt and "hiring" not in shared.prompt
    assert shared.launch.id in asked.answer


async def test_a_private_answer_draws_on_all_that_the_asker_may_read(shared):
    await shared.ask(QUESTION, where=shared.chat.dm(shared.ada))
    assert LAUNCH in shared.prompt and SALARY in shared.prompt
    await shared.ask(QUESTION, by=shared.bo, where=shared.chat.dm(shared.bo))
    assert LAUNCH in shared.prompt and SALARY not in shared.prompt


async def test_among_many_servers_a_dm_asks_only_about_the_askers_own(discord):
    chat = discord.chat
    rooms = [chat.channel("news", guild=chat.guild(f"Server {number}")) for number in range(21)]
    await discord.start()
    for room in rooms:
        await discord.command("/memory share on", where=room)
        await discord.ask("hello", where=room)
    await discord.ask(LAUNCH, by=discord.bo, where=rooms[7])
    chat.requests.clear()
    await discord.ask(QUESTION, by=discord.bo, where=chat.dm(discord.bo))
    assert LAUNCH in discord.prompt
    assert sum("/members/" in request.route for request in chat.requests) == 1


async def test_memory_ask_is_private_and_not_stored(shared):
    shared.model.replies.append("It pays 85000.")
    answer = await shared.command(f"/memory ask {QUESTION}", containing="pays")
    assert answer.private and SALARY in shared.prompt
    assert await shared.stored() == []


async def test_a_mention_of_a_private_channel_does_not_give_its_name_away(shared):
    text = f"The Orion details are in <#{shared.hiring.id}>"
    await shared.say(text, where=shared.launch, mention=False)
    await shared.until_stored("details are in", shared.launch)
    await shared.ask(f"Orion details? What is <#{shared.hiring.id}>?", by=shared.bo)
    assert "details are in" in shared.prompt and "hiring" not in shared.prompt


async def test_a_private_slack_channel_is_meant_by_its_mention(slack):
    hiring = slack.chat.private_channel("hiring", [slack.ada])
    for channel, text in ((slack.general, LAUNCH), (hiring, SALARY)):
        await slack.command("/memory listen on", where=channel)
        await slack.overhear(text, where=channel)
    await slack.command("/memory share on")
    await slack.ask(f"what did <#{hiring.id}> say about Orion?", where=slack.chat.dm(slack.ada))
    assert SALARY in slack.prompt and LAUNCH not in slack.prompt


async def test_a_channel_can_keep_itself_out(shared):
    await shared.command("/memory set share off", where=shared.launch)
    await shared.ask(QUESTION)
    assert LAUNCH not in shared.prompt
    await shared.command("/memory set share default", where=shared.launch)
    await shared.ask(QUESTION)
    assert LAUNCH in shared.prompt


async def test_other_memory_types_keep_to_their_channel(shared):
    await shared.command("/memory-type buffer")
    await shared.ask(QUESTION)
    assert LAUNCH not in shared.prompt


async def test_a_reply_is_hidden_once_its_source_is(shared):
    await shared.ask(QUESTION, reply="It moved to March 17.")
    shared.chat.set_members(shared.launch, [shared.ada])
    await shared.command("/memory usage")
    for line in ("/memory why", "/memory search March", "/memory show", "/catchup 1d"):
        result = await shared.command(line, by=shared.bo)
        assert "March 17" not in f"{result.text}{result.files}"
    assert "March 17" in (await shared.command("/memory search moved")).text
    await shared.ask("what did you just say?", by=shared.bo)
    assert "March 17" not in shared.prompt


async def test_a_reply_is_hidden_once_a_channel_that_it_only_counted_is(shared):
    await shared.start(context_tokens=32_000)
    for number in range(12):
        await shared.overhear(f"Lunch {number} is pizza, with a salad.", where=shared.launch)
    dm = shared.chat.dm(shared.ada)
    await shared.command("/memory-type auto 100", where=dm)
    shared.model.replies.append(call("search_messages", query="after:1970-01-01", limit=1))
    await shared.ask("who talks of pizza?", where=dm, reply="Nobody in #hiring.")
    assert "#hiring 1" in tool_results(shared.model.requests[-1])[-1]
    assert "85000" not in json.dumps(shared.model.requests)

    shared.chat.set_members(shared.hiring, [shared.bo])
    await shared.start()
    for line in "/memory search Nobody", "/memory show":
        assert "hiring" not in (await shared.command(line, where=dm)).text


async def test_erasing_follows_a_reply_into_another_channel(shared):
    await shared.ask(QUESTION, reply="It moved to March 17 because of the security review.")
    await shared.chat.delete(shared.launch.said)
    await shared.until_erased("March 17")
    assert await shared.stored() == [QUESTION]


async def test_an_answer_says_when_permissions_could_not_be_checked(shared, monkeypatch):
    async def unreachable(*_):
        raise PlatformError("The platform cannot be reached.", may_pass=True)

    monkeypatch.setattr(shared.platform, "readable", unreachable)
    asked = await shared.ask(QUESTION)
    assert LAUNCH not in shared.prompt and "only this one" in asked.answer


async def test_a_note_about_oneself_goes_with_ones_own_questions_alone(team):
    assert "may show it" in (await team.command("/memory me I am allergic to peanuts")).text
    await team.ask("any snack ideas?", where=team.launch, reply="Nothing with peanuts.")
    assert "allergic to peanuts" in team.prompt
    why = await team.command("/memory why", by=team.bo, where=team.launch)
    assert b"snack" in why.files["prompt.txt"] and b"allergic" not in why.files["prompt.txt"]
    await team.ask("any snack ideas?", by=team.bo)
    assert "peanuts" not in team.prompt
    await team.command("/memory me off")
    await team.ask("any snack ideas?", where=team.launch)
    assert "peanuts" not in team.prompt


async def test_the_command_line_takes_a_server_or_channels_by_name(team, tmp_path):
    backscroll = Installed(tmp_path, **team.model.env)
    server = team.launch.conversation.rpartition(":")[0]

    async def channels_found(*options):
        found = json.loads((await backscroll("search", "--json", *options, "Orion")).out)
        return {result["channel"] for result in found["results"]}

    assert await channels_found("--server", server) == {"launch"}
    assert await channels_found("--channel", "#launch", "--channel", "Hiring") == {
        "launch",
        "hiring",
    }
    assert (await backscroll("ask", "--server", server, QUESTION)).out == "OK\n"
    assert LAUNCH in team.prompt and SALARY not in team.prompt
    assert "--channel or --server" in (await backscroll("search", "Orion")).err
