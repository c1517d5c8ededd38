import asyncio

import pytest

from bot.limits.meter import WHOLE_BOT
from tests.fakes.model import Answer, Call, prompt_of
from tests.harness import UPKEEP_MODEL, without_hint


async def spent(bot):
    return await bot.services.meter.spent_today(WHOLE_BOT)


async def ask_everywhere(bot, channels, text):
    asked = [await bot.say(text, where=channel) for channel in channels]
    await asyncio.gather(*(bot.chat.answer_to(said, timeout=60) for said in asked))
    await bot.idle()
    return [without_hint(await bot.chat.answer_to(said)) for said in asked]


async def test_the_cap_holds_with_a_server_that_ignores_max_tokens(discord):
    discord.model.respond = lambda body: Answer(["word "] * 1000)
    await discord.start(
        daily_tokens=3000, daily_tokens_per_person=0, reply_tokens=200, memory_type="window"
    )
    answers = await ask_everywhere(discord, [discord.chat.channel(n) for n in "abcdefghij"], "hi")
    assert any("token limit" in answer for answer in answers)
    assert 2000 < sum(await spent(discord)) <= 3000


@pytest.mark.parametrize("reports_usage", [True, False])
async def test_upkeep_and_catch_ups_count_against_the_cap(slack, reports_usage):
    slack.model.reports_usage = reports_usage
    await slack.start(
        daily_tokens=20_000, daily_tokens_per_person=0, reply_tokens=100, memory_type="summary"
    )
    channels = [slack.chat.channel(name) for name in "abcd"]
    for number in range(10):
        await ask_everywhere(slack, channels, f"topic {number} " + "many words " * 80)
        await slack.services.upkeep.drain()
    await slack.command("/catchup 1d", where=channels[0], containing="token limit")
    sent = {"chat": 0, UPKEEP_MODEL: 0}
    for body in slack.model.requests:
        sent[body["model"]] += len(prompt_of(body)) // 4
    assert 0 < sent[UPKEEP_MODEL] <= (await spent(slack)).upkeep
    assert sum(sent.values()) <= sum(await spent(slack)) <= 20_000


@pytest.mark.parametrize("reports_usage", [True, False])
@pytest.mark.parametrize(("cap", "requests"), [(2200, 1), (9000, 2)])
async def test_asking_again_after_an_unusable_call_needs_room_under_the_cap(
    discord, reports_usage, cap, requests
):
    discord.model.reports_usage = reports_usage
    discord.model.replies.append(Answer([], calls=[Call("search_messages", {"query": "key"})]))
    await discord.start(
        daily_tokens=cap, daily_tokens_per_person=0, reply_tokens=100, memory_type="window"
    )
    (answer,) = await ask_everywhere(discord, [discord.general], "words " * 300 + "many " * 600)
    assert ("token limit" in answer, len(discord.model.requests)) == (requests == 1, requests)
    assert 1200 * requests < sum(await spent(discord)) <= cap


async def test_a_burst_is_not_refused_for_what_is_only_reserved(discord):
    discord.model.respond = lambda body: Answer("OK", delay=0.05)
    await discord.start(daily_tokens=10_000, daily_tokens_per_person=0, reply_tokens=1000)
    channels = [discord.chat.channel(f"room-{number}") for number in range(15)]
    assert await ask_everywhere(discord, channels, "hi") == ["OK"] * 15


async def test_one_channels_cap_leaves_others_alone(discord):
    await discord.start(daily_tokens_per_channel=700)
    await discord.ask("many words " * 150)
    refused = await discord.ask("many words " * 150, by=discord.bo)
    assert "This channel has reached" in refused.answer
    assert (
        without_hint((await discord.ask("hi", where=discord.chat.channel("other"))).answer) == "OK"
    )


async def test_a_reply_that_waits_for_its_own_cap_stalls_nobody_else(discord, released):
    await discord.start(daily_tokens_per_person=2500, reply_tokens=1000)
    discord.model.replies.append(Answer("First", gate=released))
    await discord.say("one")
    await discord.model.wait_for_requests(1)
    waiting = await discord.say("two", where=discord.chat.channel("b"))
    other = await discord.say("three", by=discord.bo, where=discord.chat.channel("c"))
    assert without_hint(await discord.chat.answer_to(other)) == "OK"
    assert len(discord.model.requests) == 2
    released.set()
    assert without_hint(await discord.chat.answer_to(waiting)) == "OK"


async def test_lists_of_servers_and_roles_keep_others_out(discord, handled):
    chat = discord.chat
    elsewhere = chat.channel("elsewhere", guild=chat.guild("Elsewhere"))
    roles = f"{chat.home.admin_role},{elsewhere.guild.admin_role}"
    await discord.start(allowed_servers=chat.home.id, allowed_roles=roles)
    await handled.after("post", discord.say("wrong server", where=elsewhere))
    await handled.after("post", discord.say("no role", by=discord.bo))
    await discord.ask("allowed")
    assert len(discord.model.requests) == 1
    assert await discord.stored() + await discord.stored(elsewhere) == ["allowed", "OK"]
