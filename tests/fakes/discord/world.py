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

TEXT, DM, VOICE, CATEGORY, PUBLIC_THREAD, PRIVATE_THREAD, FORUM = 0, 1, 2, 4, 11, 12, 15
EVERYONE = Permissions(
    view_channel=True,
    send_messages=True,
    send_messages_in_threads=True,
    read_message_history=True,
    attach_files=True,
    connect=True,
)
ADMIN = Permissions(manage_channels=True, manage_guild=True)
_VIEW = Permissions.view_channel.flag
_HIDDEN = 1 << 17
_EPOCH_MS = 1_420_070_400_000
_LONG_AGO = "2020-01-01T00:00:00+00:00"


@dataclass
class Account(User):
    bot: bool = False
    nick: str | None = None
    accepts_dms: bool = True
    webhook: bool = False


@dataclass
class Guild:
    id: str
    name: str
    bot_role: str
    admin_role: str
    owner_id: str = "1"
    rooms: dict = field(default_factory=dict)
    roles: dict = field(default_factory=dict)
    held: dict = field(default_factory=dict)
    """Each user's role IDs, besides those of an admin or the bot."""
    absent: set = field(default_factory=set)


@dataclass(eq=False, repr=False)
class Role:
    id: str
    name: str
    permissions: int
    guild: Guild


@dataclass(eq=False, repr=False)
class Room(Channel):
    """A channel, DM or thread."""

    type: int = TEXT
    guild: Guild | None = None
    parent: "Room | None" = None
    recipient: Account | None = None
    archived: datetime | None = None
    created: datetime = field(default_factory=lambda: datetime.now(UTC))
    topic: str | None = None
    nsfw: bool = False
    overwrites: dict = field(default_factory=dict)
    """By role or user ID: the overwrite's type, what it allows and what it denies."""
    members: set = field(default_factory=set)
    """The IDs of a private thread's members."""
    message_ids: list = field(default_factory=list)
    from_bot: dict = field(default_factory=dict)

    @property
    def home(self):
        """The room whose conversation this is part of."""
        return self.parent if self.type == PUBLIC_THREAD else self

    def restrict_to(self, users):
        allowed = {user.id: (1, _VIEW, 0) for user in users}
        self.overwrites = {self.guild.id: (0, 0, _VIEW), **allowed}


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
        for role in (
            Role(guild.id, "@everyone", EVERYONE.value, guild),
            Role(guild.admin_role, "Admins", ADMIN.value, guild),
            Role(guild.bot_role, self.bot.name, 0, guild),
        ):
            guild.roles[role.id] = role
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
        if room.type == PRIVATE_THREAD:
            room.members.add(user.id)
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

    def role_ids(self, user, guild):
        built_in = [guild.bot_role] if user is self.bot else [guild.admin_role] * user.admin
        return [*built_in, *sorted(guild.held.get(user.id, ()))]

    def permissions(self, user, room):
        """Computed step by step as in Discord's docs, under Permission Overwrites."""
        guild = room.guild
        if guild is None:
            return EVERYONE if user in (room.recipient, self.bot) else Permissions.none()
        if user.id in guild.absent:
            return Permissions.none()
        roles = self.role_ids(user, guild)
        bits = guild.roles[guild.id].permissions
        for role_id in roles:
            bits |= guild.roles[role_id].permissions
        if user.id == guild.owner_id or Permissions(bits).administrator:
            return Permissions.all()
        overwrites = (room.parent or room).overwrites
        for targets in ([guild.id], roles, [user.id]):
            applying = [overwrites[target] for target in targets if target in overwrites]
            for _, _, deny in applying:
                bits &= ~deny
            for _, allow, _ in applying:
                bits |= allow
        granted = Permissions(bits)
        invited = user is self.bot or user.id in room.members or granted.manage_threads
        if not granted.view_channel or (room.type == PRIVATE_THREAD and not invited):
            return Permissions.none()
        return granted

    def can_read(self, user, room):
        granted = self.permissions(user, room)
        return granted.read_message_history and (granted.connect or room.type != VOICE)

    def user_json(self, user):
        handle = user.name if user.bot else user.name.lower()
        names = {"username": handle, "global_name": None if user.bot else user.name}
        tag = "0000" if user.webhook else "0"
        return {"id": user.id, **names, "discriminator": tag, "avatar": None, "bot": user.bot}

    def member_json(self, user, guild):
        roles = self.role_ids(user, guild)
        member = {"roles": roles, "nick": user.nick, "joined_at": _LONG_AGO, "flags": 0}
        return member | {"user": self.user_json(user)}

    def role_json(self, role):
        data = {"id": role.id, "name": role.name, "permissions": str(role.permissions)}
        return data | ({"tags": {"bot_id": self.bot.id}} if role.id == role.guild.bot_role else {})

    def guild_json(self, guild):
        roles = [*map(self.role_json, guild.roles.values())]
        return {"id": guild.id, "name": guild.name, "owner_id": guild.owner_id, "roles": roles}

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
            return data | self._channel_json(room)
        metadata = {
            "archived": bool(room.archived),
            "create_timestamp": room.created.isoformat(),
            "auto_archive_duration": 1440,
            "archive_timestamp": room.archived.isoformat() if room.archived else _LONG_AGO,
        }
        counts = {"message_count": len(room.message_ids), "member_count": 1}
        return (
            data
            | counts
            | {"parent_id": room.parent.id, "owner_id": "1", "thread_metadata": metadata}
        )

    def _channel_json(self, room):
        data, overwrites = {"topic": room.topic, "nsfw": room.nsfw}, room.overwrites
        if not self.permissions(self.bot, room).view_channel:
            data = {"name": "___hidden___", "flags": _HIDDEN}
            overwrites = {room.guild.id: (0, 0, _VIEW)}
        if room.type == VOICE:
            data |= {"bitrate": 64000, "user_limit": 0}
        listed = [
            {"id": target, "type": kind, "allow": str(allow), "deny": str(deny)}
            for target, (kind, allow, deny) in overwrites.items()
        ]
        return data | {"position": 0, "permission_overwrites": listed}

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
        if message.user.webhook:
            data["webhook_id"] = message.user.id
        if (thread := self.rooms.get(message.id)) and thread is not room:
            data["thread"] = self.room_json(thread)
        if guild and message.user.webhook:
            data["guild_id"] = guild.id
        elif guild:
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
