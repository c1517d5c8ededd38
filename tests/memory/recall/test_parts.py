from datetime import UTC, datetime
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from memory.periods import find_period
from memory.recall.arrays import best
from memory.recall.passages import LONGEST_PASSAGE, spans
from memory.recall.words import content_words
from storage import clock

A_WEDNESDAY = clock.from_datetime(datetime(2024, 1, 10, 15, tzinfo=UTC))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("I bought Ada’s CAFÉS, didn't I?", {"buy", "ada", "cafe"}),
        ("code 4821", {"code", "4821"}),
        ("PROJ-12", {"proj", "12", "proj-12"}),
        ("猫叫小白ok", {"猫叫", "叫小", "小白", "ok"}),
        ("what is it?", set()),
    ],
)
def test_content_words(text, words):
    assert content_words(text) == words


@given(st.text(st.characters()))
def test_any_text_has_only_real_words(text):
    assert all(word and " " not in word for word in content_words(text))


@given(st.lists(st.tuples(st.sampled_from(["a", " ", "\n", ". ", "猫"]), st.integers(1, 900))))
def test_passages_cover_a_message_exactly(runs):
    content = "".join(piece * count for piece, count in runs)
    found = list(spans(content))
    assert "".join(content[start:end] for start, end in found) == content
    assert all(end - start <= LONGEST_PASSAGE for start, end in found)
    assert all(left[1] == right[0] for left, right in pairwise(found))


@given(st.lists(st.integers(0, 9), max_size=300), st.integers(1, 20))
def test_best_agrees_with_sorting(scores, count):
    expected = np.argsort(scores, kind="stable")[-count:]
    assert sorted(best(np.array(scores), count)) == sorted(expected)


@pytest.mark.parametrize(
    ("text", "first", "after"),
    [
        ("yesterday", "2024-01-09", "2024-01-10"),
        ("last week", "2024-01-01", "2024-01-08"),
        ("last month", "2023-12-01", "2024-01-01"),
        ("this year", "2024-01-01", "2025-01-01"),
        ("three days ago", "2024-01-07", "2024-01-08"),
        ("on friday", "2024-01-05", "2024-01-06"),
        ("in may", "2023-05-01", "2023-06-01"),
        ("the 3rd of june, 2021", "2021-06-03", "2021-06-04"),
        ("sept 4", "2023-09-04", "2023-09-05"),
        ("june 2021", "2021-06-01", "2021-07-01"),
        ("2022-02-28", "2022-02-28", "2022-03-01"),
        ("22.01.2023", "2023-01-22", "2023-01-23"),
        ("1/22/2023", "2023-01-22", "2023-01-23"),
        ("between may 3 and may 9, 2021", "2021-05-03", "2021-05-10"),
        ("in summer 2019", "2019-01-01", "2020-01-01"),
        ("in 2019", "2019-01-01", "2020-01-01"),
    ],
)
def test_periods(text, first, after):
    period, _ = find_period(f"what broke {text}?", A_WEDNESDAY, A_WEDNESDAY, UTC)
    assert [clock.day_of(time) for time in period] == [first, after]


@pytest.mark.parametrize("text", ["may i ask", "port 2019", "31 february", "the last one"])
def test_what_is_no_period(text):
    assert find_period(text, A_WEDNESDAY, A_WEDNESDAY, UTC) == (None, text)
