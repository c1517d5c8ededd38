"""Who may read which channel.

Whether a source is public, who is in a private source, and whether the asking channel is shared
are asked of Slack for every question. Only the answer's audience is ever remembered.
"""

import asyncio
from contextlib import closing
from operator import itemgetter

from adapters.slack.accounts import Accounts
from adapters.slack.api import SlackApi
from adapters.slack.audiences import JOINS, Audiences
from adapters.slack.directory import Directory
from adapters.slack.markup import Payload
from adapters.slack.snapshots import PATIENCE, Listing, in_time, together, unless_refused
from adapters.slack.sources import BOTH_TYPES, Sources

_MOST_MEMBER_LISTS = 5
# Half of a minute's member lists are kept for the channels that questions are asked in.
_MEMBER_LISTS_KEPT = 50


class Permissions:
    def __init__(
        self, api: SlackApi, directory: Directory, team: str, bot: str, *, may_hear_all: bool
    ) -> None:
        self.accounts = Accounts(api, directory, team)
        self._api = api
        self._directory = directory
        self._bot = bot
        self._audiences = Audiences(api, self.accounts, bot, may_hear_all=may_hear_all)
        self._sources = Sources(api, directory)

    async def readable_by(self, person: str, wanted: set[str]) -> set[str]:
        """A person reads their own channels and, as a full member, every public one."""
        async with in_time():
            if not self._audiences.is_known_guest(person):
                expected = wanted & self._sources.private
                full = asyncio.create_task(self._audiences.is_full_member(person))
                classifying = asyncio.create_task(self._sources.classify(wanted))
                own = asyncio.create_task(self._joined_by_all({person}, expected))
                await together([full, classifying, own])
                if full.result():
                    sources = classifying.result()
                    more = await self._joined_by_all({person}, sources.private - expected)
                    return sources.public | own.result() | more
            return wanted & await self._channels_of(person)

    async def readable_in(self, home_id: str, asker: str, wanted: set[str]) -> set[str]:
        """What everyone who can read one conversation may read."""
        audiences = self._audiences
        async with in_time():
            classifying = asyncio.create_task(self._sources.classify(wanted, home_id))
            # Without guests, it does not matter who is in a public channel.
            skips_members = audiences.has_no_guests and home_id not in self._sources.private
            early = None if skips_members else asyncio.create_task(audiences.members(home_id))
            await together(filter(None, [classifying, early]))
            sources = classifying.result()
            home = sources.described.get(home_id) or await unless_refused(
                self._directory.fetch_channel(home_id, PATIENCE)
            )
            if home is None:
                return set()
            if early:
                members = early.result()
            elif home.visibility == "public":
                members = {asker}
            else:
                members = await audiences.members(home_id)
            if not members:
                return set()
            itself = wanted & {home_id} if home.visibility != "direct" else set()
            if not (readers := await audiences.readers(home, members | {asker})):
                return itself
            # A public channel is read by people who have not joined it, and by every newcomer.
            private = set() if home.visibility == "public" else sources.private - {home_id}
            return itself | sources.public | await self._joined_by_all(readers, private)

    async def is_member(self, person: str, channel: str) -> bool:
        async with in_time():
            return person in await self._audiences.members_now(channel)

    def on_frame(self, frame: Payload) -> None:
        """This sees each Socket Mode frame before any question that came after it."""
        match frame:
            case {"type": "hello"}:
                self._audiences.on_connection(frame.get("num_connections"))
            case {"type": "disconnect"}:
                self._audiences.on_connection(0)
            case {"type": "events_api", "payload": {"event": event}}:
                kind = event.get("subtype") or event.get("type")
                self._audiences.on_event(kind, event)
                if kind in JOINS and event["user"] == self._bot:
                    self._sources.on_bot_joined(event["channel"])

    def close(self) -> None:
        self.accounts.close()
        self._audiences.close()
        self._sources.close()

    async def _joined_by_all(self, readers: set[str], channels: set[str]) -> set[str]:
        """Those of `channels` that every one of `readers` is a member of."""
        spare = self._api.tier("conversations.members").has_room(_MEMBER_LISTS_KEPT)
        # One reader's own channels rule out most of the others, for a single request.
        if len(channels) > (_MOST_MEMBER_LISTS if self._sources.is_busy and spare else 1):
            channels = channels & await self._channels_of(min(readers))
            if len(readers) == 1:
                return channels
        candidates = list(channels)
        members = await together(map(self._audiences.members_now, candidates))
        return {each for each, inside in zip(candidates, members, strict=True) if readers <= inside}

    async def _channels_of(self, person: str) -> set[str]:
        own: Listing[str] = Listing(
            self._api,
            "users.conversations",
            "channels",
            itemgetter("id"),
            user=person,
            types=BOTH_TYPES,
        )
        tier = self._api.tier("users.conversations")
        with closing(own), tier.owing(1):
            return set(await unless_refused(own.read()) or ())
