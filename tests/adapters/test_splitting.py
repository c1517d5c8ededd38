import re

from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from adapters.splitting import split_markdown

PIECES = [
    "word ",
    "End. ",
    "\n",
    "\n\n",
    "a```",
    "\n```py\n",
    "\n```\n",
    "\n~~~\n",
    "x" * 70,
    "😀",
    " ",
]
markdown = st.lists(st.sampled_from(PIECES), min_size=10, max_size=80).map("".join)
quick = settings(derandomize=True, deadline=None, max_examples=120, database=None)


def utf16(text):
    return len(text.encode("utf-16-le")) // 2


def substance(text):
    return re.sub(r"[\s`~]", "", text).replace("py", "")


def test_text_that_fits_is_one_part_and_blank_text_is_none():
    assert split_markdown("x" * 2000, 2000) == ["x" * 2000]
    assert split_markdown(" \n" * 3000, 2000) == []


def test_paragraphs_beat_sentences_which_beat_words():
    assert split_markdown("One two three.\n\nFour. Five six", 24) == [
        "One two three.",
        "Four. Five six",
    ]
    assert split_markdown("One two three. Four five six", 24) == ["One two three.", "Four five six"]
    assert split_markdown("one two three four", 15) == ["one two three", "four"]


def test_a_long_code_block_keeps_every_line_and_its_language():
    code = "".join(f"    value_{n} = compute({n})\n" + "\n" * (n % 40 == 0) for n in range(300))
    parts = split_markdown(f"```python\n{code}```", 2000)
    blocks = [block for part in parts for block in MarkdownIt().parse(part)]
    assert len(blocks) == len(parts) > 3
    assert {(block.type, block.info) for block in blocks} == {("fence", "python")}
    assert all(part.endswith("\n```") for part in parts)
    assert "".join(block.content for block in blocks) == code


def test_a_shorter_fence_inside_a_block_does_not_close_it():
    parts = split_markdown("````md\n```\n" + "line\n" * 40 + "````", 100)
    assert all(part.startswith("````md\n") and part.endswith("\n````") for part in parts)


def test_absurd_fences_are_cut_like_any_text():
    text = "`" * 50_000 + "\n" + "x" * 50_000
    parts = split_markdown(text, 2000)
    assert "".join(parts).replace("\n", "") == text.replace("\n", "")


@quick
@given(markdown, st.integers(40, 200), st.sampled_from([len, utf16]))
def test_parts_fit_and_lose_nothing(text, limit, length):
    parts = split_markdown(text, limit, length)
    assert all(part.strip() and length(part) <= limit for part in parts)
    assert substance("".join(parts)) == substance(text)


@quick
@given(markdown, st.integers(40, 200), st.integers(0, 1000), st.sampled_from([len, utf16]))
def test_earlier_parts_stand_as_the_text_grows(text, limit, size, length):
    settled = split_markdown(text[:size], limit, length)[:-1]
    assert split_markdown(text, limit, length)[: len(settled)] == settled
