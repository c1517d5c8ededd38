"""Discord on loopback, as the people on it would use it."""

from datetime import UTC, datetime
from time import perf_counter

from aiohttp import web

from tests.fakes import PATIENCE
from tests.fakes.discord.gateway import TOKEN, Gateway
from tests.fakes.discord.http import API, Http, Refusal
from tests.fakes.discord.interactions import Interactions
from tests.fakes.discord.permissions import PermissionControls
from tests.fakes.discord.rest import Rest
from tests.fakes.discord.signals import Signals
from tests.fakes.discord.world import DM, FORUM, PRIVATE_THREAD, PUBLIC_THREAD, TEXT, Account, World


class FakeDiscord(PermissionControls):
    """A `FakeChat`. With `rate_limits`, a channel takes five sends in five seconds."""

    token = TOKEN

    def __init__(self, *, rate_limits=True, message_content=True):
        self.world = World()
        self.world.message_content = message_content
        self._signals = Signals()
        self.http = Http(rate_limits)
        self.gateway = Gateway(self.world, self._signals)
        self.rest = Rest(self.world, self.http, self.gateway, self._signals)
        self.interactions = Interactions(self.world, self.http, self.gateway, self._signals)
        self.pings, self.violations = self.http.pings, self.http.violations
        self.requests = self.http.requests
        self.bot = self.world.bot
        self.home = self.guild("Home")

    async def __aenter__(self):
        app = web.Application(client_max_size=11 << 20)
        app.add_routes(self.rest.routes() + self.interactions.routes())
        app.router.add_get("/gateway", self.gateway.serve)
        app.router.add_get("/attachments/{message_id}/{name}", self._attachment)
        app.router.add_get("/moved/{path:.*}", self._redirect)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, backlog=4096).start()
        self.world.origin = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        self.api_url, self.gateway_url = self.world.origin + API, self.gateway.url
        self.env = {
            "DISCORD_TOKEN": TOKEN,
            "BACKSCROLL_DISCORD_API_URL": self.api_url,
            "BACKSCROLL_DISCORD_GATEWAY_URL": self.gateway_url,
        }
        return self

    async def __aexit__(self, *_):
        await self.gateway.drop(1001)
        await self._runner.cleanup()

    def user(self, name, *, admin=False, bot=False):
        return self.world.add_user(name, admin=admin, bot=bot)

    def channel(self, name, *, guild=None, forum=False, kind=TEXT, members=None, **traits):
        """`traits` are a `topic` and `nsfw`."""
        room = self.world.add_room(name, FORUM if forum else kind, guild or self.home, **traits)
        if members is not None:
            room.restrict_to([*members, self.bot])
        return self._describe("CHANNEL_CREATE", room)

    def update(self, room, **traits):
        """Change a channel's `name`, `topic` or `nsfw`, or a thread's `name`."""
        vars(room).update(traits)
        self._describe("THREAD_UPDATE" if room.parent else "CHANNEL_UPDATE", room)

    def dm(self, user):
        return self.world.dm(user)

    def link(self, said):
        guild = said.room.guild
        return (
            f"https://discord.com/channels/{guild.id if guild else '@me'}/{said.room.id}/{said.id}"
        )

    def seed(self, channel, user, text, *, time=None, thread=None, **extra):
        room, message_id = self._room(channel, thread), self.world.new_id(time)
        return self.world.add_message(room, user, text, message_id, extra=extra)

    def bot_messages(self, channel):
        return list(channel.from_bot.values())

    async def connected(self, count=1, *, timeout=PATIENCE):
        await self._signals.until(
            "sessions",
            lambda: len(self.gateway.live) >= count,
            timeout,
            lambda: f"{len(self.gateway.live)} of {count} bots connected",
        )

    async def say(
        self,
        channel,
        user,
        text,
        *,
        mention=True,
        thread=None,
        files=None,
        reply_to=None,
        ping=True,
        **extra,
    ):
        """`reply_to` is a `Said`; `extra` is fields of Discord's message, such as `embeds`."""
        is_new = thread and thread.id not in self.world.rooms and not thread.thread
        room = self._room(channel, thread)
        if is_new:
            self._describe("THREAD_CREATE", room, newly_created=True)
        if mention and room.type != DM:
            text = f"<@{self.bot.id}> {text}"
        room.archived = None
        message = self.world.add_message(
            room,
            user,
            text,
            reply_to=reply_to and reply_to.id,
            ping=ping,
            files=files or {},
            extra=extra,
            sent_at=perf_counter(),
        )
        self.gateway.dispatch_message("MESSAGE_CREATE", message)
        return message

    async def answer_to(self, said, *, containing="", timeout=PATIENCE):
        def text():
            return "\n".join(part.text for part in self.answer_parts(said))

        await self._signals.until(
            said.id,
            lambda: text() and containing in text(),
            timeout,
            lambda: f"No answer holding {containing!r}; so far: {text()!r}",
        )
        return text()

    async def edit(self, said, text, *, mention=None):
        """A leading mention of the bot stays, unless `mention` is False."""
        prefix = f"<@{self.bot.id}> "
        keep = said.text.startswith(prefix) if mention is None else mention
        said.text, said.edited = prefix * keep + text, datetime.now(UTC).isoformat()
        self.gateway.dispatch_message("MESSAGE_UPDATE", said)

    async def delete(self, said):
        self.world.remove_message(said)
        self.gateway.dispatch_deletion("MESSAGE_DELETE", said.room, id=said.id)

    async def delete_channel(self, channel):
        """A channel or a thread."""
        del self.world.rooms[channel.id], channel.guild.rooms[channel.id]
        event = "THREAD_DELETE" if channel.parent else "CHANNEL_DELETE"
        self.gateway.dispatch(channel.guild, event, self.world.room_json(channel))

    async def remove_bot(self):
        del self.world.guilds[self.home.id]
        self.gateway.dispatch(self.home, "GUILD_DELETE", {"id": self.home.id})

    async def disconnect(self, *, code=4000, resumable=True):
        if not resumable:
            self.gateway.sessions = {}
        await self.gateway.drop(code)

    async def command(self, channel, user, line, *, containing="", timeout=PATIENCE):
        token = await self.interactions.use_command(channel, user, line, timeout)
        return await self.interactions.answer(token, containing, timeout)

    async def press(self, result, user):
        """`result` may also be a message from the bot that has a button."""
        button = getattr(result, "button", None)
        button = button or result.extra["components"][0]["components"][0]["custom_id"]
        return await self.interactions.answer(
            self.interactions.press(result.room, user, button), "", 10
        )

    # The rest is particular to Discord.

    def guild(self, name):
        """Another server. `home` is on shard 0, and each new one on the next."""
        guild = self.world.add_guild(name)
        self.gateway.dispatch(guild, "GUILD_CREATE", self.gateway.guild_create(guild))
        return guild

    def answer_parts(self, said):
        """The bot's messages in reply to `said`, each with its `sent_at` and `edited_at`."""
        return list(self.world.answers.get(said.id, {}).values())

    def private_thread(self, channel, name):
        room = self.world.add_room(name, PRIVATE_THREAD, channel.guild, parent=channel)
        return self._describe("THREAD_CREATE", room)

    def forum_post(self, forum, user, text, *, title="post"):
        """Seed a post, and return its root to use as a `thread`."""
        room = self.world.add_room(title, PUBLIC_THREAD, forum.guild, parent=forum)
        return self.world.add_message(room, user, text, room.id)

    def start_thread(self, channel, user, title, *, under=None, text=""):
        """Start a thread `under` a message, or under none, or a forum post that says `text`."""
        room = self.world.add_room(
            title, PUBLIC_THREAD, channel.guild, under and under.id, parent=channel
        )
        self._describe("THREAD_CREATE", room, newly_created=True)
        if under:
            return under
        if channel.type == FORUM:
            root = self.world.add_message(room, user, text, room.id)
        else:
            notice = {"type": 18, "message_reference": {"channel_id": room.id}}
            root = self.world.add_message(channel, user, title, room.id, extra=notice)
        self.gateway.dispatch_message("MESSAGE_CREATE", root)
        return root

    def webhook(self, *names):
        """The speakers of one webhook, which share its ID."""
        webhook_id = self.world.new_id()
        return [Account(webhook_id, name, bot=True, webhook=True) for name in names]

    async def forward(self, channel, user, said):
        """A forward is a copy that names no author."""
        original = self.world.message_json(said)
        copied = ("type", "content", "embeds", "attachments", "mentions", "edited_timestamp")
        snapshot = {key: original[key] for key in copied}
        snapshot["timestamp"] = datetime.now(UTC).isoformat()
        return await self.say(
            channel,
            user,
            "",
            mention=False,
            message_snapshots=[{"message": snapshot}],
            message_reference={"type": 1, "message_id": said.id, "channel_id": said.room.id},
        )

    async def unfurl(self, said, url, title, description=None):
        """A link's preview comes after its message, as an update that is not marked as an edit."""
        preview = {"type": "link", "url": url, "title": title, "description": description}
        said.extra["embeds"] = [*said.extra.get("embeds", []), preview]
        self.gateway.dispatch_message("MESSAGE_UPDATE", said)

    def thread(self, root):
        return self.world.rooms[root.id]

    def archive(self, thread, *, time=None):
        thread.archived = time or datetime.now(UTC)
        self._describe("THREAD_UPDATE", thread)

    async def bulk_delete(self, messages):
        for message in messages:
            self.world.remove_message(message)
        ids = [message.id for message in messages]
        self.gateway.dispatch_deletion("MESSAGE_DELETE_BULK", messages[0].room, ids=ids)

    def fail(self, method, route, status, *, code=0, times=1, retry_after=0.01):
        """Refuse the next requests to a route, such as `/channels/{channel_id}/messages`."""
        refusal = Refusal(status, code, retry_after=retry_after)
        self.http.faults[method, route].extend([refusal] * times)

    def _room(self, channel, root):
        if root is None:
            return channel
        # Discord offers the message's first words as the title.
        title = root.text.replace(f"<@{self.bot.id}>", f"@{self.bot.name}")[:40] or "thread"
        return self.world.rooms.get(root.thread or root.id) or self.world.add_room(
            title, PUBLIC_THREAD, channel.guild, root.id, parent=channel
        )

    def _describe(self, event, room, **extra):
        self.gateway.dispatch(room.guild, event, self.world.room_json(room) | extra)
        return room

    async def _attachment(self, request):
        message = self.world.messages.get(request.match_info["message_id"])
        if message is None:
            raise web.HTTPNotFound
        return web.Response(body=message.files[request.match_info["name"]])

    async def _redirect(self, request):
        raise web.HTTPFound(f"/{request.match_info['path']}")
