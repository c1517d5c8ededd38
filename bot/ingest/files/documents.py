"""PDF, Word, Excel and PowerPoint files, each read in a process of its own.

One page can take a library hours or gigabytes, and a thread cannot be stopped.
"""

import io
import os
import subprocess
import sys
from contextlib import suppress

from bot.ingest.files import formats
from bot.ingest.files.reading import MAX_CHARACTERS, Reading

MAX_SECONDS = 15
MAX_MEMORY_BYTES = 512 * 2**20

_EXIT_CUT, _EXIT_ENCRYPTED = 3, 4


def read_document(content: bytes, suffix: str) -> Reading:
    """`suffix` is one of `formats.READERS`."""
    # openpyxl imports NumPy, whose threads would each take a part of the memory limit.
    environment = {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"}
    try:
        worker = subprocess.run(
            [sys.executable, "-P", "-m", __name__, suffix],
            input=content,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            timeout=MAX_SECONDS,
            env=os.environ | environment,
        )
        output, status = worker.stdout, worker.returncode
    except subprocess.TimeoutExpired as timeout:
        output, status = timeout.stdout or b"", None
    except OSError as error:
        return Reading(problem=f"could not be read: {error.strerror}.")
    if text := output.decode(errors="replace").strip():
        return Reading(text, cut=status != 0)
    if status == _EXIT_ENCRYPTED:
        return Reading(problem="is encrypted. Send a copy without a password.")
    if status in (0, _EXIT_CUT):
        return Reading(problem="has no text, so it may be a scan. Send its pages as images.")
    return Reading(problem="is damaged, or too complex for me to read. Paste its text instead.")


def _print_text(suffix: str) -> int:
    """The worker. It writes as it reads, so that what it has read outlives a kill."""
    if sys.platform != "win32":
        import resource

        # macOS refuses this, which leaves the time limit.
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))

    written = 0
    try:
        for text in formats.READERS[suffix](io.BytesIO(sys.stdin.buffer.read())):
            if written > MAX_CHARACTERS:
                return _EXIT_CUT
            sys.stdout.buffer.write(f"{text[: MAX_CHARACTERS + 1]}\n".encode(errors="replace"))
            sys.stdout.buffer.flush()
            written += len(text) + 1
    except formats.TooLong:
        return _EXIT_CUT
    except formats.Encrypted:
        return _EXIT_ENCRYPTED
    return 0


if __name__ == "__main__":
    sys.exit(_print_text(sys.argv[1]))
