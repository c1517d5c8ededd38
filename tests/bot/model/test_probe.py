import pytest

from bot.model.probe import check_model
from tests.fakes.model import TOOL_REFUSALS, Answer, Failure, call, prompt_of, tool_results


def attentive(body):
    return "Marzipan." if "marzipan" in prompt_of(body) else "No idea."


def weak(body):
    return "Boats."


@pytest.mark.parametrize(
    ("behaviour", "level", "words"),
    [
        ({}, "ok", "reads the start"),
        ({"truncate_at": 4_096}, "failure", "silently cuts"),
        ({"truncate_at": 4_096, "respond": weak}, "failure", "silently cuts"),
        ({"truncate_at": 4_096, "reports_usage": False}, "failure", "probably cut"),
        ({"respond": weak}, "warning", "was given all"),
        ({"respond": weak, "reports_usage": False}, "warning", "could not be checked"),
        ({"overflow_at": 4_096}, "failure", "BACKSCROLL_CONTEXT_TOKENS"),
        ({"respond": lambda body: Failure(401)}, "failure", "API key"),
    ],
)
async def test_tells_truncation_from_a_weak_model(server, models, behaviour, level, words):
    vars(server).update({"respond": attentive, **behaviour})
    finding = (await check_model(await models(context_tokens=8_192).get()))[-1]
    assert finding.level == level
    assert words in finding.text


async def test_stays_cheap_on_a_huge_window(server, models):
    server.respond = attentive
    await check_model(await models(context_tokens=1_000_000).get())
    assert 50_000 < sum(map(len, server.prompts)) < 80_000


def searching(body):
    return call("look_up", topic="word") if "tools" in body and not tool_results(body) else "OK"


@pytest.mark.parametrize(
    ("behaviour", "level", "words"),
    [
        ({"respond": searching}, "ok", "can search"),
        ({"respond": searching, "tool_refusal": TOOL_REFUSALS["vllm"]}, "warning", "no tools"),
        ({}, "warning", "did not call one"),
        ({"respond": lambda body: Answer("OK", thinks=900)}, "ok", "finishes a summary"),
        ({"respond": lambda body: Answer("OK", thinks=9_000)}, "failure", "finish a summary"),
        ({"rejected_parameters": {"temperature"}}, "warning", "BACKSCROLL_TEMPERATURE"),
    ],
)
async def test_says_what_the_model_can_do(server, models, behaviour, level, words):
    vars(server).update(behaviour)
    findings = await check_model(await models(temperature=0.5).get("local"))
    assert [finding.level for finding in findings if words in finding.text] == [level]


async def test_a_small_server_that_takes_the_default_name_passes_at_its_own_size(server, model):
    server.respond, server.overflow_at = attentive, 4_096
    finding = (await check_model(model))[-1]
    assert (finding.level, "3,840 tokens" in finding.text) == ("ok", True)
