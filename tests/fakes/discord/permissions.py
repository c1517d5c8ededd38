"""Roles, overwrites and membership, as a server's admins would change them."""

from contextlib import contextmanager

from discord import Permissions

from tests.fakes.discord.world import Role


def _bits(names):
    return Permissions(**dict.fromkeys(names, True)).value


class PermissionControls:
    """Part of `FakeDiscord`. Permissions go by discord.py's names.

    Every user is in every server until they `leave`. As on Discord, the bot hears nothing when
    someone else leaves or their roles change.
    """

    def can_view(self, user, channel):
        return self.world.permissions(user, channel).view_channel

    def can_read(self, user, channel):
        """Whether Discord would show this user the channel's history."""
        return self.world.can_read(user, channel)

    def everyone(self, guild=None):
        guild = guild or self.home
        return guild.roles[guild.id]

    def role(self, name, *permissions, guild=None):
        role = Role(self.world.new_id(), name, _bits(permissions), guild or self.home)
        role.guild.roles[role.id] = role
        self._describe_role("GUILD_ROLE_CREATE", role)
        return role

    def set_permissions(self, role, *permissions):
        with self._changing(role.guild):
            role.permissions = _bits(permissions)
            self._describe_role("GUILD_ROLE_UPDATE", role)

    def delete_role(self, role):
        guild = role.guild
        with self._changing(guild):
            del guild.roles[role.id]
            for held in guild.held.values():
                held.discard(role.id)
            event = {"guild_id": guild.id, "role_id": role.id}
            self.gateway.dispatch(guild, "GUILD_ROLE_DELETE", event)

    def set_roles(self, user, *roles, guild=None):
        """This also brings back someone who left."""
        guild = guild or (roles[0].guild if roles else self.home)
        with self._changing(guild):
            guild.absent.discard(user.id)
            guild.held[user.id] = {role.id for role in roles}
            if user is self.bot:
                member = self.world.member_json(user, guild) | {"guild_id": guild.id}
                self.gateway.dispatch(guild, "GUILD_MEMBER_UPDATE", member)

    def leave(self, user, guild=None):
        (guild or self.home).absent.add(user.id)

    def set_owner(self, user, guild=None):
        guild = guild or self.home
        guild.owner_id = user.id
        self.gateway.dispatch(guild, "GUILD_UPDATE", self.world.guild_json(guild))

    def overwrite(self, channel, target, *, allow=(), deny=()):
        """`target` is a role or a user."""
        kind = 0 if isinstance(target, Role) else 1
        channel.overwrites[target.id] = kind, _bits(allow), _bits(deny)
        self._describe("CHANNEL_UPDATE", channel)

    def deny(self, channel, *permissions):
        """Take permissions from the bot; none gives them all back."""
        self.overwrite(channel, self.bot, deny=permissions)

    def private_channel(self, name, members, *, guild=None):
        return self.channel(name, guild=guild, members=members)

    def set_members(self, channel, members):
        """Make a channel or a private thread private to these users and the bot."""
        if channel.parent:
            channel.members = {user.id for user in members}
        else:
            channel.restrict_to([*members, self.bot])
            self._describe("CHANNEL_UPDATE", channel)

    def make_public(self, channel):
        channel.overwrites.clear()
        self._describe("CHANNEL_UPDATE", channel)

    def _describe_role(self, event, role):
        data = {"guild_id": role.guild.id, "role": self.world.role_json(role)}
        self.gateway.dispatch(role.guild, event, data)

    @contextmanager
    def _changing(self, guild):
        """Discord describes a channel anew when it becomes hidden from the bot, or shown."""
        channels = [room for room in guild.rooms.values() if not room.parent]
        before = [self.can_view(self.bot, room) for room in channels]
        yield
        for room, was_visible in zip(channels, before, strict=True):
            if self.can_view(self.bot, room) != was_visible:
                self._describe("CHANNEL_UPDATE", room)
