"""What every request to Discord goes through: the token, rate limits, faults and the record."""

import json
import re
import time
from collections import Counter, defaultdict, deque
from dataclasses import dataclass

from aiohttp import web

from tests.fakes.discord.gateway import TOKEN

API = "/api/v10"
_MESSAGE_WRITES = {
    ("POST", "/channels/{channel_id}/messages"),
    ("PATCH", "/channels/{channel_id}/messages/{message_id}"),
}


class Refusal(Exception):
    def __init__(self, status, code, message="Refused", **body):
        self.status = status
        self.body = {"code": code, "message": message, **body}


@dataclass
class Request:
    method: str
    route: str
    ids: dict
    query: dict
    body: dict | list | None
    files: dict


class Http:
    def __init__(self, rate_limits):
        self.requests = deque(maxlen=10_000)
        self.pings, self.violations = [], []
        self.faults = defaultdict(deque)
        self.hang_ups = Counter()  # By route: requests that take effect, but get no response.
        self.throttled = 0
        self.message_rate = (5, 5.0) if rate_limits else (1_000_000, 1.0)
        self._global_rate = (50 if rate_limits else 1_000_000, 1.0)
        self._windows = {}

    def route(self, method, route, handler):
        """`handler` takes a `Request` and the path's IDs, and returns JSON or None."""

        async def serve(raw):
            request = await _read(raw, route)
            self.requests.append(request)
            headers = {"Via": "1.1 fake"}
            try:
                if "token}" not in route:
                    self._admit(raw, request, headers)
                if faults := self.faults.get((method, route)):
                    raise faults.popleft()
                status, body = 200, handler(request, *request.ids.values())
            except Refusal as refusal:
                status, body = refusal.status, refusal.body
            if self.hang_ups[method, route]:
                self.hang_ups[method, route] -= 1
                raw.transport.close()
            if body is None:
                return web.Response(status=204, headers=headers)
            # discord.py takes nothing but this exact type, with no charset.
            headers["Content-Type"] = "application/json"
            return web.Response(status=status, body=json.dumps(body).encode(), headers=headers)

        return web.route(method, API + route, serve)

    def violation(self, code, text):
        self.violations.append(text)
        return Refusal(400, code, text)

    def inspect_message(self, body, files=()):
        """Enforce a message's limits, note whom it would ping, and return its text."""
        text = body.get("content") or ""
        if len(text) > 2000:
            raise self.violation(50035, f"A message of {len(text)} characters")
        if not (text.strip() or files or body.get("embeds")):
            raise self.violation(50006, "An empty message")
        allowed = body.get("allowed_mentions")
        parsed = allowed.get("parse", []) if allowed is not None else _PINGS
        for kind in parsed:
            self.pings += re.findall(_PINGS[kind], text)
        if body.get("message_reference") and (allowed is None or allowed.get("replied_user")):
            self.pings.append("the author of the question")
        return text

    def _admit(self, raw, request, headers):
        if raw.headers.get("Authorization") != f"Bot {TOKEN}":
            raise Refusal(401, 0, "401: Unauthorized")
        route = request.method, request.route
        self._count("global", *self._global_rate)
        limit, seconds = self.message_rate if route in _MESSAGE_WRITES else self._global_rate
        remaining, reset = self._count((route, request.ids.get("channel_id")), limit, seconds)
        headers |= {
            "X-RateLimit-Bucket": f"{hash(route):x}",
            "X-RateLimit-Limit": str(limit),
            "X-RateLimit-Remaining": str(remaining),
            "X-RateLimit-Reset-After": f"{reset + 0.001:.3f}",
        }

    def _count(self, bucket, limit, seconds):
        now = time.monotonic()
        ends, used = self._windows.get(bucket, (0, 0))
        if now >= ends:
            ends, used = now + seconds, 0
        if used >= limit:
            self.throttled += 1
            wait = {"retry_after": ends - now, "global": bucket == "global"}
            raise Refusal(429, 0, "You are being rate limited.", **wait)
        self._windows[bucket] = ends, used + 1
        return limit - used - 1, ends - now


_PINGS = {"everyone": r"@everyone|@here", "roles": r"<@&\d+>", "users": r"<@!?\d+>"}


async def _read(raw, route):
    body, files = None, {}
    if raw.content_type == "multipart/form-data":
        async for part in await raw.multipart():
            if part.filename:
                files[part.filename] = bytes(await part.read())
            else:
                body = json.loads(await part.read())
    elif raw.can_read_body:
        body = await raw.json()
    return Request(raw.method, route, dict(raw.match_info), dict(raw.query), body, files)
