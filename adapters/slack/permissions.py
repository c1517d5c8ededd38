"""Who may read which channel, as Slack has it now.

Nothing here is cached. An event reaches only one of the bot's processes, and may be lost, so no
process can know that a channel has not turned private, or a member into a guest.
"""

import asyncio
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from typing import Any
from weakref import WeakValueDictionary

from adapters.slack.api import SlackApi
from adapters.slack.channels import Channel
from adapters.slack.directory import Directory
from adapters.slack.errors import SlackError
from adapters.slack.people import Profile
from adapters.slack.snapshots import (
    PAGE_SIZE,
    PATIENCE,
    Listing,
    look_up_each,
    together,
    unless_refused,
)

TIMEOUT = 8.0
_CHANNELS = "public_channel,private_channel"


class Permissions:
    def __init__(self, api: SlackApi, directory: Directory, team: str, bot: str) -> None:
        self._api = api
        self._directory = directory
        self._team = team
        self._bot = bot
        self._joined = Listing(api, "users.conversations", "channels", Channel.of, types=_CHANNELS)
        self._public = Listing(api, "conversations.list", "channels", Channel.of)
        self._everyone = Listing(api, "users.list", "members", Profile.of)
        self._member_lists: WeakValueDictionary[str, Listing[str]] = WeakValueDictionary()

    async def readable_by(self, person: str, wanted: set[str]) -> set[str]:
        """A person reads their own channels and, as a full member, every public one."""
        async with _in_time():
            own = wanted & await self._channels_of(person)
            if own == wanted:
                return own
            profile = await unless_refused(self._directory.fetch_profile(person))
            if not (profile and profile.is_full_member(self._team)):
                return own
            rest = await self._describe(wanted - own, await self._joined.read())
            return own | {each.id for each in rest if each.visibility == "public"}

    async def readable_in(self, home_id: str, wanted: set[str]) -> set[str]:
        """What everyone who can read one conversation may read."""
        async with _in_time():
            listing = asyncio.create_task(self._joined.read())
            members = asyncio.create_task(self._members(home_id))
            await together([listing, members])
            known = {each.id: each for each in listing.result()}
            home = known.get(home_id) or await unless_refused(
                self._directory.fetch_channel(home_id)
            )
            if home is None:
                return set()
            alone = wanted & {home_id} if home.visibility != "direct" else set()
            readers = await self._readers(home, members.result())
            if not readers:
                return alone
            sources = await self._describe(wanted - {home_id}, listing.result())
            public = {each.id for each in sources if each.visibility == "public"}
            # A public channel is read by people who have not joined it, and by every newcomer.
            if home.visibility == "public":
                return alone | public
            private = {each.id for each in sources if each.visibility == "private"}
            return alone | public | await self._holding_all(readers, private)

    async def is_member(self, person: str, channel: str) -> bool:
        async with _in_time():
            return person in await self._members(channel)

    def close(self) -> None:
        listings: list[Listing[Any]] = [self._joined, self._public, self._everyone]
        for listing in (*listings, *self._member_lists.values()):
            listing.close()

    async def _readers(self, home: Channel, members: set[str]) -> set[str]:
        """The people in a conversation, or nobody unless all who read it are full members."""
        # Anyone in the other workspace can read a shared public channel without joining it.
        if (
            home.external
            or home.visibility is None
            or (home.shared and home.visibility == "public")
        ):
            return set()
        members = members - {self._bot}
        found = await look_up_each(
            self._api, members, "users.info", self._directory.fetch_profile, self._everyone
        )
        profiles = [each for each in found if each.id in members]
        people = [each for each in profiles if not (each.is_app or each.is_deactivated)]
        all_known = members == {each.id for each in profiles}
        if all_known and all(person.is_full_member(self._team) for person in people):
            return {person.id for person in people}
        return set()

    async def _describe(self, wanted: set[str], joined: Collection[Channel]) -> list[Channel]:
        """A public channel stays readable once the bot has left it, or if it never joined."""
        found = [each for each in joined if each.id in wanted]
        if rest := wanted - {each.id for each in found}:
            others = await look_up_each(
                self._api, rest, "conversations.info", self._directory.fetch_channel, self._public
            )
            found += (each for each in others if each.id in rest)
        return found

    async def _holding_all(self, readers: set[str], channels: set[str]) -> set[str]:
        # One reader's own channels rule out most of the others, for a single request.
        if len(channels) > 2:
            channels = channels & await self._channels_of(min(readers))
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


@asynccontextmanager
async def _in_time() -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(TIMEOUT):
            yield
    except TimeoutError:
        raise SlackError("a check of permissions", "request_timeout") from None
