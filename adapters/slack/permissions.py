"""Who may read which channel, as Slack has it now.

Nothing here is cached. An event reaches only one of the bot's processes, and may be lost, so no
process can know that a channel has not turned private, or a member into a guest.
"""

import asyncio
from collections.abc import Collection
from functools import partial
from typing import Any
from weakref import WeakValueDictionary

from adapters.posts import Visibility
from adapters.slack.api import SlackApi
from adapters.slack.channels import Channel
from adapters.slack.directory import Directory
from adapters.slack.people import Profile
from adapters.slack.snapshots import (
    PAGE_SIZE,
    PATIENCE,
    Listing,
    in_time,
    look_up_each,
    together,
    unless_refused,
)

_MOST_MEMBER_LISTS = 5
# Half of a minute's member lists are kept for the channels that questions are asked in.
_MEMBER_LISTS_KEPT = 50
_CHANNELS = "public_channel,private_channel"


class Permissions:
    def __init__(self, api: SlackApi, directory: Directory, team: str, bot: str) -> None:
        self._api = api
        self._profile = partial(directory.fetch_profile, patience=PATIENCE)
        self._channel = partial(directory.fetch_channel, patience=PATIENCE)
        self._team = team
        self._bot = bot
        self._joined = Listing(api, "users.conversations", "channels", Channel.of, types=_CHANNELS)
        self._public = Listing(api, "conversations.list", "channels", Channel.of)
        self._everyone = Listing(api, "users.list", "members", Profile.of)
        self._member_lists: WeakValueDictionary[str, Listing[str]] = WeakValueDictionary()

    async def readable_by(self, person: str, wanted: set[str]) -> set[str]:
        """A person reads their own channels and, as a full member, every public one."""
        async with in_time():
            if self._is_busy:
                return await self._readable_by_shared_lists(person, wanted)
            own = wanted & await self._channels_of(person)
            if own == wanted or not await self._is_full_member(person):
                return own
            rest = await self._describe(wanted - own, await self._joined.read())
            return own | _ids(rest, "public")

    async def readable_in(self, home_id: str, asker: str, wanted: set[str]) -> set[str]:
        """What everyone who can read one conversation may read."""
        async with in_time():
            listing = asyncio.create_task(self._joined.read())
            members = asyncio.create_task(self._members(home_id))
            await together([listing, members])
            known = {each.id: each for each in listing.result()}
            home = known.get(home_id) or await unless_refused(self._channel(home_id))
            if home is None or not members.result():
                return set()
            alone = wanted & {home_id} if home.visibility != "direct" else set()
            readers = await self._readers(home, members.result() | {asker})
            if not readers:
                return alone
            sources = await self._describe(wanted - {home_id}, listing.result())
            allowed = alone | _ids(sources, "public")
            # A public channel is read by people who have not joined it, and by every newcomer.
            if home.visibility == "public":
                return allowed
            return allowed | await self._holding_all(readers, _ids(sources, "private"))

    async def is_member(self, person: str, channel: str) -> bool:
        async with in_time():
            return person in await self._members(channel)

    def close(self) -> None:
        listings: list[Listing[Any]] = [self._joined, self._public, self._everyone]
        for listing in (*listings, *self._member_lists.values()):
            listing.close()

    @property
    def _is_busy(self) -> bool:
        """Whether to spare the request for one person's channels, which nobody else can share."""
        return self._api.tier("users.conversations").spacing() > 0

    async def _readable_by_shared_lists(self, person: str, wanted: set[str]) -> set[str]:
        if not await self._is_full_member(person):
            return wanted & await self._channels_of(person)
        sources = await self._describe(wanted, await self._joined.read())
        return _ids(sources, "public") | await self._holding_all({person}, _ids(sources, "private"))

    async def _is_full_member(self, person: str) -> bool:
        return any(each.is_full_member(self._team) for each in await self._profiles({person}))

    async def _readers(self, home: Channel, members: set[str]) -> set[str]:
        """The people in a conversation, or nobody unless all who read it are full members."""
        # Anyone in the other workspace can read a shared public channel without joining it.
        open_to_others = home.shared and home.visibility == "public"
        if home.external or open_to_others or home.visibility is None:
            return set()
        members = members - {self._bot}
        profiles = await self._profiles(members)
        people = [each for each in profiles if not (each.is_app or each.is_deactivated)]
        all_known = members == {each.id for each in profiles}
        if all_known and all(person.is_full_member(self._team) for person in people):
            return {person.id for person in people}
        return set()

    async def _profiles(self, people: set[str]) -> list[Profile]:
        found = await look_up_each(self._api, people, "users.info", self._profile, self._everyone)
        return [each for each in found if each.id in people]

    async def _describe(self, wanted: set[str], joined: Collection[Channel]) -> list[Channel]:
        """A public channel stays readable once the bot has left it, or if it never joined."""
        found = [each for each in joined if each.id in wanted]
        if rest := wanted - {each.id for each in found}:
            others = await look_up_each(
                self._api, rest, "conversations.info", self._channel, self._public
            )
            found += (each for each in others if each.id in rest)
        return found

    async def _holding_all(self, readers: set[str], channels: set[str]) -> set[str]:
        spare = self._api.tier("conversations.members").has_room(_MEMBER_LISTS_KEPT)
        # One reader's own channels rule out most of the others, for a single request.
        if len(channels) > (_MOST_MEMBER_LISTS if self._is_busy and spare else 1):
            channels = channels & await self._channels_of(min(readers))
            if len(readers) == 1:
                return channels
        candidates = list(channels)
        members = await together(map(self._members, candidates))
        return {each for each, inside in zip(candidates, members, strict=True) if readers <= inside}

    async def _channels_of(self, person: str) -> set[str]:
        async def read() -> set[str]:
            pages = self._api.pages(
                "users.conversations",
                "channels",
                patience=PATIENCE,
                limit=PAGE_SIZE,
                user=person,
                types=_CHANNELS,
            )
            return {channel["id"] async for page in pages for channel in page}

        return await unless_refused(read()) or set()

    async def _members(self, channel: str) -> set[str]:
        listing = self._member_lists.setdefault(
            channel, Listing(self._api, "conversations.members", "members", str, channel=channel)
        )
        return set(await unless_refused(listing.read()) or ())


def _ids(channels: Collection[Channel], visibility: Visibility) -> set[str]:
    return {channel.id for channel in channels if channel.visibility == visibility}
