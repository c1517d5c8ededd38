"""Who may read a channel, worked out from a server's roles and the channel's overwrites.

Discord will not list a server's members without a privileged intent. So a comparison of two
channels covers every combination of roles that anyone could hold. A combination is an integer,
with one bit for each role.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import discord
from cachetools import LRUCache
from discord.abc import GuildChannel

_ADMINISTRATOR = discord.Permissions.administrator.flag
_VIEW = discord.Permissions.view_channel.flag
_READ = (_VIEW, discord.Permissions.read_message_history.flag)
_READ_VOICE = (*_READ, discord.Permissions.connect.flag)
_MANAGE_THREADS = discord.Permissions.manage_threads.flag
_EVERYONE = 1
_MEMBER_OVERWRITE = 1
# Discord gives a channel this name, and made-up overwrites, when the bot may not see it.
_HIDDEN_NAME = "___hidden___"
_SERVERS_KEPT = 256
_RULES_KEPT = 2048


class Member(NamedTuple):
    id: int
    roles: int


@dataclass(frozen=True, slots=True)
class _Grant:
    """How one permission is decided in one channel. Each field outranks those below it."""

    members: Mapping[int, bool]
    allowed: int
    denied: int
    default: int
    """The roles that have the permission once the overwrite for @everyone is applied."""

    def is_held_by(self, member: Member) -> bool:
        by_role = member.roles & self.allowed or (
            not member.roles & self.denied and member.roles & self.default
        )
        return self.members.get(member.id, bool(by_role))

    def ways_to_hold(self, member_id: int) -> list[tuple[int, int]]:
        """Each way is the roles of which to have one, and the roles of which to have none."""
        if member_id in self.members:
            return [(_EVERYONE, 0)] if self.members[member_id] else []
        return [(self.allowed, 0), (self.default, self.denied)]

    def ways_to_lack(self, member_id: int) -> list[tuple[int, int]]:
        if member_id in self.members:
            return [] if self.members[member_id] else [(_EVERYONE, 0)]
        return [(self.denied, self.allowed), (_EVERYONE, self.allowed | self.default)]


@dataclass(frozen=True, slots=True, eq=False)
class Rules:
    """One channel's permissions. Channels with the same overwrites share one object."""

    view: _Grant
    read: tuple[_Grant, ...]
    manage_threads: _Grant


class Server:
    """A server's roles at one moment."""

    def __init__(
        self,
        guild_id: int,
        owner_id: int | None,
        bot_role: int | None,
        roles: tuple[tuple[int, int], ...],
    ) -> None:
        self._id = guild_id
        self._owner_id = owner_id
        self._bits = {role: 2 << index for index, (role, _) in enumerate(roles)}
        self._bits[guild_id] = _EVERYONE
        self._having = {
            flag: sum(self._bits[role] for role, granted in roles if granted & flag)
            for flag in (*_READ_VOICE, _MANAGE_THREADS, _ADMINISTRATOR)
        }
        # Administrators read everything, and nobody else can be given the bot's own role.
        self._exempt = self._having[_ADMINISTRATOR] | self._bits.get(bot_role or 0, 0)
        self._rules: LRUCache[object, Rules] = LRUCache(_RULES_KEPT)

    @staticmethod
    def of(guild: discord.Guild) -> "Server":
        """Cached by everything that it is made from, so it cannot be out of date."""
        roles = tuple((role.id, role.permissions.value) for role in guild.roles)
        bot_role = guild.self_role
        return _server(guild.id, guild.owner_id, bot_role and bot_role.id, roles)

    def member(self, member_id: int, role_ids: Iterable[int]) -> Member:
        return Member(member_id, sum({_EVERYONE, *(self._bits.get(role, 0) for role in role_ids)}))

    def rules(self, channel: GuildChannel) -> Rules:
        # The public `overwrites` is about a hundred times slower.
        overwrites = tuple([(o.id, o.type, o.allow, o.deny) for o in channel._overwrites])
        needed = _READ_VOICE if isinstance(channel, discord.channel.VocalGuildChannel) else _READ
        rules = self._rules.get((overwrites, needed))
        if rules is None:
            read = tuple(self._grant(flag, overwrites) for flag in needed)
            rules = Rules(read[0], read, self._grant(_MANAGE_THREADS, overwrites))
            self._rules[overwrites, needed] = rules
        return rules

    def can_view(self, member: Member, rules: Rules) -> bool:
        return self._holds(member, [rules.view])

    def can_read(self, member: Member, rules: Rules) -> bool:
        return self._holds(member, rules.read)

    def can_manage_threads(self, member: Member, rules: Rules) -> bool:
        return self._holds(member, [rules.manage_threads])

    def roles_could_leak(self, source: Rules, destination: Rules) -> bool:
        """Whether some combination of roles views `destination` but cannot read `source`."""
        return self._could_leak(source, destination, member_id=0)

    def members_in_doubt(self, source: Rules, destination: Rules) -> set[int]:
        """Those with an overwrite of their own, for whom the answer depends on their roles."""
        named = set(destination.view.members).union(*(grant.members for grant in source.read))
        named.discard(self._owner_id or 0)
        return {member for member in named if self._could_leak(source, destination, member)}

    def _holds(self, member: Member, grants: Iterable[_Grant]) -> bool:
        if member.id == self._owner_id or member.roles & self._having[_ADMINISTRATOR]:
            return True
        return all(grant.is_held_by(member) for grant in grants)

    def _could_leak(self, source: Rules, destination: Rules, member_id: int) -> bool:
        """One role to see the destination and one to be denied the source are all it can take."""
        for sees, hides in destination.view.ways_to_hold(member_id):
            for grant in source.read:
                for denies, allows in grant.ways_to_lack(member_id):
                    usable = ~(hides | allows | self._exempt)
                    if usable & _EVERYONE and usable & sees and usable & denies:
                        return True
        return False

    def _grant(self, flag: int, overwrites: Iterable[tuple[int, int, int, int]]) -> _Grant:
        members, allowed, denied, default = {}, 0, 0, self._having[flag]
        for target, kind, allow, deny in overwrites:
            if not (allow | deny) & flag:
                continue
            if kind == _MEMBER_OVERWRITE:
                members[target] = bool(allow & flag)
            elif target == self._id:
                default = _EVERYONE if allow & flag else 0
            elif allow & flag:
                allowed |= self._bits.get(target, 0)
            else:
                denied |= self._bits.get(target, 0)
        return _Grant(members, allowed, denied, default)


_server = lru_cache(_SERVERS_KEPT)(Server)


def is_hidden(channel: GuildChannel) -> bool:
    return channel.name == _HIDDEN_NAME


def may_name(channel: GuildChannel | discord.Thread, within: discord.abc.Snowflake) -> bool:
    """Whether all who see `within` may know a channel's name, which Discord hides from others."""
    if channel.id == within.id:
        return True
    if isinstance(channel, discord.Thread) and channel.is_private():
        return False
    named = channel.parent if isinstance(channel, discord.Thread) else channel
    if named is None or is_hidden(named):
        return False
    if named.permissions_for(named.guild.default_role).view_channel:
        return True
    here = named.guild.get_channel(getattr(within, "parent_id", within.id))
    if here is None:
        return False
    server = Server.of(named.guild)
    source, destination = server.rules(named), server.rules(here)
    doubted = server.members_in_doubt(source, destination) - {named.guild.me.id}
    return not (doubted or server.roles_could_leak(source, destination))


def is_age_restricted(channel: GuildChannel) -> bool:
    return getattr(channel, "nsfw", False)


def can_read(channel: GuildChannel, reader: discord.Member | discord.Role) -> bool:
    """For one channel and a reader whom discord.py knows, such as the bot or @everyone."""
    has = channel.permissions_for(reader)
    connects = has.connect or not isinstance(channel, discord.channel.VocalGuildChannel)
    return has.view_channel and has.read_message_history and connects and not is_hidden(channel)
