"""JSON from a file of any size, in bounded memory."""

import json
from collections.abc import Callable, Iterator
from itertools import accumulate
from typing import IO, Any

import ijson

from adapters.exports.files import ExportFile
from adapters.exports.records import ExportError

MAX_VALUE_BYTES = 16 * 10**6
"""For one message, which is held in memory whole."""

MAX_DEPTH = 64
"""ijson keeps the whole path to each level, so its memory grows as the square of the depth."""

_STEPS = dict(zip(b"[{]}", (1, 1, -1, -1), strict=True))
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[{]}'))

Advance = Callable[[int], None]
"""Told how many more bytes have been read."""


def ignore_progress(size: int) -> None:
    pass


def array_items(file: ExportFile, advance: Advance = ignore_progress) -> Iterator[Any]:
    """The items of a file that holds an array, or the `null` that slackdump writes for none."""
    if file.size > MAX_VALUE_BYTES:
        yield from values_at(file, "item", advance)
        return
    # Unlike ijson, this takes the halves of emoji that Slack leaves where it shortens a preview.
    with file.open() as stream:
        try:
            items = json.load(stream)
        except (ValueError, RecursionError) as error:
            raise file.damaged() from error
    if not isinstance(items, list | None):
        raise file.damaged()
    yield from items or ()
    advance(file.size)


def values_at(file: ExportFile, prefix: str, advance: Advance = ignore_progress) -> Iterator[Any]:
    """The values under an ijson prefix, such as `messages.item`."""
    with file.open() as stream:
        metered = _Metered(file, stream, advance)
        try:
            for value in ijson.items(metered, prefix, use_float=True):
                metered.since_last_value = 0
                yield value
        except ijson.JSONError as error:
            raise file.damaged() from error


def oversized(file: ExportFile) -> ExportError:
    return ExportError(
        f"{file.path} has a stretch of over {MAX_VALUE_BYTES // 10**6} MB that is no message. "
        "Export it again."
    )


class _Nesting:
    """Follows the brackets outside strings, without a Python step for each byte."""

    def __init__(self) -> None:
        self._depth = 0
        self._unfinished = b""

    def deepest_in(self, chunk: bytes) -> int:
        unescaped = (self._unfinished + chunk).replace(b"\\\\", b"").replace(b'\\"', b"")
        runs = unescaped.translate(None, _NOT_STRUCTURE).split(b'"')
        in_string = len(runs) % 2 == 0
        self._unfinished = b'"' * in_string + b"\\" * unescaped.endswith(b"\\")
        depths = list(accumulate(map(_STEPS.__getitem__, b"".join(runs[::2])), initial=self._depth))
        self._depth = depths[-1]
        return max(depths)


class _Metered:
    def __init__(self, file: ExportFile, stream: IO[bytes], advance: Advance) -> None:
        self._file = file
        self._stream = stream
        self._advance = advance
        self._nesting = _Nesting()
        self.since_last_value = 0

    def read(self, size: int) -> bytes:
        chunk = self._stream.read(size)
        self.since_last_value += len(chunk)
        if self.since_last_value > MAX_VALUE_BYTES:
            raise oversized(self._file)
        if self._nesting.deepest_in(chunk) > MAX_DEPTH:
            raise ExportError(
                f"{self._file.path} nests over {MAX_DEPTH} levels deep, as no export does. "
                "Export it again."
            )
        self._advance(len(chunk))
        return chunk
