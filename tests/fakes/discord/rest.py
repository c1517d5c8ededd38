"""Discord's REST endpoints for the application, guilds, channels and messages."""

from bisect import bisect_left, bisect_right
from datetime import UTC, datetime
from time import perf_counter

from tests.fakes.discord.http import Refusal
from tests.fakes.discord.world import FORUM, PUBLIC_THREAD, VOICE

_MESSAGE_CONTENT_LIMITED = 1 << 19


class Rest:
    def __init__(self, world, http, gateway, signals):
        self._world, self._http, self._gateway, self._signals = world, http, gateway, signals
        self.application = {"bot_public": False}
        self.shards = 1
        self._by_nonce = {}

    def routes(self):
        world, messages = self._world, "/channels/{channel_id}/messages"
        table = [
            ("GET", "/users/@me", lambda _: world.user_json(world.bot)),
            ("GET", "/oauth2/applications/@me", self._application),
            ("GET", "/gateway/bot", self._gateway_bot),
            ("GET", "/users/@me/guilds", lambda _: [*map(world.guild_json, world.guilds.values())]),
            ("GET", "/users/{user_id}", lambda _, id: world.user_json(world.users[id])),
            ("POST", "/users/@me/channels", self._open_dm),
            ("GET", "/guilds/{guild_id}", self._guild),
            (
                "GET",
                "/guilds/{guild_id}/channels",
                lambda _, id: world.channels_json(world.guilds[id]),
            ),
            ("GET", "/guilds/{guild_id}/members/{user_id}", self._member),
            ("GET", "/guilds/{guild_id}/threads/active", self._active_threads),
            ("GET", "/channels/{channel_id}", lambda _, id: world.room_json(self._room(id))),
            ("PATCH", "/channels/{channel_id}", self._reopen),
            ("GET", "/channels/{channel_id}/threads/archived/public", self._archived_threads),
            ("GET", "/channels/{channel_id}/thread-members/{user_id}", self._thread_member),
            ("POST", "/channels/{channel_id}/threads", self._start_forum_post),
            ("POST", "/channels/{channel_id}/typing", self._typing),
            ("GET", messages, self._history),
            ("POST", messages, self._send),
            ("GET", messages + "/{message_id}", self._fetch),
            ("PATCH", messages + "/{message_id}", self._edit),
            ("DELETE", messages + "/{message_id}", self._delete),
        ]
        return [self._http.route(*row) for row in table]

    def _guild(self, request, guild_id):
        if guild_id not in self._world.guilds:
            raise Refusal(404, 10004, "Unknown Guild")
        return self._world.guild_json(self._world.guilds[guild_id])

    def _room(self, room_id):
        if room_id not in self._world.rooms:
            raise Refusal(404, 10003, "Unknown Channel")
        room = self._world.rooms[room_id]
        if self._denied(room).view_channel:
            raise Refusal(403, 50001, "Missing Access")
        return room

    def _denied(self, room):
        return ~self._world.permissions(self._world.bot, room)

    def _message(self, room_id, message_id):
        room, message = self._room(room_id), self._world.messages.get(message_id)
        if message is None or message.room is not room:
            raise Refusal(404, 10008, "Unknown Message")
        return message

    def _application(self, _):
        bot = self._world.bot
        return {
            "id": bot.id,
            "name": bot.name,
            "description": "",
            "icon": None,
            "bot_require_code_grant": False,
            "owner": self._world.user_json(bot),
            "verify_key": "",
            "flags": _MESSAGE_CONTENT_LIMITED if self._world.message_content else 0,
            **self.application,
        }

    def _gateway_bot(self, _):
        return {"url": self._gateway.url, "shards": self.shards, "session_start_limit": {}}

    def _open_dm(self, request):
        user = self._world.users[str(request.body["recipient_id"])]
        return self._world.room_json(self._world.dm(user))

    def _member(self, _, guild_id, user_id):
        guild = self._world.guilds.get(guild_id)
        if guild is None:
            raise Refusal(404, 10004, "Unknown Guild")
        if user_id in guild.absent or user_id not in self._world.users:
            raise Refusal(404, 10007, "Unknown Member")
        return self._world.member_json(self._world.users[user_id], guild)

    def _thread_member(self, _, room_id, user_id):
        if user_id not in self._room(room_id).members:
            raise Refusal(404, 10007, "Unknown Member")
        return {"id": room_id, "user_id": user_id, "flags": 0}

    def _start_forum_post(self, request, room_id):
        forum, world, first = self._room(room_id), self._world, request.body["message"]
        if self._denied(forum).send_messages:
            raise Refusal(403, 50013, "Missing Permissions")
        post = world.add_room(request.body["name"], PUBLIC_THREAD, forum.guild, parent=forum)
        root = world.add_message(post, world.bot, self._http.inspect_message(first), post.id)
        self._gateway.dispatch(forum.guild, "THREAD_CREATE", world.room_json(post))
        return world.room_json(post) | {"message": self._publish("MESSAGE_CREATE", root)}

    def _active_threads(self, _, guild_id):
        threads = self._world.active_threads_json(self._world.guilds[guild_id])
        return {"threads": threads, "members": []}

    def _archived_threads(self, request, room_id):
        parent, before = self._room(room_id), request.query.get("before")
        threads = [
            room
            for room in parent.guild.rooms.values()
            if room.parent is parent and room.type == PUBLIC_THREAD and room.archived
            if not before or room.archived < datetime.fromisoformat(before)
        ]
        threads.sort(key=lambda room: room.archived, reverse=True)
        limit = int(request.query.get("limit", 50))
        page = [self._world.room_json(room) for room in threads[:limit]]
        return {"threads": page, "members": [], "has_more": len(threads) > limit}

    def _reopen(self, request, room_id):
        room = self._room(room_id)
        if request.body == {"archived": False}:
            room.archived = None
        return self._world.room_json(room)

    def _typing(self, _, room_id):
        self._room(room_id)

    def _history(self, request, room_id):
        room, query = self._room(room_id), request.query
        limit, ids = int(query.get("limit", 50)), room.message_ids
        if not 1 <= limit <= 100 or room.type == FORUM:
            raise self._http.violation(
                50035, f"History of {limit} from a channel of type {room.type}"
            )
        if room.type == VOICE and self._denied(room).connect:
            raise Refusal(403, 50001, "Missing Access")
        if self._denied(room).read_message_history:
            return []
        if "after" in query:
            start = bisect_right(ids, int(query["after"]))
            page = ids[start : start + limit]
        else:
            end = bisect_left(ids, int(query.get("before", 1 << 63)))
            page = ids[max(0, end - limit) : end]
        return [self._world.message_json(self._world.messages[str(id)]) for id in reversed(page)]

    def _fetch(self, _, room_id, message_id):
        return self._world.message_json(self._message(room_id, message_id))

    def _send(self, request, room_id):
        room, body = self._room(room_id), request.body
        denied = self._denied(room)
        if denied.send_messages_in_threads if room.parent else denied.send_messages:
            raise Refusal(403, 50013, "Missing Permissions")
        if room.recipient and not room.recipient.accepts_dms:
            raise Refusal(403, 50007, "Cannot send messages to this user")
        if room.type == FORUM:
            raise self._http.violation(50008, "A message sent to a forum")
        if body.get("enforce_nonce") and (posted := self._by_nonce.get(body["nonce"])):
            return self._world.message_json(posted)
        message = self._by_nonce[body.get("nonce")] = self._world.add_message(
            room,
            self._world.bot,
            self._http.inspect_message(body, request.files),
            reply_to=self._replied_id(room, body.get("message_reference")),
            ping=False,
            files=request.files,
            extra={key: body[key] for key in ("flags", "components") if key in body},
            sent_at=perf_counter(),
        )
        room.archived = None
        return self._publish("MESSAGE_CREATE", message)

    def _replied_id(self, room, reference):
        if not reference:
            return None
        if self._denied(room).read_message_history:
            raise Refusal(400, 160002, "Cannot reply without permission to read message history")
        replied = self._world.messages.get(str(reference["message_id"]))
        if replied and replied.room is room:
            return replied.id
        if reference.get("fail_if_not_exists", True):
            raise Refusal(400, 50035, "Unknown message")
        return None

    def _edit(self, request, room_id, message_id):
        message = self._message(room_id, message_id)
        if message.user is not self._world.bot:
            raise self._http.violation(50005, "An edit of someone else's message")
        if message.room.archived:
            raise Refusal(400, 50083, "Thread is archived")
        message.text = self._http.inspect_message(request.body)
        message.edited, message.edited_at = datetime.now(UTC).isoformat(), perf_counter()
        return self._publish("MESSAGE_UPDATE", message)

    def _delete(self, _, room_id, message_id):
        message = self._message(room_id, message_id)
        self._world.remove_message(message)
        self._gateway.dispatch_deletion("MESSAGE_DELETE", message.room, id=message.id)

    def _publish(self, event, message):
        self._gateway.dispatch_message(event, message)
        self._signals.notify(message.reply_to)
        return self._world.message_json(message)
