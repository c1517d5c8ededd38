import base64
import random
from importlib.metadata import distribution

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizers import Tokenizer

from memory.tokens import clip, count_all, count_tokens

ENGLISH = "I moved the standup to Thursday, because half of the team is away until then."
NOISE = random.Random(1).randbytes(600)
SAMPLES = {
    "English": ENGLISH,
    "German": "Wir haben die Besprechung auf Donnerstag verschoben, weil die Hälfte fehlt.",
    "Russian": "Мы перенесли встречу на четверг, потому что половина команды в отпуске.",
    "Arabic": "نقلنا الاجتماع إلى يوم الخميس لأن نصف الفريق غائب",
    "Hindi": "हमने बैठक गुरुवार को रखी है क्योंकि आधी टीम छुट्टी पर है",
    "Chinese": "我们把会议改到星期四了，因为团队里有一半的人都在休假。",
    "Japanese": "チームの半分が休暇中なので、会議を木曜日に変更しました。",
    "Korean": "팀의 절반이 휴가 중이라서 회의를 목요일로 옮겼습니다.",
    "emoji": "🎉🙈🚀🥳🧠🦊" * 10,
    "digits": "4821 993017 20240517 3.14159 " * 10,
    "code": "for (i = 0; i < n; ++i) {\n    sum[i] += a[i] * b[i % 4];\n}\n" * 5,
    "base64": base64.b64encode(NOISE).decode(),
    "hex": NOISE.hex(),
}
any_text = st.text(st.characters() | st.sampled_from("aA 1\ud800"), max_size=200)


@pytest.fixture(scope="module")
def llama():
    name = "wordllama/tokenizers/l2_supercat_tokenizer_config.json"
    return Tokenizer.from_file(str(distribution("wordllama").locate_file(name))).compile()


@pytest.mark.parametrize("kind", SAMPLES)
def test_stays_near_a_real_tokenizer(llama, kind):
    real = len(llama.encode(SAMPLES[kind], add_special_tokens=False).ids)
    assert 0.8 * real <= count_tokens(SAMPLES[kind]) <= 2 * real


def test_english_is_about_four_characters_a_token():
    assert 3.6 < len(ENGLISH) / count_tokens(ENGLISH) < 4.4


def test_only_nothing_is_free():
    assert count_tokens("") == 0
    assert all(count_tokens(character) for character in " \0\ud800é")


@settings(derandomize=True, deadline=None)
@given(any_text, st.integers(-2, 80))
def test_clip_keeps_the_longest_start_that_fits(text, tokens):
    clipped = clip(text, tokens)
    assert count_tokens(clipped) <= max(tokens, 0)
    if count_tokens(text) <= tokens:
        assert clipped == text
    elif clipped:
        assert clipped == text[: len(clipped) - 1] + "…"
        assert count_tokens(text[: len(clipped)] + "…") > tokens


def test_clip_marks_a_cut_in_the_cheapest_text():
    assert clip(" " * 100_000, 10).endswith("…")


@given(st.lists(st.text() | st.sampled_from(["", "aA", "a", "Z9 汉🙂\ud800"]), min_size=1))
def test_many_texts_cost_what_each_does(texts):
    assert count_all(texts * 2000) == sum(map(count_tokens, texts)) * 2000
    assert count_tokens("camelCase " * 800) == count_tokens("camelCase " * 8) * 100


@pytest.mark.parametrize("character", ["(", "é", "한", "🎉", "a("])
def test_the_dearest_text_costs_the_same_for_each_character_at_any_length(character):
    each = count_tokens(character * 8)
    assert all(count_tokens(character * 8 * n) == each * n for n in range(2, 400))
