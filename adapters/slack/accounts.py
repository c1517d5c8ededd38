"""Who is a full member of the workspace, kept up to date off the path of a reply."""

import asyncio
import logging
import math
from collections.abc import Collection
from typing import Literal

from adapters.slack.api import SlackApi
from adapters.slack.directory import Directory
from adapters.slack.errors import SlackError
from adapters.slack.people import Profile
from adapters.slack.recent import RecentAnswers, now
from adapters.slack.snapshots import PAGE_SIZE, PATIENCE, can_ask_each, look_up_each

logger = logging.getLogger(__name__)

AccountKind = Literal["full", "limited", "no reader"]
"""Guests and outsiders are limited. Apps and deactivated accounts are no readers."""

_REFRESH = 120.0


class Accounts:
    def __init__(self, api: SlackApi, directory: Directory, team: str) -> None:
        self._api = api
        self._directory = directory
        self._team = team
        self._known: RecentAnswers[AccountKind] = RecentAnswers()
        self._without_guests: RecentAnswers[bool] = RecentAnswers()
        self._forgotten = -math.inf
        self._listing: asyncio.Task[None] | None = None
        self._refresher: asyncio.Task[None] | None = None

    @property
    def has_no_guests(self) -> bool:
        return bool(self._without_guests.get(self._team))

    def known(self, person: str) -> AccountKind | None:
        return self._known.get(person)

    async def ask(self, person: str) -> AccountKind:
        """The kind of a person's account at this moment."""
        if not can_ask_each(self._api, "users.info", {person}):
            if self._is_listing:
                await self._list()  # This one began too early.
            await self._list()
            if kind := self.known(person):
                return kind
        return (await self._ask_each({person}))[person]

    async def kinds(self, people: Collection[str]) -> dict[str, AccountKind]:
        """Only those who are not known are looked up."""
        found = self._all_known(people)
        unknown = set(people) - set(found)
        if unknown and not can_ask_each(self._api, "users.info", unknown):
            await self._list()
            found |= self._all_known(unknown)
            unknown -= set(found)
            # The list leaves out other workspaces' people.
            if not can_ask_each(self._api, "users.info", unknown):
                return found | dict.fromkeys(unknown, "limited")
        return found | await self._ask_each(unknown)

    def keep_fresh(self) -> None:
        if self._refresher is None:
            self._refresher = asyncio.create_task(self._refresh())

    def on_change(self, profile: Profile) -> bool:
        """Whether the kind of one of this workspace's accounts may have changed.

        Events can come out of order, so one casts doubt on what is known but never replaces it.
        """
        before, after = self.known(profile.id), self._kind_of(profile)
        is_ours = self._team in (profile.team, *profile.workspaces)
        if after == "limited" and (is_ours or before == "full"):
            self._without_guests.clear()
        if before == after:
            return False
        self._known.drop(profile.id)
        return is_ours or before is not None

    def on_join(self, person: str) -> None:
        if self.known(person) in (None, "limited"):
            self._without_guests.clear()

    def forget(self) -> None:
        self._known.clear()
        self._without_guests.clear()
        self._forgotten = now()
        if self._refresher:
            self._refresher.cancel()
            self._refresher = asyncio.create_task(self._refresh())

    def close(self) -> None:
        for task in filter(None, (self._refresher, self._listing)):
            task.cancel()

    @property
    def _is_listing(self) -> bool:
        return self._listing is not None and not self._listing.done()

    def _all_known(self, people: Collection[str]) -> dict[str, AccountKind]:
        return {person: kind for person in people if (kind := self.known(person))}

    async def _ask_each(self, people: set[str]) -> dict[str, AccountKind]:
        profiles = await look_up_each(self._api, "users.info", people, self._fetch)
        found = {profile.id: self._kind_of(profile) for profile in profiles}
        return {person: found.get(person, "limited") for person in people}

    async def _fetch(self, person: str) -> Profile:
        asked = now()
        profile = await self._directory.fetch_profile(person, PATIENCE)
        self._known.put(person, self._kind_of(profile), asked)
        return profile

    async def _refresh(self) -> None:
        while True:
            try:
                await self._list()
            except SlackError as error:
                logger.warning("Could not list the workspace's people. %s", error)
            await asyncio.sleep(_REFRESH)

    async def _list(self) -> None:
        """A long list outlasts a question that gives up on it, and so serves the next."""
        if self._listing is None or not self._is_listing:
            self._listing = asyncio.create_task(self._read_list())
            # The refresher reports a failure, which nobody else may be left to receive.
            self._listing.add_done_callback(lambda task: task.cancelled() or task.exception())
        await asyncio.shield(self._listing)

    async def _read_list(self) -> None:
        asked, seen = now(), set()
        async for page in self._api.pages("users.list", "members", limit=PAGE_SIZE):
            for profile in map(Profile.of, page):
                seen.add(kind := self._kind_of(profile))
                self._known.put(profile.id, kind, asked)
        self._without_guests.put(self._team, "limited" not in seen, asked)
        if asked < self._forgotten:
            await self._read_list()

    def _kind_of(self, profile: Profile) -> AccountKind:
        if profile.is_app or profile.is_deactivated:
            return "no reader"
        return "full" if profile.is_full_member(self._team) else "limited"
