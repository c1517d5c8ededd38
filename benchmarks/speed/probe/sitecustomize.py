"""Loaded into a bot's process through PYTHONPATH, to note each time that its event loop is late."""

import asyncio
import os
from time import perf_counter

TICK = 0.005

_log = os.open(os.environ["STALL_LOG"], os.O_WRONLY | os.O_CREAT | os.O_APPEND)
_run = asyncio.run


def _tick(due):
    now = perf_counter()
    if now - due > TICK:
        os.write(_log, f"{now} {now - due}\n".encode())
    asyncio.get_running_loop().call_later(TICK, _tick, now + TICK)


async def _watched(main):
    _tick(perf_counter())
    return await main


asyncio.run = lambda main, **options: _run(_watched(main), **options)
