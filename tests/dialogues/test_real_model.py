"""Opt-in: the installed bot against a real model server. See docs/contributing.md."""

import json
import os

import pytest

from memory.types import TYPES
from tests.harness import Installed

URL = os.environ.get("BACKSCROLL_TEST_MODEL_URL")
NAME = os.environ.get("BACKSCROLL_TEST_MODEL", "HuggingFaceTB/SmolLM2-135M-Instruct")

pytestmark = pytest.mark.skipif(not URL, reason="BACKSCROLL_TEST_MODEL_URL is unset")


@pytest.fixture
def backscroll(tmp_path):
    return Installed(
        tmp_path, OPENAI_BASE_URL=URL, model=NAME, upkeep_model=NAME, temperature=0, reply_tokens=60
    )


async def test_it_recalls_a_word_after_a_restart(backscroll):
    await backscroll("chat", "--user", "Ada", stdin="Remember, the secret word is marzipan.\n")
    answer = await backscroll("chat", "--user", "Ada", stdin="What is the secret word?\n")
    assert "marzipan" in answer.out.lower()


@pytest.mark.parametrize("kind", [kind.name for kind in TYPES])
async def test_every_type_answers_and_stores_its_answers(backscroll, kind):
    lines = ["Ada leads Atlas.", "Atlas runs on Postgres.", "Which database does Atlas use?"]
    chat = await backscroll("chat", stdin="\n".join(lines), memory_type=kind)
    assert (chat.code, chat.err) == (0, "")
    exported = await backscroll("export", "--channel", "terminal:default")
    assert [json.loads(line)["kind"] for line in exported.out.splitlines()] == ["person", "bot"] * 3
