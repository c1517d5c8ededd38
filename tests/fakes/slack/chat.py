"""A Slack workspace on loopback, and what people do in it."""

import mimetypes

from aiohttp import web

from tests.fakes import PATIENCE
from tests.fakes.chat import CommandResult, User
from tests.fakes.slack.membership import Membership
from tests.fakes.slack.sockets import Sockets
from tests.fakes.slack.state import APP_TOKEN, BOT, BOT_TOKEN, SITE, TEAM, State, payload, to_mrkdwn
from tests.fakes.slack.web_api import Exchange, WebApi


class FakeSlack(Membership):
    """A `FakeChat`. `echo=False` spares the bot the events for its own messages.

    Beyond the protocol: `requests` holds `(method, arguments)` for every API call; `sends`,
    every change that the bot made visible; `first_answered` maps a question's ID to the
    `perf_counter` time of its answer's first text; `scopes` and `indicators` are live sets.
    """

    bot = BOT

    def __init__(self, *, rate_limits=True, echo=True):
        self._state = State()
        self.sockets = Sockets(self._state)
        self.api = WebApi(self._state, self.sockets, rate_limits)
        self.api.echo = echo
        self.pings, self.violations = self.api.pings, self.api.violations
        self.requests, self.scopes, self.indicators = (
            self.api.requests,
            self.api.scopes,
            self.api.indicators,
        )
        self.sends, self.first_answered = self._state.sends, self._state.first_answered

    async def __aenter__(self):
        app = web.Application(client_max_size=2**30)
        app.router.add_route("*", "/api/{method}", self.api.serve)
        app.router.add_get("/socket", self.sockets.serve)
        app.router.add_post("/respond/{id}", self.api.respond)
        app.router.add_post("/files/{id}", self.api.upload)
        app.router.add_get("/files/{id}", self.api.download)
        app.router.add_get("/files/{id}/{form}", self.api.download)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, backlog=1024).start()
        self.api.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        self.env = {
            "SLACK_BOT_TOKEN": BOT_TOKEN,
            "SLACK_APP_TOKEN": APP_TOKEN,
            "BACKSCROLL_SLACK_API_URL": f"{self.api.url}/api/",
        }
        return self

    async def __aexit__(self, *_):
        await self.sockets.close()
        await self._runner.cleanup()

    def dm(self, user):
        return self._state.dm(user)

    def link(self, said):
        url = f"{SITE}archives/{said.channel.id}/p{said.id.replace('.', '')}"
        return f"{url}?thread_ts={said.thread}&cid={said.channel.id}" if said.thread else url

    def seed(self, channel, user, text, *, time=None, thread=None, **fields):
        root = thread and (thread.thread or thread.id)
        return self._state.add(channel, user, text, root, time, **fields)

    def bot_messages(self, channel):
        return list(channel.from_bot.values())

    async def connected(self, count=1):
        connections = self.sockets.connections
        await self._state.until(["connections"], lambda: len(connections) >= count, 30)

    async def say(self, channel, user, text, *, mention=True, thread=None, files=None, **fields):
        """Other keywords become fields of the message, such as `subtype` or `attachments`."""
        said = self.compose(channel, user, text, mention, thread, files, **fields)
        await self.deliver(said)
        return said

    def compose(self, channel, user, text, mention=True, thread=None, files=None, **fields):
        """Post a message whose events have not been delivered yet."""
        if files:
            hosted = [self.host(name, content) for name, content in files.items()]
            if channel.shared is True:
                stub = {"mode": "file_access", "file_access": "check_file_info", "user": ""}
                hosted = [{"id": file["id"], **stub} for file in hosted]
            fields |= {"subtype": "file_share", "files": hosted}
        said = self.seed(channel, user, text, thread=thread, **fields)
        if mention and channel.kind != "im":
            said.fields["text"] = f"<@{BOT.id}> {to_mrkdwn(text)}"
        if mention or channel.kind == "im":
            if text.startswith("/"):
                self._expect_private_answer(channel, user)
            else:
                channel.questions.setdefault(said.thread or said.id, []).append(said.id)
        return said

    async def deliver(self, said, *, retry=0):
        """Send a message's events: for a mention in a channel, both of them."""
        fields = payload(said)
        await self.sockets.message_event(said.channel, fields, retry=retry)
        await self._deliver_mention(said, retry)

    async def answer_to(self, said, *, containing="", timeout=PATIENCE):
        """An addressed message that is a command has an ephemeral answer, which counts too."""
        key = (said.channel.id, said.user.id)
        exchange = self.api.latest_exchange.get(key) if said.text.startswith("/") else None

        def answer():
            parts = [message.text for message in self._state.answers.get(said.id, {}).values()]
            text = "\n".join(parts or (exchange.parts if exchange else ()))
            return text if containing in text else ""

        try:
            return await self._state.until([said.id, key], answer, timeout)
        except TimeoutError:
            shown = [message.text for message in self.bot_messages(said.channel)[-5:]]
            raise TimeoutError(f"No answer holds {containing!r}; the bot said {shown}") from None

    async def edit(self, said, text, *, mention=None):
        before = payload(said)
        if mention is None:
            mention = said.fields.get("text", "").startswith(f"<@{BOT.id}>")
        said.text = text
        said.fields["text"] = f"<@{BOT.id}> " * mention + to_mrkdwn(text)
        said.fields["edited"] = {"user": said.user.id, "ts": self._state.timestamp()}
        await self.sockets.changed(said, before)
        await self._deliver_mention(said, 0)

    async def delete(self, said):
        if said.channel.replies.get(said.id):
            before = payload(said)
            said.fields = {"subtype": "tombstone", "user": "USLACKBOT", "hidden": True}
            said.fields["text"] = "This message was deleted."
            await self.sockets.changed(said, before)
        else:
            self._state.remove(said)
            await self.sockets.deleted(said)

    async def delete_channel(self, channel):
        del self._state.rooms[channel.id]
        kind = "group_deleted" if channel.kind == "group" else "channel_deleted"
        await self.sockets.event({"type": kind, "channel": channel.id})

    async def remove_bot(self):
        self.api.revoked = True
        await self.sockets.event({"type": "app_uninstalled"})

    async def disconnect(self, *, warn=True):
        await self.sockets.drop(warn=warn)

    async def command(self, channel, user, line, *, containing="", timeout=PATIENCE):
        exchange = await self.start_command(channel, user, line)
        return await self.result(exchange, containing=containing, timeout=timeout)

    async def press(self, result, user, *, containing="", timeout=PATIENCE):
        exchange = await self.start_press(result, user)
        return await self.result(exchange, containing=containing, timeout=timeout)

    # What follows is Slack's alone.

    async def start_command(self, channel, user, line):
        exchange, url = self._expect_private_answer(channel, user)
        command, _, text = line.partition(" ")
        body = {"command": command, "text": to_mrkdwn(text), "response_url": url}
        where = {"team_id": TEAM, "channel_id": channel.id, "user_id": user.id}
        await self.sockets.send("slash_commands", body | where)
        return exchange

    async def start_press(self, result, user):
        channel, button = result.button
        exchange, url = self._expect_private_answer(channel, user)
        body = {"type": "block_actions", "actions": [button], "response_url": url}
        where = {"team": {"id": TEAM}, "channel": {"id": channel.id}, "user": {"id": user.id}}
        await self.sockets.send("interactive", body | where)
        return exchange

    async def result(self, exchange, *, containing="", timeout=PATIENCE):
        def answered():
            return exchange.parts and containing in "\n".join(exchange.parts)

        try:
            await self._state.until([exchange.key], answered, timeout)
        except TimeoutError:
            raise TimeoutError(f"No answer holds {containing!r}: {exchange.parts}") from None
        button = exchange.button and (self._state.rooms[exchange.key[0]], exchange.button)
        return CommandResult("\n".join(exchange.parts), exchange.private, exchange.files, button)

    async def alert(self, channel, app_name, **content):
        """Another app posts `attachments` or `blocks`."""
        fields = {"subtype": "bot_message", "bot_id": "B0ALERTS", "username": app_name}
        said = self.seed(channel, User("B0ALERTS", app_name), "")
        said.fields = {**fields, "user": None, **content}
        await self.deliver(said)
        return said

    async def unfurl(self, said, **preview):
        before = payload(said)
        said.fields["attachments"] = [{"from_url": "https://example.com", **preview}]
        await self.sockets.changed(said, before)

    async def delete_file(self, said, name):
        """Slack leaves a tombstone in the file's message."""
        before = payload(said)
        [file_id] = [file["id"] for file in said.fields["files"] if file.get("name") == name]
        del self.api.files[file_id], self.api.file_details[file_id]
        said.fields["files"] = [
            {"id": file_id, "mode": "tombstone"} if file["id"] == file_id else file
            for file in said.fields["files"]
        ]
        await self.sockets.event({"type": "file_deleted", "file_id": file_id})
        await self.sockets.changed(said, before)

    async def rename(self, user, name):
        user.name = name
        await self.sockets.event({"type": "user_change", "user": self.api.profile(user)})

    async def move_channel(self, channel):
        old, channel.id = channel.id, self._state.new_id("C")
        channel.conversation = f"slack:{TEAM}:{channel.id}"
        self._state.rooms[channel.id] = self._state.rooms.pop(old)
        ids = {"old_channel_id": old, "new_channel_id": channel.id}
        await self.sockets.event({"type": "channel_id_changed", **ids})

    def host(self, name, content):
        """Store a file, and return it as a message would list it."""
        file_id = self._state.new_id("F")
        media_type = mimetypes.guess_type(name)[0] or "text/plain"
        url = f"{self.api.url}/files/{file_id}"
        self.api.files[file_id] = content
        self.api.file_details[file_id] = {
            "id": file_id,
            "name": name,
            "mimetype": media_type,
            "size": len(content),
            "url_private": f"{url}/viewer" if media_type == "application/pdf" else url,
            "url_private_download": f"{url}/download",
        }
        return self.api.file_details[file_id]

    def fail(self, method, fault, *, times=1):
        """Answer the next calls with an HTTP status, or with one of Slack's error codes."""
        self.api.faults[method].extend([fault] * times)

    def calls(self, method):
        return [arguments for name, arguments in self.requests if name == method]

    async def acknowledged(self):
        await self._state.until(["acknowledgements"], lambda: not self.sockets.unacknowledged, 30)

    async def sent(self, count):
        await self._state.until(["sends"], lambda: len(self.sends) >= count, 10)

    async def typing_shown(self):
        await self._state.until(["indicators"], lambda: self.indicators, 10)

    async def _deliver_mention(self, said, retry):
        mentions_bot = f"<@{BOT.id}>" in said.fields.get("text", said.text)
        if mentions_bot and said.channel.member and said.channel.kind != "im":
            event = {**payload(said), "type": "app_mention", "channel": said.channel.id}
            event.pop("subtype", None)
            await self.sockets.event(event, retry=retry)

    def _expect_private_answer(self, channel, user):
        exchange, url_id = Exchange((channel.id, user.id)), self._state.new_id("R")
        self.api.exchanges[url_id] = self.api.latest_exchange[exchange.key] = exchange
        return exchange, f"{self.api.url}/respond/{url_id}"
