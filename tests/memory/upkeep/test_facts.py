import io
import json

import pytest
from PIL import Image

from bot.output.graph_picture import draw_graph, forest
from memory.facts import Fact, known_facts
from memory.facts.extraction import SCHEMA
from storage.messages.spans import holding
from tests.memory.upkeep.channel import faithful, filler, one_engine


@pytest.fixture
async def channel(channel):
    await channel.choose("graph")
    return channel


def answering(*facts):
    fields = ("subject", "relation", "object", "attribute", "quote", "lines", "conflicts")
    answer = json.dumps({"facts": [dict(zip(fields, fact, strict=False)) for fact in facts]})
    return lambda prompt, schema: answer


async def facts_for(channel, question, by="Cy"):
    return [fact.text.partition(" (")[0] for fact in (await channel.gather(question, by)).facts]


async def test_the_graph_follows_two_hops_and_entities_one(channel):
    for text in ("Ada leads Atlas", "Atlas runs on Postgres", "Zed leads Hermes"):
        await channel.say(text, "Bo")
    await channel.say("hello", "Ada")
    await channel.say("thanks", "Bo")
    question = "which database does Ada's project use?"
    assert await facts_for(channel, question) == ["Ada leads Atlas", "Atlas runs on Postgres"]
    calls = len(channel.model.prompts)
    await channel.choose("entity")
    await channel.settle()
    assert await facts_for(channel, question) == ["Ada leads Atlas"]
    assert len(channel.model.prompts) == calls


async def test_i_is_the_speaker_whose_facts_come_first_and_can_be_cited(channel):
    await channel.say("I love tofu", "Ada")
    said = await channel.say("I love steak", "Bo")
    await channel.say("hello", "Cy")
    (fact,) = (await channel.gather("what do I eat?", "Bo")).facts
    assert fact.text.startswith("Bo love steak (said by Bo, ")
    assert fact.source.id == said.id
    assert holding(fact.spans, [said.time])


async def test_a_person_is_one_entity_through_mentions_and_a_change_of_name(channel):
    await channel.say("I love tofu", "Bo Chen", author_id="bo")
    await channel.say("@Bo leads Atlas")
    await channel.say("hello", "Ada", author_id="bo")
    facts = await known_facts(channel.database, await channel.conversation())
    (label,) = {fact.subject for fact in facts}
    assert label.startswith("Ada #")
    assert [fact.said_by for fact in facts] == ["Ada", label]


@pytest.mark.parametrize(
    ("said", "left"),
    [
        (["I live in Omaha", "I moved to Seattle"], ["Ada moved to Seattle"]),
        (["I live in Omaha", "I live in Oslo", "I live in Omaha"], ["Ada live in Omaha"]),
        (["I love tofu", "I love steak"], ["Ada love steak", "Ada love tofu"]),
        (["I work on Atlas", "I work at Acme"], ["Ada work at Acme", "Ada work on Atlas"]),
        (["I love tofu"] * 3, ["Ada love tofu"]),
    ],
)
@one_engine
async def test_a_later_fact_retires_only_what_it_contradicts(channel, said, left):
    for text in said:
        await channel.say(text)
    assert await channel.facts() == left


async def test_a_denial_and_a_new_value_retire_in_any_language(channel):
    for text, fact in [
        ("I love tofu", ("I", "loves", "tofu")),
        ("I no longer love tofu", ("I", "no longer loves", "tofu", "", "no longer", [], [1])),
        ("Vivo en Lima", ("Ada", "vive en", "Lima", "home")),
        ("我搬到了北京", ("Ada", "搬到", "北京", "home")),
    ]:
        channel.model.script = answering(fact)
        await channel.say(text)
    assert await channel.facts() == ["Ada 搬到 北京", "Ada no longer loves tofu"]
    assert "own language" in channel.model.prompts[-1]


async def test_a_retired_fact_is_not_found_by_its_object_and_returns_with_an_erasure(channel):
    await channel.say("I live in Omaha")
    moved = await channel.say("I moved to Seattle")
    await channel.say("hello", "Bo")
    assert "Ada live in Omaha" not in await facts_for(channel, "who is in Omaha?")
    assert (await channel.erase(moved)).facts == 1
    assert await channel.facts() == ["Ada live in Omaha"]


@one_engine
async def test_the_model_reads_questions_but_not_the_bots_replies(channel):
    await channel.say("Zed leads Atlas?", reply="Zed leads Hermes")
    assert "Zed leads Atlas?" in channel.model.prompts[0]
    assert "Hermes" not in channel.model.prompts[0]
    assert await channel.facts() == []


@one_engine
async def test_a_statement_before_a_question_is_kept(channel):
    await channel.say("I live in Omaha, what is the weather like?")
    assert await channel.facts() == ["Ada live in Omaha"]


@pytest.mark.parametrize(
    ("text", "fact"),
    [
        ("I love steak", ("Ada", "loves", "wine")),
        ("I love steak", ("Ada", "is", "a carnivore")),
        ("I love steak", ("Bo", "loves", "steak")),
        ("I don't eat steak", ("Ada", "eats", "steak", "", "I eat steak")),
        ("I love steak", ("Ada", "hates", "steak", "", "I hate steak")),
        ("I love steak", ("Ada", "ate 12 plates of", "steak", "", "I love steak")),
        ("I love rare steak", ("Ada", "loves", "tuna steak", "", "I love")),
        ("I stay 3 days", ("Ada", "stays", "3 weeks", "", "I stay")),
        ("my code is 4821", ("code", "is", "4812")),
        ("I love steak", ("subject", "relation", "object")),
        ("ok\nBo: I love steak", ("Bo", "loves", "wine")),
    ],
)
@one_engine
async def test_a_fact_that_the_message_does_not_bear_out_is_dropped(channel, text, fact):
    await channel.say("hello?", "Bo")
    channel.model.script = answering(fact)
    await channel.say(text)
    assert await channel.facts() == []


@pytest.mark.parametrize(
    "wrap",
    ["Sure! Here you go: {} Hope that helps.", "```json\n{}\n```", '{} and {{"subject": "cut o'],
)
@one_engine
async def test_facts_are_read_out_of_a_sloppy_answer(channel, wrap):
    channel.model.script = lambda prompt, schema: wrap.format(faithful(prompt, schema))
    await channel.say("Ada leads Atlas")
    assert await channel.facts() == ["Ada leads Atlas"]


@pytest.mark.parametrize("name", ["graph", "summary-buffer"])
@pytest.mark.parametrize("answer", [json.dumps(SCHEMA), " "])
@one_engine
async def test_an_unusable_answer_backs_off_then_is_set_aside(channel, name, answer):
    await channel.choose(name, 2000 if name == "graph" else 10)
    channel.model.script = lambda prompt, schema: answer
    await channel.say("Ada leads Atlas, and has for a good many years")
    await channel.settle()
    assert len(channel.model.prompts) == 1
    for _ in range(3):
        await channel.skip_the_wait()
    assert len(channel.model.prompts) == 3
    assert (await channel.owed()).set_aside == (1 if name == "graph" else 2)

    for _ in range(3):
        await channel.say("anyone?", settle=False)
    context = await channel.gather()
    assert not context.facts
    assert not context.summary
    assert "Ada leads Atlas" in await channel.prompt()


async def test_an_old_fact_is_found_among_many_about_the_same_person(channel):
    channel.model.context_tokens = 800
    await channel.overhear(["I work at Acme", *(f"I love dish{n}" for n in range(700)), *filler(9)])
    await channel.say("hello")
    assert len(channel.model.prompts) > 50
    assert (await facts_for(channel, "where do I work?", "Ada"))[0] == "Ada work at Acme"


@pytest.mark.parametrize("count", [1, 10, 200])
def test_the_graph_is_drawn_with_any_names(count):
    names = ["Ada", "小明", "Дмитрий", "long " * 24, "x" * 120, "🎉"]
    facts = [
        Fact(names[n % 6], names[n % 5], f"{names[n % 4]} {n}", "Ada", 0) for n in range(count)
    ]
    image = Image.open(io.BytesIO(draw_graph(facts)))
    assert image.format == "PNG"
    assert max(image.size) < 6000
    assert len(image.getcolors(100_000)) > 10


def test_the_picture_holds_each_fact_once_through_cycles_and_crowds():
    triples = [(f"n{n}", "feeds", f"n{(n + 1) % 7}") for n in range(7)]
    triples += [("n0", "likes", f"dish{n}") for n in range(60)]

    def drawn(tree):
        for branch in tree.branches:
            yield tree.name, branch.relation, branch.name
            yield from drawn(branch)

    trees = forest([Fact(*triple, "Ada", 0) for triple in triples])
    assert sorted(triple for tree in trees for triple in drawn(tree)) == sorted(triples)
    assert max(tree.rows for tree in trees) < 30


@one_engine
async def test_a_list_that_is_cut_off_is_carried_on(channel):
    channel.model.script = lambda prompt, schema: faithful(prompt, schema)[:1800]
    await channel.overhear([f"I love dish{number}" for number in range(30)])
    await channel.say("hello")
    assert len(await channel.facts()) == 30
