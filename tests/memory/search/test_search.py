import random
from contextlib import suppress
from zoneinfo import ZoneInfo

import pytest

from memory.search.errors import SearchError
from storage import clock


async def found(server, scope, text, limit=10, **details):
    results = await server.reader.find(scope, text, limit, **details)
    return [hit.message.text for hit in results.hits]


def texts(page):
    return [message.text for message in page.messages]


@pytest.fixture
async def scope(server):
    server.say("Ada King", "the plan", attached="[file: plan.pdf]\nLaunch in May")
    server.say("Bo", "see https://a.example", attached="[link preview: a.example]\nA page")
    server.say("Bo", "deploy is at https://b.example", "ops", after=clock.DAY)
    server.say("Ada King", "deploy done", "ops")
    server.say("Spy", "deploy https://secret.example", "board")
    board = await server.channel("board")
    server.say("Bot", "the board says https://secret.example", kind="bot", drew_on=str(board.key))
    return await server.scope("ops")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("has:link", ["deploy is at https://b.example", "see https://a.example"]),
        ("has:file", ["the plan"]),
        ("from:ada", ["deploy done", "the plan"]),
        ("From:@Ada King in:#ops", ["deploy done"]),
        ('from:"Ada King" before:2024-03-05', ["the plan"]),
        ("from:me after:4 March 2024", ["deploy is at https://b.example"]),
        ("from:<@bo> in:<#general|x> on:2024-03-04", ["see https://a.example"]),
        ("from:bo from:king in:ops", ["deploy done", "deploy is at https://b.example"]),
        ("after:2024-03-05 before:2024-03-04", []),
    ],
)
async def test_filters_alone_list_the_newest_first(server, scope, text, expected):
    assert await found(server, scope, text, asker_id="bo") == expected


async def test_filters_count_by_author_and_only_in_the_scope(server, scope):
    results = await server.reader.find(scope, "after:2020", 3)
    assert results.by_author == {"Ada King": 2, "Bo": 2}
    assert results.more
    wider = await server.reader.find(await server.scope("ops", "board"), "has:link", 9)
    assert wider.by_author == {"Bo": 2, "Spy": 1, "Bot": 1}
    assert not wider.more


async def test_a_day_is_the_askers(server, scope):
    honolulu = ZoneInfo("Pacific/Honolulu")
    assert await found(server, scope, "has:file on:2024-03-03", zone=honolulu) == ["the plan"]


@pytest.mark.parametrize(("hidden", "missing"), [("in:#board", "in:#x"), ("from:Spy", "from:%")])
async def test_what_is_outside_the_scope_looks_like_what_does_not_exist(
    server, scope, hidden, missing
):
    errors = []
    for text in (hidden, missing):
        with pytest.raises(SearchError) as raised:
            await found(server, scope, text)
        errors.append(str(raised.value))
    assert errors[0] == errors[1]


@pytest.mark.parametrize(
    ("text", "fix"),
    [
        ("has:pin", "`link` or `file`"),
        ("on:soon", "2026-03-31"),
        ("from:", "`from:`"),
        ("from:x\0\ud800", "`from:`"),
        ("has:link " * 21, "fewer"),
    ],
)
async def test_a_bad_filter_names_the_fix(server, scope, text, fix):
    with pytest.raises(SearchError, match=fix):
        await found(server, scope, text)


async def test_prose_with_a_colon_is_no_filter(server, scope):
    results = await server.reader.find(scope, "the plan fails on: staging", 5)
    assert results.by_author is None
    assert "staging" in results.words


async def test_no_method_gives_what_the_scope_refuses(server, scope):
    reader = server.reader
    (reply,) = await reader.latest(await server.scope("board"), 1)
    latest = await reader.latest(scope, 2)
    assert [it.text for it in latest] == ["see https://a.example", "the plan"]
    assert await reader.by_link(scope, (None, reply.id)) is None
    assert await reader.by_ids(scope, [reply.id]) == []
    assert reply not in await reader.neighbours(scope, [*latest, reply], 5, 5)
    assert [len(page) async for page in reader.pages(scope)] == [2]
    closed = await server.scope("ops", reads_history=False)
    assert await reader.since(closed, 0, 9) == []
    assert await reader.last_spoke(closed, "bo") is None
    assert await found(server, closed, "has:link") == ["deploy is at https://b.example"]


async def test_a_period_is_read_in_order_and_says_where_to_go_on(server, scope):
    first = await server.reader.period(scope, 3)
    assert texts(first) == ["the plan", "see https://a.example", "deploy is at https://b.example"]
    rest = await server.reader.period(scope, 3, start=first.next_time)
    assert (texts(rest), rest.more) == (["deploy done"], False)
    ops = server.reader.channel(scope, "#OPS")
    assert texts(await server.reader.period(scope, 1, channel=ops, newest=True)) == ["deploy done"]


async def test_a_thread_and_surroundings_leave_out_the_talk_beside_them(server):
    server.say("Cy", "earlier")
    root = server.say("Ada", "root")
    for number in range(3):
        last = server.say("Bo", f"reply {number}", thread=root)
        server.say("Cy", "aside")
    scope, reader = await server.scope(), server.reader
    message = await reader.by_link(scope, ("general", last))
    page = await reader.around(scope, message, 5, 1)
    assert texts(page) == ["root", "reply 0", "reply 1", "reply 2"]
    assert texts(await reader.around(scope, message, 1, 1)) == ["reply 1", "reply 2"]
    assert await reader.by_link(scope, ("ops", last)) is None


async def test_words_are_ranked_only_among_what_the_filters_leave(server, scope):
    assert await found(server, scope, "deploy from:ada in:ops") == ["deploy done"]
    assert (await found(server, scope, "has:link deploy"))[0] == "deploy is at https://b.example"
    assert "deploy done" not in await found(server, scope, "has:link deploy")
    assert "deploy done" not in await found(server, scope, "deploy before:2024-03-05")
    assert await found(server, scope, "deploy after:2024-03-04 from:ada") == ["deploy done"]


async def test_any_search_gives_results_in_the_scope_or_a_search_error(server, scope):
    pieces = 'from: in: on: after: before: has: link Spy bo #board ops " % _ ! 0001-01-01 9999 3d'
    chance = random.Random(0)
    for _ in range(150):
        text = "".join(chance.choices([*pieces.split(), " ", " ", "deploy "], k=5))
        with suppress(SearchError):
            assert not any("secret" in it for it in await found(server, scope, text))
