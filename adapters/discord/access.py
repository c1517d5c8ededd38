"""Which channels a person, or everyone who sees an answer, may read right now."""

import asyncio
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import discord
from discord.abc import GuildChannel

from adapters.discord.errors import explained, unless_absent
from adapters.discord.permissions import Member, Rules, Server, is_age_restricted, is_hidden
from adapters.discord.places import Places, parse_conversation
from adapters.platform import Audience
from adapters.posts import Author, Place

_ROLES_TRUSTED_SECONDS = 10
_MEMBERS_FETCHED = 20
_SERVERS_AT_ONCE = 8


class SeenRoles(tuple[str, ...]):
    """An author's roles as an event gave them, with where and when.

    Discord does not tell the bot when someone's roles change. Roles that are older than a few
    seconds, or that are a plain tuple because the author was read from storage, are fetched.
    """

    guild_id: int
    channel_id: int
    seen_at: float

    @classmethod
    def of(cls, member: discord.Member, channel_id: int) -> Self:
        roles = cls(str(role.id) for role in member.roles if not role.is_default())
        roles.guild_id, roles.channel_id = member.guild.id, channel_id
        roles.seen_at = time.monotonic()
        return roles


def _fresh_roles(person: Author, guild_id: int) -> SeenRoles | None:
    roles = person.roles
    if isinstance(roles, SeenRoles) and roles.guild_id == guild_id:
        return roles if time.monotonic() - roles.seen_at < _ROLES_TRUSTED_SECONDS else None
    return None


@dataclass(frozen=True, slots=True)
class _Layout:
    """A server's roles and channels, and the bot's own place in them."""

    server: Server
    channel: Callable[[int], GuildChannel | None]
    bot: Member

    def rules(self, channel_id: int) -> Rules | None:
        channel = self.channel(channel_id)
        return None if channel is None or is_hidden(channel) else self.server.rules(channel)

    def is_age_restricted(self, channel_id: int) -> bool:
        channel = self.channel(channel_id)
        return channel is not None and is_age_restricted(channel)

    def sources(
        self, wanted: Mapping[int, str], *, age_restricted: bool
    ) -> Mapping[Rules, list[str]]:
        """The conversations that could be sources, grouped by their permissions.

        A private thread is not among the channels. A channel that the bot cannot see is left out
        too, since the bot no longer hears of deletions there.
        """
        groups = defaultdict(list)
        for channel_id, conversation in wanted.items():
            rules = self.rules(channel_id)
            if rules and (age_restricted or not self.is_age_restricted(channel_id)):
                groups[rules].append(conversation)
        return {
            rules: group for rules, group in groups.items() if self.server.can_view(self.bot, rules)
        }


class Access:
    """`is_current` says whether the gateway is keeping a server's cache up to date."""

    def __init__(
        self, client: discord.Client, places: Places, is_current: Callable[[discord.Guild], bool]
    ) -> None:
        self._client = client
        self._places = places
        self._is_current = is_current

    async def may_read_history(self, place: Place, person: Author) -> bool:
        guild_id, own_id = parse_conversation(place.conversation)
        if guild_id is None:
            return True
        with explained("check permissions"):
            roles = await self._roles(guild_id, person)
            layout = None if roles is None else await self._layout(guild_id)
            if layout is None or roles is None:
                return False
            channel_id = await self._channel_id(place, layout)
            member, rules = layout.server.member(int(person.id), roles), layout.rules(channel_id)
            if rules is None or not layout.server.can_read(member, rules):
                return False
            if channel_id == own_id or layout.server.can_manage_threads(member, rules):
                return True
            return await self._is_in_private_thread(person, guild_id, own_id)

    async def readable(self, audience: Audience, conversations: Sequence[str]) -> set[str]:
        wanted = _by_server(conversations)
        guild_id, _ = parse_conversation(audience.place.conversation)
        with explained("check permissions"):
            if guild_id is None:
                return await self._readable_in_direct_message(audience.asker, wanted)
            if guild_id not in wanted:
                return set()
            if audience.private:
                return await self._readable_by(
                    audience.asker, guild_id, wanted[guild_id], audience.place
                )
            return await self._readable_by_all(audience, guild_id, wanted[guild_id])

    async def _readable_in_direct_message(
        self, person: Author, wanted: Mapping[int, Mapping[int, str]]
    ) -> set[str]:
        readable: set[str] = set()
        guild_ids = list(wanted)
        for start in range(0, len(guild_ids), _SERVERS_AT_ONCE):
            batch = guild_ids[start : start + _SERVERS_AT_ONCE]
            checks = (self._readable_by(person, each, wanted[each], None) for each in batch)
            readable.update(*await asyncio.gather(*checks))
        return readable

    async def _readable_by(
        self, person: Author, guild_id: int, wanted: Mapping[int, str], place: Place | None
    ) -> set[str]:
        roles = await self._roles(guild_id, person)
        layout = None if roles is None else await self._layout(guild_id)
        if layout is None or roles is None:
            return set()
        restricted = place is not None and layout.is_age_restricted(
            await self._channel_id(place, layout)
        )
        member = layout.server.member(int(person.id), roles)
        return {
            conversation
            for rules, group in layout.sources(wanted, age_restricted=restricted).items()
            if layout.server.can_read(member, rules)
            for conversation in group
        }

    async def _readable_by_all(
        self, audience: Audience, guild_id: int, wanted: Mapping[int, str]
    ) -> set[str]:
        """Anyone who sees a private thread's channel may be added to it, so all of them count."""
        layout = await self._layout(guild_id)
        if layout is None:
            return set()
        server, channel_id = layout.server, await self._channel_id(audience.place, layout)
        destination = layout.rules(channel_id)
        if destination is None:
            return set()
        sources = layout.sources(wanted, age_restricted=layout.is_age_restricted(channel_id))
        doubts = {
            rules: server.members_in_doubt(rules, destination) - {layout.bot.id}
            for rules in sources
            if not server.roles_could_leak(rules, destination)
        }
        members = await self._members(server, guild_id, doubts.values(), audience.asker)
        viewers = {
            member.id: member
            for member in members.values()
            if member and server.can_view(member, destination)
        }
        return {
            conversation
            for rules, doubted in doubts.items()
            if doubted <= members.keys()
            and all(server.can_read(viewers[each], rules) for each in doubted & viewers.keys())
            for conversation in sources[rules]
        }

    async def _members(
        self, server: Server, guild_id: int, doubts: Iterable[set[int]], asker: Author
    ) -> dict[int, Member | None]:
        """Those on whom the most channels depend. None stands for someone who has left."""
        counts = Counter(member_id for doubted in doubts for member_id in doubted)
        ids = [member_id for member_id, _ in counts.most_common(_MEMBERS_FETCHED)]
        people = [asker if str(each) == asker.id else Author(str(each), "") for each in ids]
        found = await asyncio.gather(*(self._roles(guild_id, person) for person in people))
        return {
            member_id: None if roles is None else server.member(member_id, roles)
            for member_id, roles in zip(ids, found, strict=True)
        }

    async def _roles(self, guild_id: int, person: Author) -> list[int] | None:
        """None unless both the person and the bot are in the server."""
        if (fresh := _fresh_roles(person, guild_id)) is not None:
            return [*map(int, fresh)]
        with unless_absent():
            member = await self._client.http.get_member(guild_id, person.id)
            return [*map(int, member["roles"])]
        return None

    async def _layout(self, guild_id: int) -> _Layout | None:
        """Fetched for a server on another process's shard, or while the gateway is away."""
        guild = self._client.get_guild(guild_id)
        if guild and guild.me and self._is_current(guild):
            server = Server.of(guild)
            bot = server.member(guild.me.id, (role.id for role in guild.me.roles))
            return _Layout(server, guild.get_channel, bot)
        assert self._client.user
        bot_id = self._client.user.id
        roles = await self._roles(guild_id, Author(str(bot_id), ""))
        if roles is None:
            return None
        guild = await self._client.fetch_guild(guild_id, with_counts=False)
        channels = {channel.id: channel for channel in await guild.fetch_channels()}
        server = Server.of(guild)
        return _Layout(server, channels.get, server.member(bot_id, roles))

    async def _channel_id(self, place: Place, layout: _Layout) -> int:
        """The channel whose permissions apply. A place from storage may not name its parent."""
        _, channel_id = parse_conversation(place.parent or place.conversation)
        if place.parent or layout.channel(channel_id):
            return channel_id
        place = await self._places.whole_conversation(place.conversation)
        return parse_conversation(place.parent or place.conversation)[1]

    async def _is_in_private_thread(self, person: Author, guild_id: int, thread_id: int) -> bool:
        seen = _fresh_roles(person, guild_id)
        if seen is not None and seen.channel_id == thread_id:
            return True
        with unless_absent():
            await self._client.http.get_thread_member(thread_id, person.id)
            return True
        return False


def _by_server(conversations: Iterable[str]) -> Mapping[int, Mapping[int, str]]:
    """Each server's conversations by channel ID, less DMs and those of other platforms."""
    servers: defaultdict[int, dict[int, str]] = defaultdict(dict)
    for conversation in conversations:
        match conversation.split(":"):
            case ["discord", guild, channel] if guild.isdecimal() and channel.isdecimal():
                servers[int(guild)][int(channel)] = conversation
    return servers
