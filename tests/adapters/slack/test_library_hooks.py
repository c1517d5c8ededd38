"""The adapter replaces parts of Slack's Socket Mode client. These fail if that client changes."""

import asyncio
import inspect
import json
from contextlib import asynccontextmanager
from itertools import pairwise

import pytest
from slack_sdk.socket_mode.aiohttp import SocketModeClient

from adapters.slack.connection import _EVENTS_A_TURN, _Socket
from tests.fakes import PATIENCE

OVERRIDES = ["connect_to_new_endpoint", "process_message", "run_message_listeners"]


@asynccontextmanager
async def connected(slack, on_frame=lambda _: None):
    socket = _Socket((await slack.api.apps_connections_open({}))["url"], None, None, on_frame)

    async def no_new_url():
        pytest.fail("The library reconnects by itself.")

    socket.issue_new_wss_url = no_new_url
    try:
        await asyncio.wait_for(socket.connect(), PATIENCE)
        await slack.connected()
        yield socket
    finally:
        await socket.close()


def test_each_override_replaces_a_method_with_the_same_parameters():
    assert [name for name in vars(_Socket) if not name.startswith("_")] == OVERRIDES
    for name in OVERRIDES:
        ours, theirs = (inspect.signature(getattr(c, name)) for c in (_Socket, SocketModeClient))
        assert list(ours.parameters) == list(theirs.parameters)


@pytest.mark.parametrize("warn", [False, True])
async def test_the_library_leaves_reconnecting_to_the_adapter(slack, warn):
    async with connected(slack) as socket:
        await slack.disconnect(warn=warn)
        await asyncio.wait_for(socket.ended.wait(), PATIENCE)
        assert len(slack.sockets.connections) == 0


async def test_a_burst_is_handed_over_a_few_events_at_a_time(slack):
    heard, counts = [], [0]
    async with connected(slack, heard.append) as socket:
        for _ in range(500):
            socket.message_queue.put_nowait(json.dumps({"type": "hello"}))
        async with asyncio.timeout(PATIENCE):
            while len(heard) < 500:
                await asyncio.sleep(0)
                counts.append(len(heard))
    steps = [after - before for before, after in pairwise(counts)]
    assert max(steps) <= 2 * _EVENTS_A_TURN
