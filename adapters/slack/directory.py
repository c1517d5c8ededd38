"""What was last heard of people and channels. It is for showing, and never decides access."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from typing import Generic, TypeVar

from cachetools import TTLCache

from adapters.slack.api import SlackApi
from adapters.slack.channels import Channel, is_direct
from adapters.slack.errors import SlackError
from adapters.slack.markup import Names, Payload
from adapters.slack.people import Profile
from adapters.slack.reading import named_ids

T = TypeVar("T")


class _Cache(Generic[T]):
    """Bounded and expiring. However many ask for one entry at once, Slack is asked once."""

    def __init__(self, fetch: Callable[[str], Awaitable[T]]) -> None:
        self.known: TTLCache[str, T] = TTLCache(20_000, ttl=3600)
        self._failed: TTLCache[str, bool] = TTLCache(1000, ttl=30)
        self._fetch = fetch
        self._fetching: dict[str, asyncio.Task[None]] = {}

    def look_up(self, keys: Iterable[str]) -> list[asyncio.Task[None]]:
        """The look-ups to wait for until these entries are known."""
        missing = [key for key in keys if key not in self.known and key not in self._failed]
        for key in missing:
            if key not in self._fetching:
                self._fetching[key] = asyncio.create_task(self._learn(key))
        return [self._fetching[key] for key in missing]

    def cancel(self) -> None:
        for task in self._fetching.values():
            task.cancel()

    async def _learn(self, key: str) -> None:
        try:
            # A change that was announced in the meantime is newer.
            self.known.setdefault(key, await self._fetch(key))
        except SlackError:
            self._failed[key] = True
        finally:
            del self._fetching[key]


class Directory:
    def __init__(self, api: SlackApi) -> None:
        self._api = api
        self._users = _Cache(self.fetch_profile)
        self._channels = _Cache(self.fetch_channel)
        self.users, self.channels = self._users.known, self._channels.known
        self.names = Names(self.users, self.channels)

    async def learn_names(self, channel: str, message: Payload, timeout: float | None) -> None:
        """Look up all that a message names. What is not known in time shows as its ID."""
        users, channels = named_ids(message)
        if not is_direct(channel):
            channels.add(channel)
        if look_ups := self._users.look_up(users) + self._channels.look_up(channels):
            await asyncio.wait(look_ups, timeout=timeout)

    async def profile(self, user_id: str, timeout: float) -> Profile:
        """Without an answer in time, a profile that is named after its ID."""
        if look_ups := self._users.look_up([user_id]):
            await asyncio.wait(look_ups, timeout=timeout)
        return self.users.get(user_id) or Profile(user_id, user_id)

    async def fetch_profile(self, user_id: str, patience: float = 300) -> Profile:
        response = await self._api.call("users.info", user=user_id, patience=patience)
        return Profile.of(response["user"])

    async def fetch_channel(self, channel: str, patience: float = 300) -> Channel:
        response = await self._api.call("conversations.info", channel=channel, patience=patience)
        return Channel.of(response["channel"])

    def close(self) -> None:
        self._users.cancel()
        self._channels.cancel()
