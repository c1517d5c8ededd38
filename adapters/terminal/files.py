"""Saves the files that commands answer with."""

import os
from itertools import count
from pathlib import Path

from adapters.commands import File


def save(file: File) -> Path:
    """Write a new file in the working folder, for its owner alone: it holds people's messages."""
    wanted = Path.cwd() / (Path(file.name).name or "file")
    path, copies = wanted, count(2)
    while True:
        try:
            with open(path, "xb", opener=_open_owner_only) as output:
                output.write(file.content)
        except FileExistsError:
            path = wanted.with_stem(f"{wanted.stem}-{next(copies)}")
        else:
            return path


def _open_owner_only(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
