import pytest

from tests.fakes.model import CUT, EMPTY, ERROR_IN_200, OVERFLOWS, Answer, Failure, hang
from tests.harness import reply_prompts, without_hint


@pytest.mark.parametrize(
    ("fault", "told"),
    [
        (Failure(401), "API key"),
        (Failure(429), "limiting requests"),
        (Failure(503), "HTTP 503"),
        (EMPTY, "empty answer"),
        (ERROR_IN_200, "model server"),
        (hang(), "too long"),
    ],
    ids=["401", "429", "503", "empty", "error in a 200", "hang"],
)
async def test_a_failure_is_one_line_with_the_closest_memories(slack, fault, told):
    await slack.ask("the spare key is under the flowerpot")
    await slack.start(model_timeout=0.5)
    slack.model.respond = lambda body: fault
    answer = (await slack.ask("where is the spare key?")).answer
    assert told in answer.splitlines()[0]
    assert "under the flowerpot" in answer
    assert "Server detail" not in answer
    assert (await slack.stored())[-1] == "where is the spare key?"


async def test_with_no_model_it_quotes_memory(bot):
    await bot.start(OPENAI_BASE_URL="", OPENAI_API_KEY="")
    source = await bot.ask("the spare key is under the flowerpot")
    answer = (await bot.ask("where is the spare key?")).answer
    assert "OPENAI_API_KEY" in answer
    assert bot.chat.link(source) in answer
    assert bot.model.requests == []


async def test_a_cut_stream_says_so_and_keeps_what_came(bot):
    answer = (await bot.ask("hello", reply=CUT)).answer
    assert answer.startswith("Half an ans")
    assert "cut off" in answer
    assert await bot.stored() == ["hello", "Half an ans"]


@pytest.mark.parametrize("server", OVERFLOWS)
async def test_an_overflow_is_retried_smaller(slack, server):
    await slack.command("/memory-type buffer")
    for _ in range(4):
        await slack.ask("many words " * 200)
    slack.model.replies.append(OVERFLOWS[server])
    assert without_hint((await slack.ask("and now?")).answer) == "OK"
    refused, accepted = reply_prompts(slack.model)[-2:]
    assert len(accepted) < 0.7 * len(refused)


async def test_a_question_larger_than_the_window_is_cut_but_kept(slack):
    question = "many words " * 3000 + "the end"
    assert "Only the start" in (await slack.ask(question)).answer
    assert len(slack.prompt) < 4 * 4096
    assert (await slack.stored())[0] == question


async def test_reasoning_with_no_opening_tag_is_taken_back_and_then_held_back(bot):
    chunks = ["Let me ", "ponder", "</think>", "\n\nHi"]
    assert without_hint((await bot.ask("one", reply=Answer(chunks, delay=0.02))).answer) == "Hi"
    assert await bot.stored() == ["one", "Hi"]
    assert "Let me" not in (await bot.ask("two", reply=Answer(chunks, delay=0.02))).answer


async def test_an_overflow_in_any_wording_is_retried_smaller(slack):
    await slack.command("/memory-type buffer")
    for _ in range(4):
        await slack.ask("many words " * 200)
    slack.model.overflow_at, slack.model.overflow = 1_500, Failure(400, "Demasiado largo.")
    assert without_hint((await slack.ask("and now?")).answer) == "OK"


async def test_a_refusal_that_size_does_not_explain_is_not_called_an_overflow(slack):
    slack.model.respond = lambda body: Failure(400)
    answer = (await slack.ask("hello")).answer
    assert "rejected the request" in answer
    assert "too long" not in answer
