"""What the fake Discord holds, and the JSON in which Discord would describe it."""

import re
from bisect import bisect_left, insort
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import count
from mimetypes import guess_type
from urllib.parse import quote

from discord import Permissions

from tests.fakes.chat import Channel, Said, User

TEXT, DM, PUBLIC_THREAD, PRIVATE_THREAD, FORUM = 0, 1, 11, 12, 15
EVERYONE = Permissions(
    view_channel=True,
    send_messages=True,
    send_messages_in_threads=True,
    read_message_history=True,
    attach_files=True,
)
ADMIN = EVERYONE | Permissions(manage_channels=True)
_EPOCH_MS = 1_420_070_400_000
_LONG_AGO = "2020-01-01T00:00:00+00:00"


@dataclass
class Account(User):
    bot: bool = False
    nick: str | None = None
    accepts_dms: bool = True


@dataclass
class Guild:
    id: str
    name: str
    bot_role: str
    admin_role: str
    rooms: dict = field(default_factory=dict)


@dataclass(eq=False, repr=False)
class Room(Channel):
    """A channel, DM or thread."""

    type: int = TEXT
    guild: Guild | None = None
    parent: "Room | None" = None
    recipient: Account | None = None
    archived: datetime | None = None
    denied: Permissions = field(default_factory=Permissions.none)
    message_ids: list = field(default_factory=list)
    from_bot: dict = field(default_factory=dict)

    @property
    def home(self):
        """The room whose conversation this is part of."""
        return self.parent if self.type == PUBLIC_THREAD else self


@dataclass
class Message(Said):
    room: Room | None = None
    reply_to: str | None = None
    ping: bool = True
    edited: str | None = None
    files: dict = field(default_factory=dict)
    extra: dict = field(default_factory=dict)
    """Fields of Discord's message object, such as `embeds`, `components` and `type`."""
    sent_at: float = 0
    edited_at: float = 0
    """Like `sent_at`, by `time.perf_counter`."""


class World:
    def __init__(self):
        self._serial = count()
        self.origin = ""
        self.message_content = True
        self.guilds, self.rooms, self.messages, self.users = {}, {}, {}, {}
        self.answers = {}
        self.bot = self.add_user("Backscroll", bot=True)

    def new_id(self, time=None):
        milliseconds = int((time or datetime.now(UTC)).timestamp() * 1000) - _EPOCH_MS
        return str(milliseconds << 22 | next(self._serial) % (1 << 22))

    def add_user(self, name, **traits):
        user = Account(self.new_id(), name, **traits)
        self.users[user.id] = user
        return user

    def add_guild(self, name):
        # Successive guilds fall to successive shards.
        guild_id = str((720_720_000 + len(self.guilds)) << 22)
        guild = self.guilds[guild_id] = Guild(guild_id, name, self.new_id(), self.new_id())
        return guild

    def add_room(self, name, kind, guild, room_id=None, **traits):
        room_id = room_id or self.new_id()
        conversation = f"discord:{guild.id if guild else '@me'}:{room_id}"
        room = self.rooms[room_id] = Room(room_id, name, conversation, kind, guild, **traits)
        room.conversation = room.home.conversation
        if guild:
            guild.rooms[room_id] = room
        return room

    def dm(self, user):
        room_id = str(int(user.id) + (1 << 21))
        return self.rooms.get(room_id) or self.add_room("", DM, None, room_id, recipient=user)

    def add_message(self, room, user, text, message_id=None, **traits):
        thread = room.id if room.type == PUBLIC_THREAD else None
        message = Message(
            message_id or self.new_id(), room.home, user, text, thread, room, **traits
        )
        self.messages[message.id] = message
        insort(room.message_ids, int(message.id))
        if user is self.bot:
            room.home.from_bot[message.id] = message
            if message.reply_to:
                self.answers.setdefault(message.reply_to, {})[message.id] = message
        return message

    def remove_message(self, message):
        ids = message.room.message_ids
        del self.messages[message.id], ids[bisect_left(ids, int(message.id))]
        message.channel.from_bot.pop(message.id, None)
        self.answers.get(message.reply_to, {}).pop(message.id, None)

    def user_json(self, user):
        handle = user.name if user.bot else user.name.lower()
        names = {"username": handle, "global_name": None if user.bot else user.name}
        return {"id": user.id, **names, "discriminator": "0", "avatar": None, "bot": user.bot}

    def member_json(self, user, guild):
        roles = [guild.bot_role] if user is self.bot else [guild.admin_role] * user.admin
        member = {"roles": roles, "nick": user.nick, "joined_at": _LONG_AGO, "flags": 0}
        return member | {"user": self.user_json(user)}

    def guild_json(self, guild):
        roles = [
            {"id": guild.id, "name": "@everyone", "permissions": str(EVERYONE.value)},
            {"id": guild.admin_role, "name": "Admins", "permissions": str(ADMIN.value)},
            {"id": guild.bot_role, "name": self.bot.name, "tags": {"bot_id": self.bot.id}},
        ]
        return {"id": guild.id, "name": guild.name, "owner_id": "1", "roles": roles}

    def channels_json(self, guild):
        return [self.room_json(room) for room in guild.rooms.values() if not room.parent]

    def active_threads_json(self, guild):
        rooms = guild.rooms.values()
        return [self.room_json(room) for room in rooms if room.parent and not room.archived]

    def room_json(self, room):
        data = {"id": room.id, "type": room.type}
        if room.type == DM:
            return data | {"recipients": [self.user_json(room.recipient)]}
        last = str(room.message_ids[-1]) if room.message_ids else None
        data |= {"guild_id": room.guild.id, "name": room.name, "last_message_id": last}
        if not room.parent:
            denial = {"id": self.bot.id, "type": 1, "allow": "0", "deny": str(room.denied.value)}
            return data | {"position": 0, "permission_overwrites": [denial]}
        metadata = {
            "archived": bool(room.archived),
            "auto_archive_duration": 1440,
            "archive_timestamp": room.archived.isoformat() if room.archived else _LONG_AGO,
        }
        counts = {"message_count": len(room.message_ids), "member_count": 1}
        return (
            data
            | counts
            | {"parent_id": room.parent.id, "owner_id": "1", "thread_metadata": metadata}
        )

    def message_json(self, message, *, live=False, content=None, nested=False):
        """Only a `live` event names the guild and its members. `content` is the intent."""
        room, replied = message.room, self.messages.get(message.reply_to)
        mentioned = {id: self.users.get(id) for id in re.findall(r"<@!?(\d+)>", message.text)}
        if replied and message.ping:
            mentioned[replied.user.id] = replied.user
        guild = room.guild if live else None
        data = {
            "id": message.id,
            "channel_id": room.id,
            "type": 19 if message.reply_to else 0,
            "author": self.user_json(message.user),
            "content": message.text,
            "edited_timestamp": message.edited,
            "mention_everyone": "@everyone" in message.text,
            "mention_roles": re.findall(r"<@&(\d+)>", message.text),
            "mentions": [
                self.user_json(user) | ({"member": self.member_json(user, guild)} if guild else {})
                for user in mentioned.values()
                if user
            ],
            "attachments": [self._attachment_json(message, name) for name in message.files],
            "embeds": [],
            **message.extra,
        }
        if guild:
            data |= {"guild_id": guild.id, "member": self.member_json(message.user, guild)}
        if message.reply_to:
            data["message_reference"] = {"message_id": message.reply_to, "channel_id": room.id}
            if not nested:
                data["referenced_message"] = replied and self.message_json(
                    replied, content=content, nested=True
                )
        exempt = room.type == DM or message.user is self.bot or self.bot.id in mentioned
        if not (exempt or (self.message_content if content is None else content)):
            data |= {"content": "", "embeds": [], "attachments": [], "components": []}
            data.pop("message_snapshots", None)
        return data

    def _attachment_json(self, message, name):
        url = f"{self.origin}/attachments/{message.id}/{quote(name)}"
        size = len(message.files[name])
        file = {"id": message.id, "filename": name, "size": size, "url": url, "proxy_url": url}
        return file | {"content_type": guess_type(name)[0]}
