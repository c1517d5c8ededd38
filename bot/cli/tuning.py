"""Fits the process to serving a thousand replies at once."""

import asyncio
import gc
import sys
from contextlib import suppress

YOUNG_COLLECTION_SECONDS = 0.5
YOUNG_COLLECTIONS_TO_A_FULL_ONE = 5_000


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
    _collect_young()


def _collect_young() -> None:
    # Python goes by objects made less objects freed, so under steady load the young pile up.
    gc.collect(1)
    asyncio.get_running_loop().call_later(YOUNG_COLLECTION_SECONDS, _collect_young)
