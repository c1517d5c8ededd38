import pytest

from bot.model.probe import check_model
from tests.fakes.model import Failure, prompt_of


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
