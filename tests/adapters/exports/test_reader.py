import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from adapters.exports import files, parsing
from adapters.exports.reader import check_export, read_export
from adapters.exports.records import ExportError
from tests.adapters.exports.samples import (
    discord_file,
    discord_message,
    encoded,
    folder,
    posts,
    read,
    refusal,
    slack_files,
    slack_message,
    write,
    zipped,
)

SLACK_ZIP = zipped(slack_files())
DISCORD_JSON = encoded(discord_file([discord_message(1, "hello")]))


@pytest.mark.parametrize(
    ("name", "content", "advice"),
    [
        ("a.html", b"<!DOCTYPE html>", "-f Json"),
        ("a.csv", b"AuthorID,Author,Date,Content", "-f Json"),
        ("a.txt", b"=====\nGuild: Makers", "-f Json"),
        ("a.zip", zipped({"a.html": b"<html>"}), "-f Json"),
        ("a.zip", zipped({"Messages/index.json": {}, "Servers/1/channels.json": []}), "package"),
        ("messages.json", [{"ID": 1, "Contents": "hi"}], "data package"),
        ("2023-11-14.json", [slack_message(1, "hi")], "whole ZIP"),
        ("a.json", {"name": "left-pad", "author": "someone"}, "not an export"),
        ("a.json", DISCORD_JSON.decode().encode("utf-16"), "Save it as UTF-8"),
        ("a.png", b"\x89PNG\r\n", "not an export"),
        ("a.zip", SLACK_ZIP[:-30], "cut off"),
        ("a.zip", b"", "cut off"),
        ("a.zip", zipped({}), "no exported messages"),
        ("a.zip", zipped({"b.zip": zipped({"c.zip": SLACK_ZIP})}), "zipped too many times"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_the_file_and_the_way_forward(tmp_path, name, content, advice):
    message = refusal(write(tmp_path / name, content))
    assert name in message
    assert advice in message


def test_a_missing_path_is_refused(tmp_path):
    assert "gone.zip cannot be read: No such file" in refusal(tmp_path / "gone.zip")


def test_an_archive_over_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_UNPACKED_BYTES", 100)
    assert "unpacks to more than" in refusal(write(tmp_path / "a.zip", SLACK_ZIP))


def test_a_message_over_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(parsing, "MAX_VALUE_BYTES", 200_000)
    messages = [discord_message(1, "x" * 400_000)]
    assert "no message" in refusal(write(tmp_path / "a.json", discord_file(messages)))


def test_exports_that_share_a_folder_are_all_read(tmp_path):
    export = folder(tmp_path, slack_files() | {"discord.json": DISCORD_JSON})
    assert {post.place.conversation.split(":")[0] for post in posts(export)} == {"slack", "discord"}


def test_messages_arrive_while_the_file_is_still_being_read(tmp_path):
    messages = [discord_message(number, "hello") for number in range(2000)]
    export, reports = write(tmp_path / "a.json", discord_file(messages)), []
    size = export.stat().st_size
    items = read_export(export, lambda done, total: reports.append((done, total)))
    next(items)
    assert reports[-1][0] < size / 2
    assert len(list(items)) == 1999
    assert reports == sorted(reports)
    assert reports[-1] == (size, size)


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(st.sampled_from([SLACK_ZIP, DISCORD_JSON]), st.integers(0, 10**6), st.integers(0, 255))
def test_a_damaged_file_is_refused_by_the_check_or_read_to_its_end(
    tmp_path_factory, content, position, byte
):
    damaged = bytearray(content)
    damaged[position % len(content)] = byte
    export = write(tmp_path_factory.getbasetemp() / "damaged", bytes(damaged))
    try:
        check_export(export)
    except ExportError as error:
        assert "damaged" in str(error)
        return
    reports = []
    list(read_export(export, lambda done, total: reports.append(done == total)))
    assert reports[-1]


def test_an_archive_with_a_damaged_file_name_is_refused(tmp_path):
    damaged = SLACK_ZIP.replace("é/".encode(), b"\xff\xff/", 1)
    assert "cut off or damaged" in refusal(write(tmp_path / "a.zip", damaged))


def test_an_empty_file_is_named(tmp_path):
    (left_out,) = read(write(tmp_path / "failed.json", b""))
    assert left_out.file.endswith("failed.json")
