import re

import pytest

from memory.summaries.reading import summary_cost
from storage import clock
from storage.messages.spans import holding
from tests.memory.upkeep.channel import codes, filler, one_engine

STORY = "The night was long and wet. " * 30 + "The thief took k1. " + "Nobody saw him go. " * 30


async def test_a_long_story_is_summarized_and_the_newest_exchange_folded_in_later(channel):
    await channel.choose("summary-buffer", 100)
    story = await channel.say(STORY)
    context = await channel.gather("what was stolen?")
    assert "k1" in context.summary[0].text
    assert holding(context.spans(), [story.time])
    assert not any("thief" in quote.text for quote in context.quotes())

    await channel.say("and then came k2")
    assert "Ada: and then came k2" in await channel.prompt()
    assert "k2" not in await channel.summary()
    for text in filler(4):
        await channel.say(text)
    assert "k2" in await channel.summary()
    assert "and then came" not in await channel.prompt()


@one_engine
async def test_what_fits_the_size_but_not_the_window_is_summarized(channel):
    await channel.choose("summary-buffer", 4000)
    for number in range(30):
        await channel.say(f"k{number} " + "about the weather " * 40)
        assert len(codes(await channel.prompt())) == number + 1


async def test_a_small_chat_has_a_summary_after_two_exchanges(channel):
    await channel.choose("summary")
    await channel.say("first k1")
    await channel.say("second k2")
    context = await channel.gather()
    assert codes(context.summary[0].text) == ["k1"]
    assert [quote.text for quote in context.quotes()] == ["second k2", "Noted."]


async def test_what_upkeep_has_not_reached_is_given_word_for_word(channel):
    await channel.choose("summary-buffer", 100)
    await channel.say(STORY, settle=False)
    await channel.say("hello", settle=False)
    assert STORY.strip() in await channel.prompt()


@one_engine
async def test_a_long_history_is_read_newest_first_and_stays_in_budget(channel):
    await channel.choose("summary", 200)
    channel.model.script = lambda prompt, schema: "weather " * 1000
    await channel.overhear(filler(1500))
    await channel.say("hello", settle=False)
    owed = await channel.owed()
    await channel.settle()
    assert "line 1499" in channel.model.prompts[0]
    assert 0 < summary_cost((await channel.gather()).summary) <= 200
    assert owed.messages == 1500
    assert owed.calls == pytest.approx(len(channel.model.prompts), rel=0.3)
    assert (await channel.owed()).calls == 0


async def test_erasing_an_old_message_redoes_one_path_of_the_tree(channel):
    await channel.choose("summary", 2000)
    channel.model.context_tokens = 700
    texts = filler(1000)
    texts[20], texts[500], texts[900] = "k1", "secret k2", "k3"
    new_messages = await channel.overhear(texts)
    await channel.say("hello")
    assert len(channel.model.prompts) > 64

    channel.model.prompts.clear()
    receipt = await channel.erase(new_messages[500])
    assert 2 <= receipt.summaries <= 5
    assert codes(await channel.prompt()) == ["k1", "k3"]
    assert "line 501" in await channel.prompt()
    await channel.settle()
    assert len(channel.model.prompts) <= 5
    assert "k2" not in "".join(channel.model.prompts)
    assert codes(await channel.summary()) == ["k1", "k3"]


@pytest.mark.parametrize("arrival", ["backfill", "same time", "slow reply", "edit"])
async def test_a_message_that_arrives_in_covered_time_is_given_then_covered(channel, arrival):
    await channel.choose("summary")
    first = await channel.say("first k1")
    await channel.say("second k2")
    await channel.say("third k3")
    if arrival == "edit":
        await channel.edit(first, "first k1 and k9")
    else:
        offset = {"backfill": clock.SECOND, "same time": 0, "slow reply": 1}[arrival]
        await channel.add(channel.new("late k9", "Bo", first.time + offset))
    assert "k9" in await channel.prompt()
    await channel.settle()
    assert {"k1", "k2", "k9"} <= set(codes(await channel.summary()))


@one_engine
async def test_one_huge_message_is_read_in_pieces_that_fit(channel):
    await channel.choose("summary")
    await channel.say("k1 " + "and so on " * 3000 + "k2")
    assert codes(await channel.summary()) == ["k1", "k2"]
    channel.model.prompts.clear()
    await channel.say("see the file", attached="word " * 200_000)
    assert len(channel.model.prompts) <= 7  # Four pieces, their merge, the rest, a roll-up.


async def test_a_summary_follows_a_change_of_name(channel):
    await channel.choose("summary")
    channel.model.script = lambda prompt, schema: "Bo likes Bolivia."
    await channel.say("I like Bolivia", "Bo")
    await channel.say("so there", "Bo")
    await channel.say("hello", "Robert", author_id="bo")
    assert "Robert likes Bolivia." in await channel.summary()


async def test_auto_spends_a_bounded_amount_on_the_recent_past(channel):
    for _ in range(2):
        channel.model.prompts.clear()
        await channel.overhear(filler(1000))
        await channel.say("hello")
        read = re.findall(r"line (\d+)", "".join(channel.model.prompts))
        assert 1 <= len(channel.model.prompts) <= 2
        assert min(map(int, read)) > 800
    assert "Talk of" in await channel.summary()


@one_engine
async def test_auto_calls_no_model_for_a_short_chat(channel):
    for text in filler(5):
        await channel.say(text)
    assert channel.model.prompts == []


@one_engine
@pytest.mark.parametrize(
    ("script", "ending"),
    [
        (lambda prompt, schema: "Ada leads Atlas. " * 30, ") Ada leads Atlas."),
        (lambda prompt, schema: prompt, "Ada: I lead Atlas (the assistant): Noted."),
        (lambda prompt, schema: " ".join(f"invented{n}" for n in range(30)), None),
    ],
    ids=["a loop", "an echo", "something else"],
)
async def test_a_small_models_ramblings_are_tidied_or_refused(channel, script, ending):
    await channel.choose("summary")
    channel.model.script = script
    await channel.say("I lead Atlas")
    await channel.say("hello")
    summary = await channel.summary()
    assert summary.endswith(ending) if ending else not summary


@one_engine
async def test_a_model_that_loops_is_kept_to_one_round(channel):
    await channel.choose("summary-buffer", 5)
    channel.model.script = lambda prompt, schema: "<b>Ada leads Atlas</b> " * 9
    await channel.say("Ada leads Atlas")
    assert (await channel.summary()).count("Atlas") == 1


@pytest.mark.parametrize("name", ["summary", "graph"])
async def test_a_reply_that_drew_on_another_channel_is_never_read_by_upkeep(channel, name):
    await channel.choose(name)
    shared = {"by": "Bot", "kind": "bot", "addressed": True, "drew_on": "99"}
    first, _ = await channel.add(channel.new("Ada leads k1"), channel.new("It is k7", **shared))
    await channel.overhear(filler(60))
    await channel.say("hello")
    calls = len(channel.model.prompts)
    await channel.add(channel.new("It is k8", time=first.time + 1, **shared))
    await channel.settle()
    assert codes("\n".join(channel.model.prompts)) == ["k1"]
    assert len(channel.model.prompts) == calls
