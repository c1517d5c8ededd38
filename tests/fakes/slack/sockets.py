"""Socket Mode: each envelope goes to any one connection, and is retried until acknowledged."""

import asyncio
import json
from collections import deque
from contextlib import suppress

from aiohttp import WSMsgType, web

from tests.fakes.slack.state import APP, BOT, TEAM, payload

MAX_CONNECTIONS = 10
MAX_RETRIES = 3


class Sockets:
    def __init__(self, state):
        self.connections = deque()
        self.tickets = set()
        self.unacknowledged = {}
        self.retry_after = 3.0
        self.withheld = False
        self.unsubscribed = set()
        self._state = state
        self._tasks = set()

    async def serve(self, request):
        if request.query.get("ticket") not in self.tickets:
            return web.Response(status=401)
        self.tickets.remove(request.query["ticket"])
        socket = web.WebSocketResponse(timeout=0.5)
        await socket.prepare(request)
        if len(self.connections) >= MAX_CONNECTIONS:
            await socket.send_json({"type": "disconnect", "reason": "too_many_websockets"})
            return socket
        self.connections.append(socket)
        hello = {"num_connections": len(self.connections), "connection_info": {"app_id": APP}}
        await socket.send_json({"type": "hello", **hello})
        self._state.wake("connections")
        try:
            async for frame in socket:
                if frame.type is WSMsgType.TEXT:
                    self._acknowledge(json.loads(frame.data)["envelope_id"])
        finally:
            with suppress(ValueError):
                self.connections.remove(socket)
        return socket

    async def event(self, event, *, retry=0, external=False):
        # A question still arrives while changes are withheld.
        is_speech = event["type"] in ("message", "app_mention") and "text" in event
        if event["type"] in self.unsubscribed or (self.withheld and not is_speech):
            return
        body = {
            "type": "event_callback",
            "team_id": TEAM,
            "api_app_id": APP,
            "event_id": self._state.new_id("Ev"),
            "event": event,
            "is_ext_shared_channel": external,
            "authorizations": [{"team_id": TEAM, "user_id": BOT.id, "is_bot": True}],
        }
        await self.send("events_api", body, retry)

    async def message_event(self, room, fields, *, retry=0):
        if room.member:
            event = {"type": "message", "channel": room.id, "channel_type": room.kind, **fields}
            await self.event(event, retry=retry, external=room.shared is True)

    async def notice(self, room, subtype, **fields):
        await self.message_event(
            room, {"subtype": subtype, "ts": self._state.timestamp(), **fields}
        )

    def soon(self, sending):
        task = asyncio.create_task(sending)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def settled(self):
        """Wait until every event so far has been sent and acknowledged."""
        await asyncio.gather(*self._tasks)
        await self._state.until(["acknowledgements"], lambda: not self.unacknowledged, 10)

    async def changed(self, message, before):
        change = {"message": payload(message), "previous_message": before}
        await self._hidden(message.channel, "message_changed", change)

    async def deleted(self, message):
        change = {"deleted_ts": message.id, "previous_message": payload(message)}
        await self._hidden(message.channel, "message_deleted", change)

    async def send(self, kind, body, retry=0):
        envelope_id = self._state.new_id("envelope")
        envelope = {"type": kind, "envelope_id": envelope_id, "payload": body}
        if kind == "events_api":
            envelope |= {"retry_attempt": retry, "retry_reason": "timeout" if retry else ""}
            self.unacknowledged[envelope_id] = asyncio.get_running_loop().call_later(
                self.retry_after, self._retry, envelope_id, body, retry + 1
            )
        if self.connections:
            self.connections.rotate()
            with suppress(ConnectionError):
                await self.connections[0].send_str(json.dumps(envelope))

    async def drop(self, *, warn):
        dropped = list(self.connections)
        self.connections.clear()
        for socket in dropped:
            with suppress(ConnectionError):
                if warn:
                    await socket.send_json({"type": "disconnect", "reason": "refresh_requested"})
                else:
                    await socket.close()

    async def close(self):
        for pending in [*self.unacknowledged.values(), *self._tasks]:
            pending.cancel()
        await self.drop(warn=False)

    async def _hidden(self, room, subtype, change):
        fields = {"subtype": subtype, "hidden": True, "ts": self._state.timestamp(), **change}
        await self.message_event(room, fields)

    def _acknowledge(self, envelope_id):
        if timer := self.unacknowledged.pop(envelope_id, None):
            timer.cancel()
            self._state.wake("acknowledgements")

    def _retry(self, envelope_id, body, attempt):
        if attempt <= MAX_RETRIES:
            del self.unacknowledged[envelope_id]
            self.soon(self.send("events_api", body, attempt))
