"""The current names of people and channels."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable

from cachetools import LRUCache, TTLCache

from adapters.slack.api import SlackApi
from adapters.slack.errors import SlackError
from adapters.slack.markup import Names, Payload, mentioned_ids
from adapters.slack.reading import is_direct, name_of


class _NameCache:
    """Bounded and expiring. However many ask for one name at once, Slack is asked once."""

    def __init__(self, fetch: Callable[[str], Awaitable[str]]) -> None:
        self.known: TTLCache[str, str] = TTLCache(20_000, ttl=3600)
        self._failed: TTLCache[str, bool] = TTLCache(1000, ttl=30)
        self._fetch = fetch
        self._fetching: dict[str, asyncio.Task[None]] = {}

    def look_up(self, keys: Iterable[str]) -> list[asyncio.Task[None]]:
        """The look-ups to wait for until these names are known."""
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
            # A rename that was announced in the meantime is the newer name.
            self.known.setdefault(key, await self._fetch(key))
        except SlackError:
            self._failed[key] = True
        finally:
            del self._fetching[key]


class Directory:
    def __init__(self, api: SlackApi) -> None:
        self._api = api
        self._users = _NameCache(self._fetch_user)
        self._channels = _NameCache(self._fetch_channel)
        self.teams: LRUCache[str, str] = LRUCache(20_000)
        """The workspace of each person who has been looked up."""
        self.names = Names(self._users.known, self._channels.known)

    async def learn_names(self, channel: str, message: Payload, timeout: float | None) -> None:
        """Look up all that a message names. What is not known in time shows as its ID."""
        mentioned = mentioned_ids(message)
        users = {key[1:] for key in mentioned if key[0] == "@"}
        channels = {key[1:] for key in mentioned if key[0] == "#"}
        if message.get("user") and not message.get("bot_profile"):
            users.add(message["user"])
        if not is_direct(channel):
            channels.add(channel)
        if look_ups := self._users.look_up(users) + self._channels.look_up(channels):
            await asyncio.wait(look_ups, timeout=timeout)

    async def user_name(self, user_id: str, timeout: float) -> str:
        if look_ups := self._users.look_up([user_id]):
            await asyncio.wait(look_ups, timeout=timeout)
        return self._users.known.get(user_id, user_id)

    def rename_user(self, user: Payload) -> None:
        self._users.known[user["id"]] = self._note(user)

    def rename_channel(self, channel: Payload) -> None:
        self._channels.known[channel["id"]] = channel["name"]

    def close(self) -> None:
        self._users.cancel()
        self._channels.cancel()

    async def _fetch_user(self, user_id: str) -> str:
        return self._note((await self._api.call("users.info", user=user_id))["user"])

    def _note(self, user: Payload) -> str:
        """Keep the person's workspace, and return their name."""
        if team := user.get("team_id"):
            self.teams[user["id"]] = team
        return name_of(user)

    async def _fetch_channel(self, channel: str) -> str:
        response = await self._api.call("conversations.info", channel=channel)
        return str(response["channel"].get("name", ""))
