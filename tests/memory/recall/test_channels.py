"""One ranking over several channels."""

import random

import pytest

from memory.periods import Period
from memory.recall import Query, Recall, cache
from memory.scope import Scope
from storage import clock
from storage.conversations import Address
from tests.memory.recall.conftest import Room


@pytest.fixture
def channel(room):
    def make(name, server="T1", **details):
        made = Room(room.database, room.recall)
        made.address = Address(f"slack:{server}:{name}", name, **details)
        made.chatter(10)
        return made

    return make


async def scope_of(home, *others, **details):
    stored = [await other.stored() for other in others]
    return Scope(await home.stored(), {it.key: it for it in stored}, **details)


async def texts(room, scope, text, limit=1, **details):
    hits = await room.recall.search(scope, Query(text, **details), limit)
    return [hit.message.text for hit in hits]


async def test_the_answer_may_be_in_another_channel_or_server(room, channel):
    ops, sales, club = channel("ops"), channel("sales"), channel("club", "T2")
    ops.say("Ada", "the vault code is 4821")
    club.say("Bo", "rehearsal moved to the chapel")
    room.say("Cy", "hello")
    scope = await scope_of(room, ops, sales, club)
    assert await texts(room, scope, "what is the vault code?") == ["the vault code is 4821"]
    assert await texts(room, scope, "where is rehearsal?") == ["rehearsal moved to the chapel"]
    quotes = await room.recall.fill(scope, Query("what is the vault code?"), 200)
    assert quotes[0].text == "the vault code is 4821"


@pytest.mark.parametrize(
    ("asked", "day"),
    [
        ("when is the deadline?", 4),
        ("when is the deadline in #web-shop?", 5),
        ("when is the deadline in web-shop?", 5),
        ("when is the deadline in #web?", 6),
        ("when is the shop deadline?", 5),
        ("when is the deadline for the newsletter?", 6),
    ],
)
async def test_the_channel_that_is_meant_comes_first(room, channel, asked, day):
    rooms = channel("lobby"), channel("web-shop"), channel("web", topic="Our newsletter")
    for number, each in enumerate(rooms, 4):
        each.say("Ada", f"the deadline is the {number}th")
    assert await texts(room, await scope_of(*rooms), asked) == [f"the deadline is the {day}th"]


async def test_in_general_need_not_mean_the_channel(room, channel):
    home, general = channel("ops"), channel("general")
    home.say("Ada", "backups run nightly at two")
    scope = await scope_of(home, general)
    assert await texts(room, scope, "in general, when do backups run?") == [
        "backups run nightly at two"
    ]


async def test_a_home_whose_past_is_hidden_is_left_out(room, channel):
    home, other = channel("home"), channel("other")
    home.say("Ada", "zanzibar")
    assert await texts(room, await scope_of(home, other), "zanzibar") == ["zanzibar"]
    for others in ([other], []):
        scope = await scope_of(home, *others, reads_history=False)
        assert "zanzibar" not in await texts(room, scope, "zanzibar", 50)


async def test_a_reply_is_hidden_from_those_who_may_not_read_its_sources(room, channel):
    home, other, secret = channel("home"), channel("other"), channel("secret")
    source = (await secret.stored()).key
    reply = home.say("Bot", "zanzibar", kind="bot", addressed=True)
    await home.stored()
    await room.database.write(
        lambda sql: sql.run("UPDATE messages SET drew_on = ? WHERE id = ?", str(source), reply)
    )
    await room.recall.index(await home.stored())
    assert await texts(room, await scope_of(home, other, secret), "zanzibar") == ["zanzibar"]
    # Not even its neighbours are found by its words.
    assert await texts(room, await scope_of(home, other), "zanzibar") == []


async def test_filters_restrict_the_results(room, channel):
    one, two = channel("one"), channel("two")
    one.say("Ada", "lunch was soup")
    two.say("Bo", "lunch was pasta", after=clock.DAY)
    two.say("Ada", "actually lunch was rice", after=clock.HOUR)
    scope = await scope_of(one, two)
    (soup,) = await room.recall.search(scope, Query("soup"), 1)
    for details, expected in [
        ({"authors": ["bo"]}, ["lunch was pasta"]),
        ({"authors": []}, []),
        ({"period": Period(two.now, two.now + 1)}, ["actually lunch was rice"]),
        ({"among": [soup.message.key]}, ["lunch was soup"]),
        ({"among": [soup.message.key], "authors": ["bo"]}, []),
    ]:
        assert await texts(room, scope, "lunch", 9, **details) == expected
        quotes = await room.recall.fill(scope, Query("lunch", **details), 500)
        assert [quote.text for quote in quotes] == expected


@pytest.mark.parametrize("large", [12, 1000])
async def test_channels_out_of_scope_never_sway_a_ranking(room, channel, monkeypatch, large):
    chance = random.Random(large)
    rooms = [channel(f"c{number}", f"T{number % 2}") for number in range(6)]
    words = ["vault", "printer", "Ada", "Zed", "code", "lunch", "hi Kate", "jammed"]

    async def scores(recall, scope, text):
        hits = await recall.search(scope, Query(text), 500)
        return {hit.message.key: pytest.approx(hit.score, abs=1e-3) for hit in hits}

    for _ in range(25):
        speaker = chance.choice(rooms)
        said = speaker.say(
            chance.choice(["Ada", "Bo", f"Zed{rooms.index(speaker)}"]),
            " ".join(chance.sample(words, 3)),
            reply_to=chance.choice([None, "m1"]),
            thread=chance.choice([None, "m2"]),
        )
        if chance.random() < 0.2:
            await speaker.erase(said)
        text = " ".join(chance.sample([*words, "Zed1", "c3"], 2))
        await room.recall.search(await scope_of(*rooms), Query(text), 5)
        scope = await scope_of(*chance.sample(rooms, chance.randint(1, 4)))
        shared = await scores(room.recall, scope, text)
        with monkeypatch.context() as patch:
            patch.setattr(cache, "LARGE_CHANNEL_MESSAGES", large)
            assert shared == await scores(Recall(room.database), scope, text)
