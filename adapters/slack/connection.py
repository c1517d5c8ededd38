"""The Socket Mode connection, kept up until Slack refuses it for good."""

import asyncio
import logging
import math
from collections.abc import Callable
from functools import partial
from time import monotonic
from typing import Any, NoReturn

from slack_bolt.async_app import AsyncApp
from slack_bolt.request.async_request import AsyncBoltRequest
from slack_sdk.socket_mode.aiohttp import SocketModeClient

from adapters.outages import LONGEST_PAUSE, longer, retried
from adapters.slack.api import LIBRARY_LOG, SlackApi
from adapters.slack.markup import Payload

logger = logging.getLogger(__name__)

_EVENTS_A_TURN = 48


class _Socket(SocketModeClient):
    """One connection, which ends where the SDK's would retry a revoked token for ever."""

    def __init__(
        self, url: str, proxy: str | None, app: AsyncApp, on_frame: Callable[[Payload], None]
    ) -> None:
        super().__init__(app_token="", logger=LIBRARY_LOG)
        self.wss_uri = url
        self.proxy = proxy
        self.ended = asyncio.Event()
        self._app = app
        self._on_frame = on_frame

    async def connect_to_new_endpoint(self, force: bool = False) -> None:
        self.ended.set()

    async def process_message(self) -> None:
        """Left alone, the SDK starts a whole burst in one turn of the event loop."""
        for _ in range(_EVENTS_A_TURN):
            await super().process_message()  # type: ignore[no-untyped-call]
        await asyncio.sleep(0)

    async def run_message_listeners(self, message: dict[str, Any], raw_message: str) -> None:
        self._on_frame(message)
        if message.get("type") == "disconnect":
            self.ended.set()
        elif "envelope_id" in message:
            try:
                # Acknowledged here because Bolt leaves out whatever no listener matches.
                await self.send_socket_mode_response({"envelope_id": message["envelope_id"]})
            except ConnectionError:
                self.ended.set()
            request = AsyncBoltRequest(mode="socket_mode", body=message["payload"])
            await self._app.async_dispatch(request)


async def stay_connected(
    api: SlackApi,
    app_token: str,
    app: AsyncApp,
    on_frame: Callable[[Payload], None],
    up: asyncio.Event,
) -> NoReturn:
    """`up` is set while there is a connection.

    `on_frame` gets each frame at once and in order, and a `disconnect` however a connection ends.
    """
    ask_for_url = partial(api.call, "apps.connections.open", token=app_token)
    pause = 0.0
    while True:
        opened = await retried(ask_for_url, attempts=math.inf)
        socket = _Socket(opened["url"], api.proxy, app, on_frame)
        started = monotonic()
        try:
            async with asyncio.timeout(20):
                await socket.connect()  # type: ignore[no-untyped-call]
            up.set()
            await socket.ended.wait()
        except TimeoutError:
            logger.warning("Could not open Slack's WebSocket: check the proxy or firewall.")
        finally:
            up.clear()
            on_frame({"type": "disconnect"})
            await socket.close()  # type: ignore[no-untyped-call]
        if monotonic() - started > LONGEST_PAUSE:
            pause = 0.0
        await asyncio.sleep(pause)
        pause = longer(pause)
