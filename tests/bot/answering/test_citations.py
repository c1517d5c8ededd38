from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.answering.citations import Citations
from memory.scope import Scope
from tests.memory.prompts.test_prompt import message

LINK = "https://discord.com/channels/1/2/7"


def stream(chunks, conversation="discord:1:2"):
    citations = Citations(
        Scope(SimpleNamespace(key=1, id=conversation, name="", site="")), {1: message(7, "x")}
    )
    return "".join(map(citations.feed, chunks)) + citations.flush(), citations.plain_text


@pytest.mark.parametrize(
    ("text", "shown", "stored"),
    [
        ("Friday [m1].", f"Friday [[1]]({LINK}).", "Friday."),
        ("Friday [m9].", "Friday.", "Friday."),
        ("Friday [M9, m1]【m5】", f"Friday [[1]]({LINK})", "Friday"),
        ("Cut at [m1", "Cut at", "Cut at"),
        ("`row[m1]` and [more] [1]", "`row[m1]` and [more] [1]", "`row[m1]` and [more] [1]"),
        ("```\na[m1]\n```\nso [m9]", "```\na[m1]\n```\nso", "```\na[m1]\n```\nso"),
    ],
)
def test_markers_become_links_or_go(text, shown, stored):
    assert stream([text]) == (shown, stored)


def test_the_terminal_cites_by_speaker_and_day():
    assert stream(["Yes [m1]"], "terminal:default")[0] == "Yes (Bo, 1970-01-03)"


pieces = st.sampled_from(["[m1]", "[m2, m1]", " ", "word", "[", "m", "]", "`", "```", "\n", "1"])


@given(st.lists(pieces, max_size=12).map("".join), st.integers(1, 5))
def test_how_the_stream_is_cut_changes_nothing(text, size):
    chunks = [text[start : start + size] for start in range(0, len(text), size)]
    assert stream(chunks) == stream([text])
