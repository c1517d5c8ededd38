import json
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from adapters.exports.backscroll import to_line
from adapters.exports.records import ExportedMessage
from adapters.posts import Author, Place, Post
from tests.adapters.exports.samples import read, refusal, write

TIME = datetime(2024, 3, 1, tzinfo=UTC)
RECORD = ExportedMessage(Post(Place("terminal:x"), "t1", TIME, Author("u", "Ada"), "café"))
LINE = to_line(RECORD)

texts = st.text(st.characters(codec="utf-8") | st.sampled_from("\n\r\0\x85\u2028\ud83d"))
ids = st.none() | st.text(min_size=1)
times = st.datetimes(timezones=st.just(UTC))
conversations = st.sampled_from(["terminal:a b", "slack:T1:C1", "discord:@me:3"])


@st.composite
def records(draw):
    kind = draw(st.sampled_from(["person", "app", "bot"]))
    post = st.builds(
        Post,
        place=st.builds(
            Place,
            conversations,
            texts,
            ids,
            ids,
            site=texts,
            topic=ids,
            visibility=st.sampled_from([None, "public", "private"]),
        ),
        time=times,
        author=st.builds(Author, texts, texts, st.just(kind)),
        text=texts,
        reply_to=ids,
        addressed=st.booleans(),
        edited=st.none() | times,
    )
    is_note = kind == "person" and draw(st.booleans())
    return ExportedMessage(draw(post), draw(texts), is_note, tuple(draw(st.lists(conversations))))


@settings(derandomize=True, deadline=None, max_examples=50, database=None)
@given(st.lists(records(), min_size=1, max_size=3))
def test_a_round_trip_loses_nothing(tmp_path_factory, written):
    content = "".join(f"{to_line(record)}\n" for record in written)
    assert len(content.splitlines()) == len(written)
    assert read(write(tmp_path_factory.getbasetemp() / "trip", content.encode())) == written


def test_a_line_holds_only_what_is_set():
    assert json.loads(LINE) == {
        "id": "t1",
        "author": "Ada",
        "time": "2024-03-01T00:00:00.000000+00:00",
        "text": "café",
        "conversation": "terminal:x",
        "author_id": "u",
        "kind": "person",
    }


def test_a_file_saved_on_windows_is_read(tmp_path):
    content = f"\ufeff{LINE}\r\n\r\n{LINE}".encode()
    assert read(write(tmp_path / "a.txt", content)) == [RECORD, RECORD]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (LINE[:-5], "is cut off"),
        ("[]", "is cut off or damaged"),
        (LINE.replace('"t1"', "1"), "has no valid `id`"),
        (LINE.replace("2024-03-01", "03/01/2024"), "has no valid `time`"),
        (LINE.replace("terminal:x", "general"), "has no valid `conversation`"),
        (LINE.replace("person", "admin"), "has no valid `kind`"),
        (LINE.replace("{", '{"visibility": "open", '), "has no valid `visibility`"),
        (LINE.replace("{", '{"drew_on": [3], '), "has no valid `drew_on`"),
    ],
)
def test_a_bad_line_is_refused_by_number(tmp_path, line, cause):
    export = write(tmp_path / "a.jsonl", f"{LINE}\n{line}".encode())
    assert f"a.jsonl, line 2, {cause}" in refusal(export)
