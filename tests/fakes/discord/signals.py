"""Waiting for a condition without polling, woken only by changes to what it depends on."""

import asyncio


class Signals:
    def __init__(self):
        self._events = {}

    def notify(self, key):
        if event := self._events.pop(key, None):
            event.set()

    async def until(self, key, condition, timeout, describe):
        try:
            async with asyncio.timeout(timeout):
                while not condition():
                    await self._events.setdefault(key, asyncio.Event()).wait()
        except TimeoutError:
            raise TimeoutError(describe()) from None
