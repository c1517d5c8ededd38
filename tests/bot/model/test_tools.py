import json
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.model.chat import Usage
from bot.model.events import Retraction, Text, ToolRequest
from bot.model.tool_text import ToolSyntaxFilter
from memory.model import ModelError, Turn
from tests.bot.model.asking import TOOLS, TURNS, answered, ask, search
from tests.fakes.model import TOOL_REFUSALS, Answer, Call, Chunks, Failure, call, tool_results

# One stops reasoning to use chat completions, one cannot, and two have no profile.
NAMES = ["gpt-6-luna", "gpt-6-astra", "gpt-6-luna-2026-09-22", "llama3.2:3b"]
WRITTEN_CALLS = [
    '<tool_call>\n{"name": "search", "arguments": {"query": "key"}}\n</tool_call>',
    "<tool_call>search<arg_key>query</arg_key><arg_value>key</arg_value></tool_call>",
    '[TOOL_CALLS]search[ARGS]{"query": "key"}',
    '<|python_tag|>{"name": "search", "parameters": {"query": "key"}}',
    '<function=search>{"query": "key"}</function>',
    '<|tool_call>call:search{query:<|"|>key<|"|>}<tool_call|>',
    '<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>search<｜tool▁sep｜>{"query": "key"}',
    '<function_calls><invoke name="search"></invoke></function_calls>',
    '{"name": "search", "parameters": {"query": "key"}}',
    '```tool_code\nsearch(query="key")\n```',
    '[search(query="key")]',
]


@pytest.mark.parametrize("name", NAMES)
async def test_a_search_takes_rounds_and_ends_in_text(server, models, name):
    model = await models().get(name)
    both = [Call("search", {"query": "key"}), Call("search", {"query": "鍵"})]
    server.queue(Answer(calls=both), call("search", query="pot"), "Under the pot.")
    first = await search(model)
    assert [(c.id, c.name, c.arguments) for c in first.calls] == [
        (c.id, c.name, c.arguments) for c in both
    ]
    second = await search(model, answered(first))
    assert len(tool_results(server.requests[-1])) == 2
    turns = answered(second, answered(first))
    assert await ask(model, turns, tools=TOOLS, must_answer=True) == "Under the pot."
    assert "tools" not in server.requests[-1]
    assert server.prompts[-1].count("under the flowerpot") == 3
    assert model.takes_tools


async def test_a_question_that_needs_no_search_streams_from_one_request(server, model):
    released = server.gate(["Hi", " there"], after=1)
    stream = model.stream(TURNS, 100, Usage(), tools=TOOLS)
    assert await anext(stream) == Text("Hi")
    released.set()
    assert [event async for event in stream] == [Text(" there")]
    assert len(server.requests) == 1


async def test_words_before_a_call_are_taken_back_and_the_call_is_counted(server, model):
    server.reports_usage = False
    server.queue(Answer("I will look.", calls=[Call("search", {"query": "spare key " * 10})]))
    usage = Usage()
    *text, request = [event async for event in model.stream(TURNS, 100, usage, tools=TOOLS)]
    assert text == [Text("I will look."), Retraction()]
    assert isinstance(request, ToolRequest)
    assert usage.received_tokens > 20


@pytest.mark.parametrize("name", NAMES[:2])
@pytest.mark.parametrize(
    ("written", "ending"),
    [('{"query": "ke', "length"), ("", "length"), ('{"query": "k', "stop"), ("[1]", "stop")],
)
async def test_broken_arguments_are_not_repaired(server, models, name, written, ending):
    model = await models().get(name)
    server.queue(Answer(calls=[Call("search", written)], finish_reason=ending))
    turn = await search(model)
    assert turn.calls[0].arguments is None
    assert await ask(model, answered(turn), tools=TOOLS) == "OK"


async def test_calls_without_an_index_or_an_id_are_kept_apart(server, model):
    def chunk(**function):
        return {"choices": [{"delta": {"tool_calls": [{"function": function}]}}]}

    parts = [chunk(name="search", arguments='{"query":'), chunk(arguments='"a"}')]
    parts += [chunk(name="search", arguments='{"query": "\\ud800"}')]
    server.queue(Chunks([*parts, {"choices": [{"delta": {}, "finish_reason": "stop"}]}]))
    turn = await search(model)
    assert [each.arguments for each in turn.calls] == [{"query": "a"}, {"query": "?"}]
    assert await ask(model, answered(turn), tools=TOOLS) == "OK"


async def test_a_call_in_a_stream_that_breaks_is_not_run(server, model):
    server.queue(Answer(calls=[Call("search", {"query": "key"})], finish_reason=None))
    with pytest.raises(ModelError, match="cut off"):
        await search(model)


@pytest.mark.parametrize("refusal", TOOL_REFUSALS)
async def test_a_server_without_tools_answers_and_is_asked_once(server, models, refusal):
    server.tool_refusal = TOOL_REFUSALS[refusal]
    model = await models(temperature=0.5).get("local")
    assert await ask(model, tools=TOOLS) == "OK"
    assert not model.takes_tools
    server.requests.clear()
    assert await ask(model, tools=TOOLS) == "OK"
    [body] = server.requests
    assert ("tools" in body, body["temperature"]) == (False, 0.5)


async def test_a_profile_without_tools_is_believed(server, models):
    model = await models().get("gpt-image-2")
    assert not model.takes_tools
    await ask(model, tools=TOOLS)
    assert "tools" not in server.requests[0]


@pytest.mark.parametrize("name", NAMES[1:3])
async def test_a_proxy_without_the_responses_api_still_answers(server, models, name):
    server.apis = {"chat"}
    model = await models().get(name)
    assert await ask(model, tools=TOOLS) == "OK"
    assert not model.takes_tools
    server.requests.clear()
    await ask(model, tools=TOOLS)
    assert len(server.requests) == 1


async def test_results_go_as_text_to_a_server_that_wants_signatures_back(server, models):
    server.needs_signatures = True
    model = await models().get("gemini-3.5-flash")
    server.queue(call("search", query="key"), call("search", query="pot"))
    second = await search(model, answered(await search(model)))
    assert second.calls[0].arguments == {"query": "pot"}
    assert "under the flowerpot" in server.prompts[-1]


async def test_one_bad_call_does_not_turn_tools_off(server, model):
    server.queue(Failure(400, "Failed to call a function.", {"code": "tool_use_failed"}))
    assert await ask(model, tools=TOOLS) == "OK"
    assert model.takes_tools


async def test_a_call_in_the_last_round_is_not_passed_on(server, model):
    server.queue(call("search", query="key"), call("search", query="more"), "Under the pot.")
    turns = answered(await search(model))
    assert await ask(model, turns, tools=TOOLS, must_answer=True) == "Under the pot."
    server.respond = lambda body: WRITTEN_CALLS[0]
    with pytest.raises(ModelError, match="empty"):
        await ask(model, turns, tools=TOOLS, must_answer=True)


async def test_a_server_that_leaves_calls_as_text_is_one_without_tools(server, model):
    server.respond = lambda body: list(WRITTEN_CALLS[0]) if "tools" in body else "Hi"
    usage = Usage()
    assert [e async for e in model.stream(TURNS, 100, usage, tools=TOOLS)] == [Text("Hi")]
    assert not model.takes_tools
    assert usage.tokens > 20


async def test_an_answer_with_json_in_it_keeps_streaming(server, model):
    released = server.gate(['{"port": 80} ' + "and more " * 20, "end"], after=1)
    stream = model.stream(TURNS, 200, Usage(), tools=TOOLS)
    assert (await anext(stream)).text.startswith('{"port": 80} and more')
    released.set()
    assert [event async for event in stream] == [Text("end")]


async def test_a_call_left_unanswered_is_a_violation(server, model):
    server.queue(call("search", query="key"))
    await ask(model, [*TURNS, await search(model), Turn("user", "Well?")], tools=TOOLS)
    assert "followed by a tool message" in server.violations.pop()


@pytest.mark.parametrize(
    ("written", "is_call"),
    [
        *((f"Let me see. {written}", True) for written in WRITTEN_CALLS),
        (f"Send {json.dumps({'name': 'Bo', 'likes': 'to search'})} to it.", False),
        ("Try re.search(pattern, text), or search (slowly) by hand <", False),
        ('Run es.search(index="logs"), or send {"name": "search", "type": "text"}.', False),
        ('```json\n{\n  "search": true\n}\n```', False),
    ],
)
@settings(derandomize=True, deadline=None, max_examples=15)
@given(cuts=st.sets(st.integers(0, 60)))
def test_only_a_call_is_hidden_however_it_is_split(written, is_call, cuts):
    syntax = ToolSyntaxFilter({"search"})
    chunks = [written[start:end] for start, end in pairwise([0, *sorted(cuts), None])]
    shown = "".join(map(syntax.feed, chunks))
    assert syntax.holds_a_call == is_call
    assert shown == "Let me see. " if is_call else shown + syntax.finish() == written
