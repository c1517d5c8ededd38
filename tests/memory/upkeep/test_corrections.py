"""Facts that rest on more than one message, which may be many batches apart."""

import json
import re

import pytest

from benchmarks.facts import labelled
from storage.messages.spans import holding
from tests.memory.upkeep.channel import filler, one_engine


@pytest.fixture
async def channel(channel):
    await channel.choose("graph")
    return channel


def reading(answers):
    """For each new line that is a key: a fact, words of what else it cites, and of its rivals."""

    def script(prompt, schema):
        shown = re.findall(r"^(\d+)\. (.*)", prompt, re.MULTILINE)

        def numbers(*texts):
            return [int(number) for number, line in shown if any(it in line for it in texts)]

        facts = [
            dict(zip(("subject", "relation", "object"), fact.split("|"), strict=True))
            | {"quote": said, "lines": numbers(said, *cited), "conflicts": numbers(*rivals)}
            for said, (fact, cited, rivals) in answers.items()
            if f": {said}\n" in prompt.partition("New lines:")[2]
        ]
        return json.dumps({"facts": facts})

    return script


CORRECTIONS = [
    (
        ("Orion launch is on March 3", "Orion launch|is on|March 3"),
        ("Orion slipped to March 17 because the review is not done", "Orion|slipped to|March 17"),
    ),
    (
        ("I own the billing service", "Ada|owns|billing service"),
        ("handing billing over to @Tom", "Tom|owns|billing"),
    ),
    (
        ("the API has a limit of 100 rps", "API|has a limit of|100 rps"),
        ("limit bumped to 250", "limit|is|250"),
    ),
    (("I love tofu", "Ada|loves|tofu"), ("so over tofu", "Ada|no longer loves|tofu")),
]


@pytest.mark.parametrize("newest_first", [False, True])
@pytest.mark.parametrize(("old", "new"), CORRECTIONS)
async def test_a_correction_wins_from_many_batches_away(channel, old, new, newest_first):
    old_fact, new_fact = (fact.replace("|", " ") for _, fact in (old, new))
    channel.model.script = reading(
        {old[0]: (old[1], [], [new_fact]), new[0]: (new[1], [], [old_fact])}
    )
    await channel.say(old[0], settle=not newest_first)
    await channel.overhear(filler(150))
    correction = await channel.say(new[0])
    assert await channel.facts() == [new_fact]
    assert not any(it.text.startswith(old_fact) for it in (await channel.gather(old[0])).facts)

    await channel.erase(correction)
    assert await channel.facts() == [old_fact]


@one_engine
async def test_the_last_of_three_values_wins_when_the_second_is_erased(channel):
    channel.model.script = reading(
        {f"cap reads {n}0": (f"cap|reads|{n}0", [], ["cap reads"]) for n in (1, 2, 3)}
    )
    said = []
    for n in (1, 2, 3):
        said.append(await channel.say(f"cap reads {n}0"))
        await channel.overhear(filler(30))
        await channel.say("hello")
    await channel.erase(said[1])
    assert await channel.facts() == ["cap reads 30"]


@pytest.mark.parametrize("cited", [["ClickHouse or"], []])
@pytest.mark.parametrize("change", ["erase", "edit"])
async def test_a_fact_goes_with_an_earlier_line_that_supplied_a_word(channel, cited, change):
    fact = "store|will use|ClickHouse" if cited else "Bo|picks clickhouse as|first one"
    channel.model.script = reading({"the first one": (fact, cited, [])})
    question = await channel.say("for the store, ClickHouse or BigQuery?")
    await channel.say("the first one", "Bo")
    (found,) = (await channel.gather("which store?", "Bo")).facts
    assert holding(found.spans, [question.time])

    await (channel.erase(question) if change == "erase" else channel.edit(question, "hm"))
    assert await channel.facts() == []


@pytest.mark.parametrize(("subject", "stays"), [("Zephyr limit", False), ("limit", True)])
async def test_a_correction_goes_with_the_known_fact_that_it_took_a_name_from(
    channel, subject, stays
):
    channel.model.script = reading(
        {
            "Zephyr limit: 100": ("Zephyr limit|is|100", [], []),
            "limit bumped to 250": (f"{subject}|is|250", [], ["Zephyr limit is"]),
        }
    )
    old = await channel.say("Zephyr limit: 100")
    await channel.overhear(filler(150))
    await channel.say("limit bumped to 250")
    assert await channel.facts() == [f"{subject} is 250"]
    await channel.erase(old)
    assert await channel.facts() == ["limit is 250"] * stays


async def test_an_earlier_line_that_is_erased_during_the_call_leaves_no_fact(channel):
    question = await channel.say("for the store, ClickHouse or BigQuery?")
    script = reading({"the first one": ("store|will use|ClickHouse", ["ClickHouse or"], [])})

    async def erasing(prompt, schema):
        await channel.erase(question)
        return script(prompt, schema)

    channel.model.script = erasing
    await channel.say("the first one", "Bo")
    assert await channel.facts() == []


@pytest.mark.parametrize(
    "fields",
    [
        {"text": "look", "attached": "[forwarded from Bo]\nI live in Lisbon"},
        {"text": "look\nForwarded:\n> I live in Lisbon"},
        {"text": "Forwarded: I live in Lisbon"},
    ],
)
@one_engine
async def test_forwarded_words_are_never_shown_as_the_posters(channel, fields):
    await channel.say(**fields)
    await channel.say("I love tofu")
    assert await channel.facts() == ["Ada love tofu"]
    assert "Lisbon" not in "".join(channel.model.prompts)


async def test_true_facts_survive_the_check_and_invented_ones_do_not():
    score = await labelled.score(list(labelled.read_chats()), "in one batch")
    assert len(score.lost) <= score.true * 0.05
    assert score.let_in == score.stale == []
