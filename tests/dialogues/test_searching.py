"""The model searches and reads for itself."""

import json
import re
from datetime import UTC, datetime, timedelta

import pytest

from tests.fakes.model import TOOL_REFUSALS, Answer, Call, call, prompt_of, tool_results
from tests.harness import UPKEEP_MODEL, without_hint

START = datetime.now(UTC).replace(hour=9, minute=0, second=0, microsecond=0) - timedelta(days=20)
CHAT = [
    ("Ada", "who has the contract for the greenhouse heater?"),
    ("Bo", "The heater contract is with Brandt and Sons until June."),
    ("Ada", "great, I will ring them"),
    *(("Bo", f"worth a read: https://example.com/article/{n}") for n in range(13)),
    *(("Ada", f"stand-up note {n}: the build was green and nothing is blocked") for n in range(80)),
]
# Neither shares a word with the history, so recall alone does not bring the answer.
GERMAN = "Wer wartet unsere Gewächshausheizung?"


async def prepared(bot):
    await bot.start(context_tokens=32_000)
    await bot.command("/memory-type auto 300")
    people = {"Ada": bot.ada, "Bo": bot.bo}
    bot.seeded = [
        bot.chat.seed(bot.general, people[name], text, time=START + timedelta(minutes=minute))
        for minute, (name, text) in enumerate(CHAT)
    ]
    await bot.command("/memory listen on")
    await bot.command("/memory backfill", containing="finished")
    return bot


@pytest.fixture
async def team(bot):
    return await prepared(bot)


@pytest.fixture
async def discord_team(discord):
    return await prepared(discord)


def requests(bot):
    return [body for body in bot.model.requests if body["model"] != UPKEEP_MODEL]


async def result_of(bot, tool_call, **details):
    bot.model.replies.append(tool_call)
    await bot.ask(GERMAN, **details)
    return tool_results(requests(bot)[-1])[-1]


async def test_a_question_that_needs_no_search_makes_one_call(team):
    await team.ask("hello")
    (request,) = requests(team)
    offered = [tool["function"]["name"] for tool in request["tools"]]
    assert offered == ["search_messages", "read_messages"]


async def test_a_result_is_cited_explained_and_erased_with_its_source(team):
    def respond(body):
        if not (results := tool_results(body)):
            search = Call("search_messages", {"query": "heater contract"})
            return Answer("Let me look that up.", calls=[search])
        marker = re.search(r"(\[m\d+\]) Bo: The heater", results[0])[1]
        return f"Das macht die Firma von Bo {marker}."

    team.model.respond = respond
    asked = await team.ask(GERMAN)
    assert "Brandt" not in prompt_of(requests(team)[0])
    assert team.seeded[1].id.replace(".", "") in asked.answer
    assert "look that up" not in asked.answer and "Searching" not in asked.answer
    (result,) = tool_results(requests(team)[-1])
    assert result.index("who has") < result.index("Brandt") < result.index("I will ring")
    assert "searched for: heater contract" in (await team.command("/memory why")).text
    await team.chat.delete(team.seeded[1])
    await team.until_erased("Das macht")


async def test_filters_list_and_count(discord_team):
    result = await result_of(discord_team, call("search_messages", query="from:Bo has:link"))
    assert all(f"article/{n}\n" in prompt_of(requests(discord_team)[-1]) for n in range(13))
    assert "13 messages: Bo 13" in result and "have them all" in result


async def test_a_period_is_read_in_pages_without_gaps_or_repeats(discord_team):
    def respond(body):
        results = tool_results(body)
        after = re.search(r"after=(\S+)", results[-1]) if results else [None, START.isoformat()]
        return call("read_messages", after=after[1], limit=40) if after else "Done."

    await discord_team.start(search_rounds=5, timezone="Asia/Tokyo")
    discord_team.model.respond = respond
    assert (await discord_team.ask(GERMAN)).answer == "Done."
    sent = prompt_of(requests(discord_team)[-1])
    assert [sent.count(f"stand-up note {n}:") for n in range(80)] == [1] * 80


async def test_a_link_or_a_marker_gives_a_messages_surroundings(team):
    link = team.chat.link(team.seeded[0])
    assert "Brandt" in await result_of(team, call("read_messages", around=link, limit=4))


@pytest.mark.parametrize(
    ("tool_call", "said"),
    [
        (call("search_messages", query="zeppelin"), "has those words|Nothing"),
        (call("search_messages"), "`query`: Field required"),
        (call("search_messages", query="a", limit="many"), "`limit`"),
        (call("search_messages", query="a", channel="x"), "The arguments are: query, limit"),
        (call("search_messages", query="in:#secret a"), "No channel of that name"),
        (call("read_messages", after="the other day"), "Write times as"),
        (call("read_messages", around="m999"), "no marker or link"),
        (call("delete_messages"), "The tools are"),
        (Answer([], calls=[Call("search_messages", '{"query": "hea')]), "cut off"),
    ],
)
async def test_a_call_that_gives_nothing_says_why(slack, tool_call, said):
    assert re.search(said, await result_of(await prepared(slack), tool_call))


async def test_no_argument_reaches_beyond_the_scope(team):
    hiring = team.chat.private_channel("hiring", [team.ada])
    await team.command("/memory share on")
    await team.command("/memory listen on", where=hiring)
    secret = await team.overhear("The offer is 85000", where=hiring)
    for tool_call in (
        call("search_messages", query="offer"),
        call("search_messages", query=f"in:{hiring.conversation} offer"),
        call("read_messages", channel=hiring.conversation),
        call("read_messages", around=team.chat.link(secret)),
        call("read_messages"),
    ):
        assert "85000" not in await result_of(team, tool_call)
    privately = {"where": team.chat.dm(team.ada)}
    team.model.replies.append(call("read_messages", channel="hiring"))
    await team.ask(GERMAN, **privately)
    assert "85000" in prompt_of(requests(team)[-1])


@pytest.mark.parametrize("rounds", [0, 2])
async def test_a_model_that_would_search_for_ever_has_to_answer(discord_team, rounds):
    await discord_team.start(search_rounds=rounds)
    discord_team.model.respond = lambda body: (
        call("read_messages", limit=5) if body.get("tools") else "I found nothing."
    )
    assert (await discord_team.ask(GERMAN)).answer == "I found nothing."
    assert len(requests(discord_team)) == rounds + 1


@pytest.mark.parametrize("limit", [{"context_tokens": 2500}, {"daily_tokens_per_person": 4000}])
async def test_searching_stays_inside_the_window_and_the_cap(discord_team, limit):
    await discord_team.start(reply_tokens=100, **limit)
    discord_team.model.respond = lambda body: (
        call("read_messages", limit=300) if body.get("tools") else "That is all."
    )
    assert (await discord_team.ask(GERMAN)).answer == "That is all."
    sizes = [len(prompt_of(body)) // 4 for body in requests(discord_team)]
    assert len(sizes) > 1 and max(sizes) < limit.get("context_tokens", 4000)
    assert sum(sizes) < limit.get("daily_tokens_per_person", 10_000)


async def test_what_is_erased_between_rounds_is_not_sent_again(discord_team, released):
    team, search = discord_team, Call("search_messages", {"query": "ring"})
    team.model.replies.append(Answer([], calls=[search], gate=released))
    said = await team.say("who has the heater contract?")
    await team.model.wait_for_requests(1)
    assert "Brandt" in team.prompt
    await team.chat.delete(team.seeded[1])
    await team.until_erased("Brandt")
    released.set()
    assert without_hint(await team.chat.answer_to(said, containing="OK")) == "OK"
    assert "Brandt" not in json.dumps(requests(team)[1:])


async def test_a_server_without_tools_is_asked_only_once(discord_team):
    discord_team.model.tool_refusal = TOOL_REFUSALS["ollama"]
    assert [(await discord_team.ask("hello")).answer for _ in range(2)] == ["OK", "OK"]
    assert ["tools" in body for body in requests(discord_team)] == [True, False, False]


async def test_only_auto_offers_tools(discord_team):
    await discord_team.command("/memory-type vector")
    await discord_team.ask("hello")
    assert "tools" not in requests(discord_team)[-1]


async def test_a_result_names_the_matches_that_it_does_not_repeat(discord_team):
    discord_team.model.replies.append(call("search_messages", query="Brandt"))
    await discord_team.ask("who has the heater contract?")
    first, second = requests(discord_team)
    marker = re.search(r"\[(m\d+)\] Bo: The heater", prompt_of(first))[1]
    (result,) = tool_results(second)
    assert "Brandt" not in result and f"Best matches first: {marker}." in result


async def test_an_empty_period_is_not_called_read(discord_team):
    empty = call("read_messages", after="2001-01-01", before="2001-02-01")
    assert await result_of(discord_team, empty) == "No message is stored for that period."
    backwards = call("read_messages", after="2001-02-01", before="2001-01-01")
    assert "must be earlier" in await result_of(discord_team, backwards)


async def test_a_search_in_another_language_shows_the_chats_own(discord_team):
    result = await result_of(discord_team, call("search_messages", query="温室の暖房"))
    assert "stand-up note" in result and "language that the chat is in" in result


async def test_only_reading_on_takes_the_place_of_the_remark_on_a_partial_period(discord_team):
    question = f"summarize {START:%Y-%m-%d}"
    searched = await discord_team.ask(question, reply=call("search_messages", query="heater"))
    assert "I read only the latest" in searched.answer
    read = await discord_team.ask(question, reply=call("read_messages", after=f"{START:%F}"))
    assert read.answer == "OK"
