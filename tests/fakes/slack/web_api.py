"""The Web API, response URLs and file hosting."""

import asyncio
import json
from bisect import bisect_left, bisect_right
from collections import defaultdict, deque
from dataclasses import dataclass, field
from itertools import islice

from aiohttp import web

from tests.fakes.slack import rules
from tests.fakes.slack.directory import Directory
from tests.fakes.slack.messaging import Messaging
from tests.fakes.slack.rules import RefusalError
from tests.fakes.slack.state import APP_TOKEN, BOT, BOT_ID, BOT_TOKEN, SITE, TEAM, payload

HANG_UP = "hang up"
"""A fault: the call takes effect, but its connection breaks before the response."""


@dataclass
class Exchange:
    """All that one person is shown, for their eyes only, after one command."""

    key: tuple
    parts: list = field(default_factory=list)
    files: dict = field(default_factory=dict)
    button: dict | None = None
    private: bool = True
    url_uses: int = 0
    deleted_original: bool = False


class WebApi(Messaging, Directory):
    """A method such as `users.info` is served by `users_info`."""

    def __init__(self, state, sockets, rate_limits):
        super().__init__(state, sockets)
        self.url = ""
        self.requests = []
        self.scopes = set(rules.ALL_SCOPES)
        self.faults = defaultdict(deque)
        self.gates = {}
        """A method's calls wait for its `asyncio.Event`."""
        self.latency = 0
        """Seconds that each call takes."""
        self.page_size = 999
        self.revoked = False
        self.files = {}
        self.file_details = {}
        self.hidden_before = 0
        """The free plan hides the messages before this time."""
        self.exchanges = {}
        self.latest_exchange = {}
        self.shared_files = defaultdict(dict)
        self._uploads = {}
        self._rates = rules.Rates() if rate_limits else None

    async def serve(self, request):
        method = request.match_info["method"]
        is_json = request.content_type == "application/json"
        arguments = {**request.query, **await (request.json() if is_json else request.post())}
        self.requests.append((method, arguments))
        if self.latency:
            await asyncio.sleep(self.latency)
        if gate := self.gates.get(method):
            await gate.wait()
        fault = self.faults[method].popleft() if self.faults[method] else None
        if fault and fault != HANG_UP:
            if fault == 429:
                return _rate_limited(0)
            if isinstance(fault, int):
                return web.Response(status=fault, text="Trouble")
            return web.json_response({"ok": False, "error": fault})
        if self._rates and (wait := self._rates.retry_after(method, arguments.get("channel"))):
            self.violations.append(f"{method}: over its rate limit")
            return _rate_limited(wait)
        try:
            self._authorize(request, method, arguments)
            handler = getattr(self, method.replace(".", "_"), None) if "." in method else None
            if handler is None:
                raise RefusalError("unknown_method", violation=True)
            body = {"ok": True, **(await handler(arguments) or {})}
        except RefusalError as refusal:
            if refusal.violation:
                self.violations.append(f"{method}: {refusal.code}")
            body = {"ok": False, "error": refusal.code, **refusal.details}
        if fault == HANG_UP:
            request.transport.close()
        return web.json_response(body, headers={"x-oauth-scopes": ",".join(self.scopes)})

    def _authorize(self, request, method, arguments):
        token = APP_TOKEN if method.startswith("apps.") else BOT_TOKEN
        if request.headers.get("Authorization") != f"Bearer {token}":
            raise RefusalError("invalid_auth")
        if self.revoked:
            raise RefusalError("account_inactive")
        scope = rules.needed_scope(method, self.state.rooms.get(arguments.get("channel")))
        if scope and scope not in self.scopes:
            raise RefusalError("missing_scope", needed=scope)

    async def auth_test(self, _):
        return {"url": SITE, "team": "Acme", "team_id": TEAM, "user_id": BOT.id, "bot_id": BOT_ID}

    async def apps_connections_open(self, _):
        ticket = self.state.new_id("ticket")
        self.sockets.tickets.add(ticket)
        return {"url": f"{self.url.replace('http', 'ws')}/socket?ticket={ticket}"}

    async def conversations_history(self, arguments):
        room = self.room(arguments)
        hidden = bisect_left(room.listed, self.hidden_before, key=float)
        page = self._page(
            room, room.listed[hidden:] if hidden else room.listed, arguments, newest_first=True
        )
        return {**page, "is_limited": True} if hidden and not page["has_more"] else page

    async def conversations_replies(self, arguments):
        room = self.room(arguments)
        if not (root := room.messages.get(arguments["ts"])) or float(root.id) < self.hidden_before:
            raise RefusalError("thread_not_found")
        ids = sorted(room.replies.get(root.id, ()), key=float)
        page = self._page(room, ids, arguments, newest_first=False)
        return {**page, "messages": [payload(root), *page["messages"]]}

    def _page(self, room, ids, arguments, *, newest_first):
        bounds = {"oldest": arguments.get("oldest", 0), "latest": arguments.get("latest", "inf")}
        if cursor := arguments.get("cursor"):
            bounds["latest" if newest_first else "oldest"] = cursor.removeprefix("next:")
        oldest, latest = float(bounds["oldest"]), float(bounds["latest"])
        inclusive = arguments.get("inclusive") in ("true", "1") and not (cursor and newest_first)
        end = (bisect_right if inclusive else bisect_left)(ids, latest, key=float)
        span = range(bisect_right(ids, oldest, key=float), end)
        in_order = (ids[index] for index in (reversed(span) if newest_first else span))
        found = (room.messages[each] for each in in_order if each in room.messages)
        page = list(islice(found, min(int(arguments.get("limit", 100)), self.page_size)))
        more = next(found, None) is not None
        metadata = arguments.get("include_all_metadata") in ("true", "1")
        return {
            "messages": [payload(message, metadata=metadata) for message in page],
            "has_more": more,
            "response_metadata": {"next_cursor": f"next:{page[-1].id}" if more else ""},
        }

    async def chat_postEphemeral(self, arguments):
        room = self.room(arguments)
        if room.members is not None and arguments["user"] not in room.members:
            raise RefusalError("user_not_in_channel")
        key = (room.id, arguments["user"])
        self._show(self.latest_exchange.setdefault(key, Exchange(key)), arguments)
        return {"message_ts": self.state.timestamp()}

    async def respond(self, request):
        exchange, arguments = self.exchanges[request.match_info["id"]], await request.json()
        exchange.url_uses += 1
        try:
            if exchange.url_uses > 5:
                raise RefusalError("used_url", violation=True)
            if self.faults["response_url"]:
                return web.Response(status=self.faults["response_url"].popleft())
            if any(block["type"] == "markdown" for block in arguments.get("blocks", ())):
                return web.Response(status=500)  # As Slack's other webhooks do.
            if arguments.get("delete_original"):
                exchange.deleted_original = True
            else:
                self._show(exchange, arguments)
        except RefusalError as refusal:
            self.violations.append(f"response_url: {refusal.code}")
            return web.Response(status=404, text=refusal.code)
        return web.Response(text="ok")

    def _show(self, exchange, arguments):
        text = rules.shown_text(arguments)
        self.note_pings(text, arguments)
        exchange.parts.append(rules.displayed(text))
        exchange.private &= arguments.get("response_type") != "in_channel"
        exchange.button = next(iter(rules.buttons(arguments)), exchange.button)
        exchange.files |= self.shared_files.pop(self.state.dm(self._user(exchange)).id, {})
        self.state.wake(exchange.key)

    def _user(self, exchange):
        return self.state.users[exchange.key[1]]

    async def files_info(self, arguments):
        if not (file := self.file_details.get(arguments["file"])):
            raise RefusalError("file_not_found")
        return {"file": file}

    async def files_getUploadURLExternal(self, arguments):
        if not int(arguments["length"]):
            raise RefusalError("missing_argument", violation=True)
        file_id = self.state.new_id("F")
        self._uploads[file_id] = arguments["filename"]
        return {"file_id": file_id, "upload_url": f"{self.url}/files/{file_id}"}

    async def upload(self, request):
        self.files[request.match_info["id"]] = await request.read()
        return web.Response(text="OK")

    async def files_completeUploadExternal(self, arguments):
        room = self.room({"channel": arguments["channel_id"]})
        if room.kind != "im":
            self.violations.append("A file was shared with a whole channel")
        for file in json.loads(arguments["files"]):
            self.shared_files[room.id][self._uploads.pop(file["id"])] = self.files[file["id"]]

    async def download(self, request):
        signed_in = request.headers.get("Authorization") == f"Bearer {BOT_TOKEN}"
        if not signed_in or "files:read" not in self.scopes:
            return web.Response(text="<html>Sign in</html>", content_type="text/html")
        if request.match_info.get("form") == "viewer":
            raise web.HTTPFound("http://127.0.0.1:1/viewer")
        content = self.files.get(request.match_info["id"])
        if isinstance(content, str):
            raise web.HTTPFound(content)
        return web.Response(body=content, status=404 if content is None else 200)


def _rate_limited(seconds):
    body = {"ok": False, "error": "ratelimited"}
    return web.json_response(body, status=429, headers={"Retry-After": str(seconds)})
