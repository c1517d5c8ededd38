"""`copy`."""

from pathlib import Path

from rich.console import Console

from bot.cli.running import tell
from bot.commands.command import Refusal
from bot.settings import Settings
from storage.connect import opened
from storage.copying import copy_database


async def copy(settings: Settings, destination: str) -> None:
    if "://" not in settings.database and not _exists(settings.database):
        raise Refusal(f"There is no database at {settings.database}. Check BACKSCROLL_DATABASE.")
    rows = 0
    with Console(stderr=True).status("Copying") as status:

        def advance(more: int) -> None:
            nonlocal rows
            rows += more
            status.update(f"Copying: {rows:,} rows")

        async with opened(settings.database) as source, opened(destination) as target:
            await copy_database(source, target, advance)
    tell(f"Copied {rows:,} rows. To use the copy, set BACKSCROLL_DATABASE to it.")


def _exists(path: str) -> bool:
    return Path(path).exists()
