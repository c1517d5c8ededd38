from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.model.thinking import ThinkFilter


@pytest.mark.parametrize(
    ("written", "shown", "presume_open"),
    [
        ("<think>x</think>Hi", "Hi", False),
        ("\n<think>a < b `<think>`</think>\n\nHi <think>y</think>there", "Hi there", False),
        ("<think>never closed</thi", "", False),
        ("1 < 2, <b>bold</b>, <<thin", "1 < 2, <b>bold</b>, <<thin", False),
        ("Use `<think>` and `</think>`.", "Use `<think>` and `</think>`.", False),
        ("<|channel>thought\nHmm.<channel|>Hi", "Hi", False),
        ("<thought>Hmm.</thought>Hi", "Hi", False),
        ("\n<thinking>a </think> b</thinking> Hi", "Hi", False),
        ("[THINK]Hmm.[/THINK]Hi [1]", "Hi [1]", False),
        ("◁think▷Hmm.◁/think▷Hi", "Hi", False),
        ("<|channel|>analysis<|message|>Hm<|end|><|channel|>final<|message|>Hi", "Hi", False),
        ("Write <reasoning>why</reasoning>.", "Write <reasoning>why</reasoning>.", False),
        ("reasoning</think>\nHi", "Hi", True),
        ("No reasoning <", "No reasoning <", True),
        ("Hi <think>x</think>there", "Hi there", True),
    ],
)
@settings(derandomize=True, deadline=None, max_examples=30)
@given(cuts=st.sets(st.integers(0, 60)))
def test_shows_the_same_however_it_is_split(written, shown, presume_open, cuts):
    thoughts = ThinkFilter(presume_open)
    chunks = [written[start:end] for start, end in pairwise([0, *sorted(cuts), None])]
    assert "".join(map(thoughts.feed, chunks)) + thoughts.finish() == shown


def test_holds_back_only_what_may_be_a_tag():
    thoughts = ThinkFilter()
    assert [thoughts.feed(chunk) for chunk in ("H", "i <t", "able>")] == ["H", "i ", "<table>"]
