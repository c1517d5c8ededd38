"""Trying again after a failure that may pass."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from typing import TypeVar

from adapters.platform import PlatformError

logger = logging.getLogger(__name__)
T = TypeVar("T")

LONGEST_PAUSE = 30.0


async def retried(request: Callable[[], Awaitable[T]], attempts: float = 3) -> T:
    """Outlast an outage, but not a refusal. `attempts` may be infinite."""
    pause = 0.0
    while True:
        attempts -= 1
        try:
            return await request()
        except PlatformError as error:
            if not (error.may_pass and attempts):
                raise
            logger.warning("%s Retrying.", error)
        pause = longer(pause)
        await asyncio.sleep(pause)


def longer(pause: float) -> float:
    return min(2 * pause + 0.25, LONGEST_PAUSE)
