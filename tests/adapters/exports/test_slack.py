import json
import unicodedata

import pytest

from adapters.exports import parsing
from adapters.exports.records import MALFORMED, NOTICE, Skipped
from tests.adapters.exports.samples import (
    encoded,
    folder,
    inside,
    posts,
    read,
    refusal,
    slack_files,
    slack_message,
    write,
    zipped,
)

FILES = slack_files()
DAY = "secret/2023-11-14.json"


def test_each_conversation_keeps_its_own_messages_under_the_live_ids(tmp_path):
    export = folder(tmp_path, FILES)
    assert [
        (post.place.conversation, post.id, post.place.thread, post.author.name, post.text)
        for post in posts(export)
    ] == [
        ("slack:T1:D1", "1700000004.000100", None, "Ada", "direct"),
        ("slack:T1:C1", "1700000001.000100", None, "Ada", "@Bo see #G1"),
        ("slack:T1:C1", "1700000002.000100", "1700000001.000100", "Bo", "seen"),
        ("slack:T1:G2", "1700000005.000100", None, "Ada", "group"),
        ("slack:T1:G1", "1700000003.000100", None, "Ada", "private"),
    ]
    assert [item for item in read(export) if isinstance(item, Skipped)] == [NOTICE]


def test_a_conversations_list_tells_its_visibility(tmp_path):
    channels = [{"id": "C1", "name": "café", "topic": {"value": ""}, "purpose": {"value": "Food"}}]
    places = {post.place for post in posts(folder(tmp_path, FILES | {"channels.json": channels}))}
    assert {(place.conversation[-2:], place.visibility, place.topic) for place in places} == {
        ("C1", "public", "Food"),
        ("G1", "private", ""),
        ("G2", "direct", ""),
        ("D1", "direct", ""),
    }


def without_utf8_flag():
    disguised = zipped({name.replace("é", "~~"): content for name, content in FILES.items()})
    return disguised.replace(b"caf~~", "café".encode())


PACKINGS = {
    "zip": zipped(FILES),
    "in a folder": zipped(inside("a/My export", FILES)),
    "zip in a zip": zipped({"a/export.zip": zipped(FILES)}),
    "unflagged names": without_utf8_flag(),
    "macOS": zipped(
        {unicodedata.normalize("NFD", name): content for name, content in FILES.items()}
        | inside("__MACOSX", dict.fromkeys(FILES, b"\0\5"))
        | {"secret/._2023-11-14.json": b"\0\5"}
    ),
    "Windows": zipped(
        {
            name.replace("/", "\\"): b"\xef\xbb\xbf" + encoded(content).replace(b"\n", b"\r\n")
            for name, content in FILES.items()
        }
    ),
    "slackdump": zipped(
        FILES
        | {"__uploads/F1/channels.json": b"x", "secret/attachments/F2-a.json": b"{"}
        | {"secret/2023-11-15.json": None}
    ),
}


@pytest.mark.parametrize("packing", PACKINGS)
def test_packing_changes_nothing(tmp_path, packing):
    archive = write(tmp_path / "export.zip", PACKINGS[packing])
    assert read(archive) == read(folder(tmp_path / "plain", FILES))


def test_an_export_is_found_from_inside_its_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(folder(tmp_path, FILES))
    assert read(tmp_path.relative_to(tmp_path)) == read(tmp_path)


def test_a_day_too_big_to_load_is_streamed(tmp_path, monkeypatch):
    monkeypatch.setattr(parsing, "MAX_VALUE_BYTES", 200_000)
    day = [slack_message(second, "x" * 1000) for second in range(500)]
    assert len(posts(folder(tmp_path, FILES | {DAY: day}))) == 504


def test_grid_workspaces_keep_their_own_ids_and_the_rest_needs_to_be_told(tmp_path):
    def workspace(team):
        return {
            "channels.json": [{"id": f"C{team}", "name": "general"}],
            "general/2023-11-14.json": [slack_message(1, "hi", team=team)],
        }

    files = {
        "org_users.json": [{"id": "U1", "team_id": "E1", "name": "ada"}],
        "dms.json": [{"id": "D1"}],
        "D1/2023-11-14.json": [slack_message(1, "a", team="T1"), slack_message(2, "b", team="T2")],
    }
    files |= inside("teams/one", workspace("T1")) | inside("teams/two", workspace("T2"))
    export = folder(tmp_path, files)
    found = [(post.place.conversation, post.author.name) for post in posts(export)]
    assert found == [("slack:T1:CT1", "ada"), ("slack:T2:CT2", "ada")]
    assert "--slack-team" in read(export)[0].reason
    told = {post.place.conversation for post in posts(export, slack_team="T9")}
    assert told == {"slack:T9:D1", "slack:T1:CT1", "slack:T2:CT2"}


def test_guests_do_not_decide_the_team(tmp_path):
    users = [{"id": f"U{n}", "team_id": "T9"} for n in (2, 3, 4)]
    users.append({"id": "U1", "team_id": "T1", "is_primary_owner": True})
    found = posts(folder(tmp_path, FILES | {"users.json": users}))
    assert {post.place.conversation[:8] for post in found} == {"slack:T1"}


def test_an_unknown_team_is_not_guessed(tmp_path):
    assert "--slack-team" in refusal(folder(tmp_path, FILES | {"users.json": []}))


def test_a_folder_that_could_be_either_of_two_channels_is_left_out(tmp_path):
    channels = [*FILES["channels.json"], {"id": "C2", "name": "secret"}]
    export = folder(tmp_path, FILES | {"channels.json": channels})
    assert "private" not in [post.text for post in posts(export)]
    assert read(export)[0].file.endswith("secret")


def test_odd_messages_do_not_stop_the_rest(tmp_path):
    day = [7, {"text": "no time"}, slack_message(1, "x", ts=1.5), slack_message(2, "half \ud83d")]
    items = read(folder(tmp_path, FILES | {DAY: json.dumps(day).encode()}))
    assert items.count(MALFORMED) == 3
    assert items[-1].post.text == "half \ud83d"


@pytest.mark.parametrize("name", [DAY, "users.json", "channels.json"])
def test_a_cut_file_is_refused_by_name(tmp_path, name):
    archive = write(tmp_path / "export.zip", zipped(FILES | {name: encoded(FILES[name])[:-9]}))
    assert f"export.zip/{name} is cut off" in refusal(archive)
