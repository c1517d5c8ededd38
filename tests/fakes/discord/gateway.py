"""Discord's gateway: sessions, shards, intents and resuming."""

import asyncio
import json
from collections import deque
from contextlib import suppress

from aiohttp import WSMsgType, web

from tests.fakes.discord.world import DM

TOKEN = "fake.discord.token"
_MESSAGE_CONTENT = 1 << 15
_GUILD_MESSAGES, _DIRECT_MESSAGES = 1 << 9, 1 << 12


class Session:
    def __init__(self, identify):
        self.shard, self.shard_count = identify.get("shard", (0, 1))
        self.intents = identify["intents"]
        self.socket = None
        self.outbox = None
        self.sequence = 0
        self.sent = deque(maxlen=2000)

    def covers(self, guild):
        return (int(guild.id) >> 22 if guild else 0) % self.shard_count == self.shard

    def send(self, event, data):
        self.sequence += 1
        frame = json.dumps({"op": 0, "t": event, "s": self.sequence, "d": data})
        self.sent.append((self.sequence, frame))
        if self.outbox:
            self.outbox.put_nowait(frame)


class Gateway:
    def __init__(self, world, signals):
        self._world = world
        self._signals = signals
        self._sockets = set()
        self.sessions = {}
        self.identifies = 0
        self.outages = set()  # IDs of servers that a new session lists, but does not deliver.

    @property
    def url(self):
        return self._world.origin.replace("http", "ws") + "/gateway"

    @property
    def live(self):
        return [session for session in self.sessions.values() if session.socket is not None]

    def dispatch(self, guild, event, data):
        for session in self.sessions.values():
            if session.covers(guild):
                session.send(event, data)

    def dispatch_message(self, event, message):
        room = message.room
        needed = _DIRECT_MESSAGES if room.type == DM else _GUILD_MESSAGES
        for session in self.sessions.values():
            if session.covers(room.guild) and session.intents & needed:
                content = bool(session.intents & _MESSAGE_CONTENT)
                session.send(event, self._world.message_json(message, live=True, content=content))

    def dispatch_deletion(self, event, room, **data):
        guild = {"guild_id": room.guild.id} if room.guild else {}
        self.dispatch(room.guild, event, {"channel_id": room.id, **guild, **data})

    def guild_create(self, guild):
        return self._world.guild_json(guild) | {
            "unavailable": False,
            "channels": self._world.channels_json(guild),
            "threads": self._world.active_threads_json(guild),
            "members": [self._world.member_json(self._world.bot, guild)],
        }

    async def drop(self, code):
        for session in self.live:
            session.socket = session.outbox = None
        await asyncio.gather(*(socket.close(code=code) for socket in self._sockets))

    async def serve(self, request):
        socket = web.WebSocketResponse(compress=False, timeout=1)
        await socket.prepare(request)
        self._sockets.add(socket)
        outbox = asyncio.Queue()
        outbox.put_nowait(json.dumps({"op": 10, "d": {"heartbeat_interval": 41250}}))
        writer = asyncio.create_task(self._write(socket, outbox))
        try:
            async for frame in socket:
                if frame.type is WSMsgType.TEXT:
                    await self._receive(socket, outbox, **frame.json())
        finally:
            writer.cancel()
            self._sockets.discard(socket)
            # Only a session that the server dropped is kept for resuming.
            self.sessions = {k: s for k, s in self.sessions.items() if s.socket is not socket}
        return socket

    async def _write(self, socket, outbox):
        with suppress(ConnectionError):
            while True:
                await socket.send_str(await outbox.get())

    async def _receive(self, socket, outbox, op, d):
        if op == 1:
            outbox.put_nowait('{"op": 11}')
        elif op == 2:
            self.identifies += 1
            if d["token"] != TOKEN:
                await socket.close(code=4004)
            elif d["intents"] & _MESSAGE_CONTENT and not self._world.message_content:
                await socket.close(code=4014)
            else:
                self._start(Session(d), socket, outbox)
        elif op == 6 and (session := self.sessions.get(d["session_id"])):
            session.socket, session.outbox = socket, outbox
            for sequence, frame in session.sent:
                if sequence > d["seq"]:
                    outbox.put_nowait(frame)
            session.send("RESUMED", {})
        elif op == 6:
            outbox.put_nowait('{"op": 9, "d": false}')
        self._signals.notify("sessions")

    def _start(self, session, socket, outbox):
        session_id = self._world.new_id()
        self.sessions[session_id] = session
        session.socket, session.outbox = socket, outbox
        guilds = [guild for guild in self._world.guilds.values() if session.covers(guild)]
        ready = {
            "user": self._world.user_json(self._world.bot),
            "guilds": [{"id": guild.id, "unavailable": True} for guild in guilds],
            "session_id": session_id,
            "resume_gateway_url": self.url,
            "shard": [session.shard, session.shard_count],
        }
        session.send("READY", ready)
        for guild in guilds:
            if guild.id not in self.outages:
                session.send("GUILD_CREATE", self.guild_create(guild))
