"""Fits the process to serving a thousand replies at once."""

import asyncio
import ctypes
import gc
import platform
import sys
from collections.abc import Callable
from contextlib import suppress

YOUNG_COLLECTION_SECONDS = 0.5
YOUNG_COLLECTIONS_TO_A_FULL_ONE = 5_000
TRIM_SECONDS = 10
HEAPS = 2
_M_ARENA_MAX = -8


def allow_many_connections() -> None:
    """Each streaming reply holds a socket, and many systems start a process with room for 1,024."""
    if sys.platform != "win32":
        import resource

        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        with suppress(ValueError):  # macOS reports no ceiling, but has one.
            resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


def shorten_collections() -> None:
    """A garbage collection stalls every reply. Call this once the libraries are loaded."""
    gc.freeze()
    gc.set_threshold(3_000, 2, YOUNG_COLLECTIONS_TO_A_FULL_ONE)
    # Python goes by objects made less objects freed, so under steady load the young pile up.
    _repeat(lambda: gc.collect(1), YOUNG_COLLECTION_SECONDS)


def return_freed_memory() -> None:
    """glibc keeps the gaps between live blocks, and indexes that come and go leave ever more.

    Call this before any thread starts, or each gets a heap whose gaps no other can use.
    """
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_ARENA_MAX, HEAPS)
        _repeat(lambda: libc.malloc_trim(0), TRIM_SECONDS)


def _repeat(work: Callable[[], object], seconds: float) -> None:
    work()
    asyncio.get_running_loop().call_later(seconds, _repeat, work, seconds)
