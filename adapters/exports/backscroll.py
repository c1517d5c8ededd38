"""Backscroll's own export: JSON Lines, a message a line."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from typing import Any, get_args

from adapters.exports.files import ExportFile
from adapters.exports.parsing import MAX_VALUE_BYTES, Advance, ignore_progress, oversized
from adapters.exports.records import WRONG_SHAPE, ExportedMessage, ExportError
from adapters.posts import CONVERSATION_ID, Author, Place, Post, Visibility

_REQUIRED = ("id", "author", "time", "text", "conversation", "author_id", "kind")
_OPTIONAL = ("channel", "topic", "parent", "site", "thread", "reply_to", "edited", "attached")
# Characters that would not encode, would end a line for some readers, or would steer a terminal.
_UNSAFE = re.compile("[\x7f-\x9f\u2028\u2029\u202d\u202e\ud800-\udfff]")


def to_line(exported: ExportedMessage, *, more: bool = False) -> str:
    """One JSON object, without the newline.

    All lines but the last say that there is `more`. Unlike a closing line, that shows where a file
    was cut and still leaves every line a message.
    """
    post, place = exported.post, exported.post.place
    always = {
        "id": post.id,
        "author": post.author.name,
        "time": _written_time(post.time),
        "text": post.text,
        "conversation": place.conversation,
        "author_id": post.author.id,
        "kind": "note" if exported.note else post.author.kind,
    }
    where_set = {
        "channel": place.name,
        "topic": place.topic,
        "visibility": place.visibility,
        "parent": place.parent,
        "site": place.site,
        "thread": place.thread,
        "reply_to": post.reply_to,
        "addressed": post.addressed,
        "edited": post.edited and _written_time(post.edited),
        "attached": exported.attached,
        "drew_on": exported.drew_on,
        "more": more,
    }
    fields = always | {key: value for key, value in where_set.items() if value}
    line = json.dumps(fields, ensure_ascii=False)
    return _UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", line)


@dataclass(frozen=True, slots=True)
class BackscrollExport:
    file: ExportFile

    @property
    def size(self) -> int:
        return self.file.size

    def check(self) -> None:
        for _ in self.read(ignore_progress):
            pass

    def read(self, advance: Advance) -> Iterator[ExportedMessage]:
        unfinished = 0
        with self.file.open() as stream:
            for number, line in enumerate(iter(partial(stream.readline, MAX_VALUE_BYTES), b""), 1):
                if len(line) == MAX_VALUE_BYTES:
                    raise oversized(self.file)
                advance(len(line))
                if line.isspace():
                    continue
                try:
                    fields = json.loads(line.decode())
                    yield _exported(fields)
                except WRONG_SHAPE as error:
                    raise ExportError(
                        f"{self.file.path}, line {number}, {_fault(error)}. "
                        "Mend that line, or run `backscroll export` again."
                    ) from error
                unfinished = number if fields.get("more") is True else 0
        if unfinished:
            raise ExportError(
                f"{self.file.path} is cut off after line {unfinished}. Export or copy it again. "
                'To import only this part, change that line to say "more": false.'
            )


class _BadField(ValueError):
    pass


def _fault(error: Exception) -> str:
    if isinstance(error, _BadField):
        return f"has no valid `{error}`"
    return "is not UTF-8" if isinstance(error, UnicodeError) else "is cut off or damaged"


def _exported(fields: dict[str, Any]) -> ExportedMessage:
    for key in _REQUIRED:
        if not isinstance(fields.get(key), str):
            raise _BadField(key)
    for key in _OPTIONAL:
        if (value := fields.get(key)) is not None and not isinstance(value, str):
            raise _BadField(key)
    if not _is_conversation_id(fields["conversation"]):
        raise _BadField("conversation")
    kind = fields["kind"]
    if kind not in ("person", "app", "bot", "note"):
        raise _BadField("kind")
    if fields.get("visibility") not in (None, *get_args(Visibility)):
        raise _BadField("visibility")
    drew_on = fields.get("drew_on", [])
    if not (isinstance(drew_on, list) and all(map(_is_conversation_id, drew_on))):
        raise _BadField("drew_on")
    post = Post(
        place=Place(
            fields["conversation"],
            name=fields.get("channel") or "",
            thread=fields.get("thread"),
            parent=fields.get("parent"),
            site=fields.get("site") or "",
            topic=fields.get("topic"),
            visibility=fields.get("visibility"),
        ),
        id=fields["id"],
        time=_read_time(fields, "time"),
        author=Author(fields["author_id"], fields["author"], "person" if kind == "note" else kind),
        text=fields["text"],
        reply_to=fields.get("reply_to"),
        addressed=fields.get("addressed") is True,
        edited=_read_time(fields, "edited") if fields.get("edited") else None,
    )
    return ExportedMessage(post, fields.get("attached") or "", kind == "note", tuple(drew_on))


def _is_conversation_id(value: object) -> bool:
    return isinstance(value, str) and CONVERSATION_ID.fullmatch(value) is not None


def _written_time(time: datetime) -> str:
    return time.astimezone(UTC).isoformat(timespec="microseconds")


def _read_time(fields: dict[str, Any], key: str) -> datetime:
    try:
        time = datetime.fromisoformat(fields[key])
    except ValueError as error:
        raise _BadField(key) from error
    return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
