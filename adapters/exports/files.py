"""The files of an export, whether it is one file, a folder or a ZIP."""

import os
import shutil
import tempfile
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO

from adapters.exports.records import ExportError

MAX_UNPACKED_BYTES = 50 * 10**9
"""For the JSON and ZIP files inside an export's archives, together."""

_HEAD_BYTES = 4096
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"
_SUFFIXES = (".json", ".jsonl", ".zip", ".html", ".csv", ".txt")
# macOS's resource forks, and files that people had attached, whatever those may claim to be.
_IGNORED_FOLDERS = ("__MACOSX", "__uploads", ".json_Files", ".html_Files")


@dataclass(frozen=True, slots=True)
class ExportFile:
    path: str
    """With forward slashes, and through any archive: `export.zip/general/2024-01-01.json`."""
    size: int
    opener: Callable[[], IO[bytes]]

    @property
    def folder(self) -> str:
        return self.path.rpartition("/")[0]

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """Its bytes, after any byte-order mark."""
        try:
            with self.opener() as stream:
                if stream.read(len(_BYTE_ORDER_MARK)) != _BYTE_ORDER_MARK:
                    stream.seek(0)
                yield stream
        except (zipfile.BadZipFile, zlib.error, EOFError, UnicodeDecodeError) as error:
            raise self.damaged() from error
        except OSError as error:
            raise _unreadable(self.path, error) from error

    def head(self) -> bytes:
        with self.open() as stream:
            return stream.read(_HEAD_BYTES).lstrip()

    def damaged(self) -> ExportError:
        return ExportError(f"{self.path} is cut off or damaged. Download or export it again.")


def files_at(path: Path) -> list[ExportFile]:
    """The file itself, or a folder's files that could belong to an export."""
    try:
        if path.is_file():
            return [_on_disk(path)]
        if path.exists() and not path.is_dir():
            raise ExportError(f"{path} is a pipe or a device. Save the export to a file first.")
        found = (
            Path(folder, name)
            for folder, _, names in os.walk(path, onerror=_reraise)
            for name in names
        )
        return [_on_disk(file) for file in found if _matters(file.relative_to(path).as_posix())]
    except OSError as error:
        raise _unreadable(error.filename or str(path), error) from error


class Archives(ExitStack):
    """Opens ZIPs in place, keeps them open, and holds them to the size limit together."""

    def __init__(self) -> None:
        super().__init__()
        self._unpacked_bytes = 0

    def files_in(self, file: ExportFile, *, nested: bool) -> list[ExportFile]:
        with file.open():
            # Inside `open`, so that a broken archive is refused in the same words as any file.
            stream = self._seekable_copy(file) if nested else self.enter_context(file.opener())
            try:
                archive = self.enter_context(zipfile.ZipFile(stream))
            except (ValueError, NotImplementedError) as error:
                raise file.damaged() from error
        files = []
        for entry in archive.infolist():
            name = _entry_name(entry)
            if _matters(name):
                opener = partial(_open_entry, archive, entry, file.path)
                files.append(ExportFile(f"{file.path}/{name}", entry.file_size, opener))
        self._unpacked_bytes += sum(entry.size for entry in files)
        if self._unpacked_bytes > MAX_UNPACKED_BYTES:
            raise ExportError(
                f"{file.path} unpacks to more than {MAX_UNPACKED_BYTES // 10**9} GB. "
                "Export shorter date ranges, or unzip it and import the folder."
            )
        return files

    def _seekable_copy(self, file: ExportFile) -> IO[bytes]:
        # Each backward seek in a compressed entry would unpack it again from its start.
        copy = self.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        with file.opener() as stream:
            shutil.copyfileobj(stream, copy)
        return copy


def _open_entry(archive: zipfile.ZipFile, entry: zipfile.ZipInfo, path: str) -> IO[bytes]:
    try:
        return archive.open(entry)
    except RuntimeError as error:
        raise ExportError(
            f"{path} has a password or an unusual compression. Unzip it and import the folder."
        ) from error


def _entry_name(entry: zipfile.ZipInfo) -> str:
    name = entry.filename
    # Slack writes UTF-8 names without the flag that says so, and Python then assumes CP437.
    with suppress(UnicodeError):
        name = name.encode("cp437").decode()
    return _composed(name.replace("\\", "/"))


def _on_disk(path: Path) -> ExportFile:
    # Whatever the locale, a folder's name has to match its channel's.
    name = os.fsencode(path.as_posix()).decode(errors="replace")
    return ExportFile(_composed(name), path.stat().st_size, lambda: path.open("rb"))


def _composed(path: str) -> str:
    """macOS stores `é` as two characters, which would not match the channel's name."""
    return unicodedata.normalize("NFC", path)


def _matters(relative_path: str) -> bool:
    *folders, name = relative_path.split("/")
    return (
        name.lower().endswith(_SUFFIXES)
        and not name.startswith(".")
        and not any(folder.endswith(_IGNORED_FOLDERS) for folder in folders)
    )


def _reraise(error: OSError) -> None:
    raise error


def _unreadable(path: str, error: OSError) -> ExportError:
    cause = error.strerror or error
    return ExportError(f"{path} cannot be read: {cause}. Check the path and its permissions.")
