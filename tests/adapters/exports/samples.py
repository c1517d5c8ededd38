"""Small exports, built in the tests."""

import io
import json
import zipfile

import pytest

from adapters.exports.reader import check_export, read_export
from adapters.exports.records import ExportedMessage, ExportError


def read(path, **options):
    check_export(path, **options)
    return list(read_export(path, lambda done, total: None, **options))


def posts(path, **options):
    return [item.post for item in read(path, **options) if isinstance(item, ExportedMessage)]


def refusal(path):
    """The check must refuse all that reading does, in the same one line."""
    with pytest.raises(ExportError) as checked:
        check_export(path)
    with pytest.raises(ExportError) as reading:
        list(read_export(path, lambda done, total: None))
    assert str(checked.value) == str(reading.value)
    assert "\n" not in str(checked.value)
    return str(checked.value)


def encoded(content):
    if isinstance(content, bytes):
        return content
    return json.dumps(content, indent=2, ensure_ascii=False).encode()


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(encoded(content))
    return path


def folder(path, files):
    for name, content in files.items():
        write(path / name, content)
    return path


def zipped(files):
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), encoded(content), zipfile.ZIP_DEFLATED)
    return output.getvalue()


def inside(prefix, files):
    return {f"{prefix}/{name}": content for name, content in files.items()}


def slack_message(second, text, **fields):
    return {"user": "U1", "text": text, "ts": f"{1700000000 + second}.000100", **fields}


def slack_files():
    return {
        "users.json": [
            {"id": "U1", "team_id": "T1", "name": "ada", "profile": {"display_name": "Ada"}},
            {"id": "U2", "team_id": "T1", "name": "bo", "profile": {"real_name": "Bo"}},
        ],
        "channels.json": [{"id": "C1", "name": "café"}],
        "groups.json": [{"id": "G1", "name": "secret"}],
        "dms.json": [{"id": "D1", "members": ["U1", "U2"]}],
        "mpims.json": [{"id": "G2", "name": "mpdm-ada--bo-1"}],
        "integration_logs.json": [],
        "café/2023-11-14.json": [
            slack_message(0, "<@U1> has joined the channel", subtype="channel_join"),
            slack_message(1, "<@U2> see <#G1>", thread_ts="1700000001.000100"),
            slack_message(2, "seen", user="U2", thread_ts="1700000001.000100"),
        ],
        "secret/2023-11-14.json": [slack_message(3, "private")],
        "D1/2023-11-14.json": [slack_message(4, "direct")],
        "mpdm-ada--bo-1/2023-11-14.json": [slack_message(5, "group")],
    }


def discord_message(number, content, **fields):
    return {
        "id": str(number),
        "type": "Default",
        "timestamp": "2024-03-01T12:00:00.123+02:00",
        "timestampEdited": None,
        "content": content,
        "author": {"id": "7", "name": "ada99", "nickname": "Ada", "isBot": False},
        **fields,
    }


def discord_file(messages, kind="GuildTextChat", guild="1"):
    return {
        "guild": {"id": guild, "name": "Makers"},
        "channel": {"id": "3", "type": kind, "categoryId": "2", "category": "up", "name": "here"},
        "messages": messages,
        "messageCount": len(messages),
    }
