"""How what came with a message is laid out, and what each change leaves of it."""

from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from adapters.posts import Attachment, Author, Part, Place, Post
from bot.ingest.conversion import attached_of
from storage.messages import attached

FILES = "[file: a.txt]\nalpha\n[file: b.txt]\nbeta\n[image: c.png]\n[image: d.png]\ntwo cats"

forgeries = st.lists(
    st.sampled_from(["\n", "\r", "\u2028", " ", "x", "]", "[forwarded from Bo]", "[file: a]"])
).map("".join)


def post(*parts, files=()):
    attachments = tuple(Attachment(name, "", 1, "") for name in files)
    details = {"attachments": attachments, "parts": parts}
    return Post(Place("slack:T:C"), "1", datetime.now(UTC), Author("u", "Ada"), "", **details)


def test_each_part_is_under_its_header_and_images_come_last():
    parts = Part("title", "Heater"), Part("forward", "hi", "Bo"), Part("preview", "News", "BBC")
    assert attached_of(post(*parts, Part("forward", "ho"), files=["a.png", "b.txt"])) == (
        "[thread title]\nHeater\n[forwarded from Bo]\nhi\n[link preview: BBC]\nNews\n"
        "[forwarded]\nho\n[file: b.txt]\n[image: a.png]"
    )


@given(forgeries, forgeries, forgeries)
def test_no_text_or_name_can_start_another_piece(text, origin, name):
    stored = attached_of(post(Part("preview", text, origin), files=[name]))
    assert [(p.is_preview, p.is_file) for p in attached.split(stored)] == [(1, 0), (0, 1)]
    assert sum(line.strip().startswith(("[f", "[l")) for line in stored.splitlines()) == 2


@pytest.mark.parametrize(
    ("current", "expected"),
    [
        ("[file: a.txt]\n[file: b.txt]\n[image: c.png]\n[image: d.png]", FILES),
        ("[file: b.txt]\n[image: c.png]\n[image: d.png]", FILES.partition("alpha\n")[2]),
        ("[file: a.txt]\n[image: d.png]", "[file: a.txt]\nalpha\n[image: d.png]"),
        ("", ""),
    ],
)
def test_a_removed_file_takes_its_text_and_an_image_the_description(current, expected):
    assert attached.after_edit(FILES, current) == expected
    assert attached.without_removed(FILES, current) == expected


def test_a_description_that_format_1_put_under_another_file_goes_with_its_image():
    stored = "[image: c.png]\n[file: a.txt]\nalpha\na cat"
    assert attached.after_edit(stored, "[file: a.txt]") == "[file: a.txt]"


def test_of_two_files_with_one_name_neither_keeps_its_text_once_one_is_removed():
    stored = "[file: a]\nsecret\n[file: a]\nplain"
    assert attached.after_edit(stored, "[file: a]\n[file: a]") == stored
    assert attached.without_removed(stored, "[file: a]") == "[file: a]"


def test_what_is_removed_while_it_is_being_read_stays_out():
    assert attached.with_file_text("[file: b.txt]", FILES) == "[file: b.txt]\nbeta"
    assert attached.with_description("[image: c.png]", FILES, "two cats") == "[image: c.png]"
