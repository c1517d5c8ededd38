"""Finds the exports at a path, and reads them."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

from adapters.exports import slack
from adapters.exports.backscroll import BackscrollExport
from adapters.exports.discord import DiscordExport
from adapters.exports.files import Archives, ExportFile, files_at
from adapters.exports.parsing import Advance
from adapters.exports.records import ExportedMessage, ExportError, Skipped

MAX_ARCHIVE_DEPTH = 2

_BLANK_BYTES = 100
_PROGRESS_STEP_BYTES = 2**16
_EXPORT_AS_JSON = (
    "Export JSON instead: in DiscordChatExporter choose the JSON format (-f Json); "
    "in Slack use Workspace settings, Import/Export Data, Export."
)
_DATA_PACKAGE = (
    "is from Discord's data package, which holds only one person's messages. "
    "Export the channels with DiscordChatExporter, in its JSON format (-f Json)."
)
_FOREIGN = (
    "is not an export that Backscroll reads. Give it a Slack export, "
    "DiscordChatExporter's JSON, or the output of `backscroll export`."
)


class _Part(Protocol):
    """A piece of an export that can be read by itself."""

    @property
    def size(self) -> int: ...

    def check(self) -> None:
        """Raise what `read` would raise, as cheaply as can be."""

    def read(self, advance: Advance) -> Iterator[ExportedMessage | Skipped]: ...


def check_export(path: Path, *, slack_team: str | None = None) -> None:
    """Raise any `ExportError` that reading would, so that it comes before anything is stored."""
    with _opened(path, slack_team) as (parts, _):
        for part in parts:
            part.check()


def read_export(
    path: Path, progress: Callable[[int, int], None], *, slack_team: str | None = None
) -> Iterator[ExportedMessage | Skipped]:
    """Every message of a file, folder or ZIP. `progress` is told the bytes done and in all.

    `slack_team` is the workspace's ID, for a Slack export that does not give it.
    """
    with _opened(path, slack_team) as (parts, left_out):
        total = sum(part.size for part in parts)
        done = reported = 0

        def advance(size: int) -> None:
            nonlocal done, reported
            done += size
            if done - reported >= _PROGRESS_STEP_BYTES:
                reported = done
                progress(done, total)

        progress(0, total)
        yield from left_out
        for part in parts:
            yield from part.read(advance)
        progress(total, total)


@contextmanager
def _opened(path: Path, slack_team: str | None) -> Iterator[tuple[list[_Part], list[Skipped]]]:
    with Archives() as archives:
        files = files_at(path)
        if path.is_file() and files[0].size < _BLANK_BYTES and not files[0].head():
            # What `backscroll export` writes for a conversation with no messages.
            if path.suffix.lower() == ".zip":
                raise files[0].damaged()
            yield [], [Skipped("is empty.", files[0].path)]
            return
        found = list(_parts(files, archives, slack_team, depth=0))
        parts = [part for part in found if not isinstance(part, Skipped)]
        left_out = [part for part in found if isinstance(part, Skipped)]
        if not parts and left_out:
            raise ExportError(f"{left_out[0].file} {left_out[0].reason}")
        if not parts:
            raise ExportError(
                f"{path} holds no exported messages. Check the path, and the export's date range."
            )
        yield parts, left_out


def _parts(
    files: Sequence[ExportFile], archives: Archives, slack_team: str | None, depth: int
) -> Iterator[_Part | Skipped]:
    files = sorted(files, key=lambda file: file.path)
    for file in files:
        if file.path.lower().endswith("messages/index.json"):
            raise ExportError(f"{file.path} {_DATA_PACKAGE}")
    workspaces = slack.workspace_folders(files) if len(files) > 1 else []
    if workspaces:
        yield from slack.conversations(files, slack_team)
    slack_prefixes = tuple(f"{folder}/" if folder else "" for folder in workspaces)
    for file in files:
        in_slack_export = file.path.startswith(slack_prefixes)
        # In a conversation's folder, all but the days are files that people had attached.
        if in_slack_export and file.folder not in workspaces:
            continue
        head = file.head()
        # Slack's lists and logs are arrays, so only an object can be another export beside them.
        if in_slack_export and not head.startswith(b"{"):
            continue
        if not head.startswith(b"PK"):
            yield _recognise(file, head)
        elif depth < MAX_ARCHIVE_DEPTH:
            inside = archives.files_in(file, nested=depth > 0)
            yield from _parts(inside, archives, slack_team, depth + 1)
        else:
            yield Skipped("is zipped too many times. Unzip the outer archive.", file.path)


def _recognise(file: ExportFile, head: bytes) -> _Part | Skipped:
    name = file.name.lower()
    if head.startswith(b"{") and re.search(rb'"(guild|dateRange|messageCount)"\s*:', head):
        return DiscordExport(file)
    if re.match(rb'\{.*"(author|conversation)"\s*:\s*"', head):
        return BackscrollExport(file)
    if head.startswith((b"\xff\xfe", b"\xfe\xff")):
        reason = "is saved as UTF-16. Save it as UTF-8."
    elif head.startswith(b"<") or name.endswith((".html", ".csv", ".txt")):
        reason = f"is HTML, CSV or plain text, which lacks the IDs. {_EXPORT_AS_JSON}"
    elif _has_key(head, b"Contents"):
        reason = _DATA_PACKAGE
    elif _has_key(head, b"ts|team_id|creator"):
        reason = (
            "is only a piece of a Slack export. Import the whole ZIP, or the folder that holds "
            "channels.json; with slackdump, use `slackdump export`."
        )
    elif name.endswith(".jsonl") and head[:1] in b"{":
        return BackscrollExport(file)
    elif name.endswith(".zip") or re.fullmatch(rb'(\{\s*("\w*("[\s:]*)?)?)?', head):
        raise file.damaged()
    else:
        reason = _FOREIGN
    return Skipped(reason, file.path)


def _has_key(head: bytes, keys: bytes) -> bool:
    return re.search(rb'"(%b)"\s*:\s*"' % keys, head) is not None
