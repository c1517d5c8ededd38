"""`copy`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from rich.console import Console

from bot.cli.running import tell
from bot.commands.command import Refusal
from bot.runtime.serve import stop_on_signal
from bot.settings import Settings
from storage.database.connect import opened
from storage.database.copying import NOT_EMPTY, copy_database


async def copy(settings: Settings, destination: str) -> None:
    _require_existing(settings.database)
    stop = stop_on_signal()
    with _staged(destination) as location, Console(stderr=True).status("Copying") as status:

        def report(rows: int) -> None:
            if stop.is_set():
                raise Refusal("Stopped. Nothing was copied.")
            status.update(f"Copying: {rows:,} rows")

        async with (
            opened(settings.database, migrate=False) as source,
            opened(location, migrate=False) as target,
        ):
            rows = await copy_database(source, target, report)
    tell(f"Copied {rows:,} rows. To use the copy, set BACKSCROLL_DATABASE to it.")


def _require_existing(source: str) -> None:
    if "://" not in source and not Path(source).exists():
        raise Refusal(f"There is no database at {source}. Check BACKSCROLL_DATABASE.")


@contextmanager
def _staged(destination: str) -> Iterator[str]:
    """Where to write. A file gets its name only once it is whole, so no half backup looks done."""
    if "://" in destination:
        yield destination
        return
    path = Path(destination).expanduser()
    try:
        if destination.endswith("/") or path.is_dir():
            raise Refusal(f"{path} is a folder. Name a new file, such as {path / 'backup.db'}.")
        _require_vacant(path)
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=f"{path.name}.partial-", dir=path.parent) as folder:
            partial = Path(folder, path.name)
            yield str(partial)
            if _holds_data(_log_of(partial)):
                raise Refusal(f"The disk could not take all of {path}. Free some space.")
            _require_vacant(path)
            partial.replace(path)
    except OSError as error:
        raise Refusal(f"Cannot write {path} ({error.strerror}). Choose another path.") from error


def _require_vacant(path: Path) -> None:
    """Without opening it, which would change another program's file."""
    if _holds_data(path):
        raise Refusal(NOT_EMPTY)
    if _holds_data(log := _log_of(path)):
        raise Refusal(f"{log} is left from another database and would damage the copy. Move it.")


def _log_of(path: Path) -> Path:
    return Path(f"{path}-wal")


def _holds_data(path: Path) -> bool:
    return path.exists() and not (path.is_file() and path.stat().st_size == 0)
