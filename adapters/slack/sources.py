"""Which channels are public at this moment, usually for one request."""

import math
from dataclasses import dataclass
from functools import partial

from adapters.slack.api import SlackApi
from adapters.slack.channels import Channel
from adapters.slack.directory import Directory
from adapters.slack.recent import RecentAnswers, is_recent, now
from adapters.slack.snapshots import PATIENCE, Listing, can_ask_each, look_up_each, together

BOTH_TYPES = "public_channel,private_channel"
_LISTS_KEPT = 20


@dataclass(frozen=True, slots=True)
class Classified:
    described: dict[str, Channel]
    """As Slack has just described them."""
    public: set[str]
    private: set[str]
    """These may be from an earlier list, since only a check of their members opens them."""


class Sources:
    """What is remembered here chooses the requests. It never makes a channel count as public."""

    def __init__(self, api: SlackApi, directory: Directory) -> None:
        self.private: set[str] = set()
        """The private channels that the bot was last seen to be in."""
        self._api = api
        self._fetch = partial(directory.fetch_channel, patience=PATIENCE)
        # These lists serve many questions at once, so they give way to one person's channels.
        joined = partial(
            Listing[Channel], api, "users.conversations", "channels", Channel.of, spare=1
        )
        self._joined = joined(types=BOTH_TYPES)
        self._joined_public = joined(types="public_channel")
        self._joined_private = joined(types="private_channel")
        self._all_public = Listing(api, "conversations.list", "channels", Channel.of)
        self._private_listed = -math.inf
        self._unjoined: set[str] = set()
        self._hidden: RecentAnswers[bool] = RecentAnswers()

    @property
    def is_busy(self) -> bool:
        """Whether to spare `users.conversations`, which nearly every question needs."""
        return not self._api.tier("users.conversations").has_room(_LISTS_KEPT)

    async def classify(self, wanted: set[str], home: str = "") -> Classified:
        """`home` is described too, if the bot is in it and it is a channel."""
        found = await self._list(wanted, home)
        # A public channel stays readable once the bot has left it, or if it never joined.
        if rest := self._unexplained(wanted, found):
            found |= await self._look_up(rest)
        public = {key for key in wanted & set(found) if found[key].visibility == "public"}
        return Classified(found, public, (wanted & self.private) - public)

    def on_bot_joined(self, channel: str) -> None:
        self._hidden.drop(channel)
        self._unjoined.discard(channel)

    def close(self) -> None:
        for listing in (self._joined, self._joined_public, self._joined_private, self._all_public):
            listing.close()

    async def _list(self, wanted: set[str], home: str) -> dict[str, Channel]:
        spill = self._prefers_all_public(wanted)
        public = self._all_public if spill else self._joined_public
        needs_private = home in self.private or not is_recent(self._private_listed)
        if self._joined.pages == 1 and (needs_private or not spill):
            return await self._read_with_private(self._joined)
        if needs_private:
            return await self._read_with_private(public, self._joined_private)
        found = {channel.id: channel for channel in await public.read()}
        if self._unexplained(wanted, found) - self._unjoined:
            found |= await self._read_with_private(self._joined_private)
        return found

    def _prefers_all_public(self, wanted: set[str]) -> bool:
        """Slack limits each method by itself, so the list of all public channels takes the excess.

        It also spares a look-up of the sources that the bot is not in.
        """
        joined, every = self._joined_public, self._all_public
        if every.wait or every.pages > joined.pages:
            return False
        return self.is_busy or joined.wait > 0 or bool(wanted & self._unjoined)

    async def _read_with_private(self, *listings: Listing[Channel]) -> dict[str, Channel]:
        asked = now()
        lists = await together(listing.read() for listing in listings)
        found = {channel.id: channel for channels in lists for channel in channels}
        self.private = {key for key, channel in found.items() if channel.visibility == "private"}
        self._private_listed = asked
        return found

    def _unexplained(self, wanted: set[str], found: dict[str, Channel]) -> set[str]:
        return {key for key in wanted - set(found) - self.private if not self._hidden.get(key)}

    async def _look_up(self, keys: set[str]) -> dict[str, Channel]:
        asked = now()
        prefers_list = len(keys) > self._all_public.pages and not self._all_public.wait
        if prefers_list or not can_ask_each(self._api, "conversations.info", keys):
            channels = await self._all_public.read()
        else:
            channels = await look_up_each(self._api, "conversations.info", keys, self._fetch)
        found = {each.id: each for each in channels if each.visibility == "public"}
        self._unjoined = (self._unjoined - keys) | (keys & set(found))
        for key in keys - set(found):
            self._hidden.put(key, True, asked)
        return found
