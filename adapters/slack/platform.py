"""Slack as a `Platform`."""

import asyncio
import logging
import math
from collections.abc import AsyncIterator, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from datetime import datetime

import aiohttp

from adapters.commands import CommandSpec
from adapters.outages import retried
from adapters.platform import Audience, Finding, Gone, HistoryPage, Listener, PlatformError, Reply
from adapters.posts import Attachment, Author, Place, Post
from adapters.slack import files
from adapters.slack.api import SlackApi
from adapters.slack.channels import Channel, is_direct
from adapters.slack.connection import stay_connected
from adapters.slack.errors import SlackError, missing_scopes
from adapters.slack.events import EventRouter
from adapters.slack.history import channel_history, look_up, page_until, thread_before
from adapters.slack.manifest import ADDED_EVENTS, ADDED_SCOPE, ESSENTIAL_SCOPES
from adapters.slack.posting import open_dm, post
from adapters.slack.replies import reply_to
from adapters.slack.snapshots import PAGE_SIZE
from adapters.slack.sources import BOTH_TYPES
from adapters.slack.workspace import NAME_TIMEOUT, Workspace, channel_of

logger = logging.getLogger(__name__)

_NOT_CONNECTED = "The bot is not connected to Slack: try again once it is."


class SlackPlatform:
    name = "slack"

    def __init__(
        self,
        bot_token: str,
        app_token: str,
        commands: Sequence[CommandSpec],
        *,
        api_url: str | None = None,
        alone: bool = False,
    ) -> None:
        """`alone` promises that no other process will connect as this app."""
        self._alone = alone
        self._bot_token = bot_token
        self._app_token = app_token
        self._commands = commands
        self._api_url = api_url
        self._signed_in: Workspace | None = None
        self._me: Author | None = None
        self._up = asyncio.Event()

    @property
    def me(self) -> Author:
        if self._me is None:
            raise PlatformError(_NOT_CONNECTED)
        return self._me

    @property
    def connected(self) -> bool:
        return self._up.is_set()

    async def run(self, listener: Listener) -> None:
        async with self._open_api() as api:
            workspace = await retried(lambda: self._sign_in(api), attempts=math.inf)
            if _lacks_essentials(workspace):
                raise PlatformError(missing_scopes(workspace.missing_scopes))
            if workspace.missing_scopes:
                logger.warning(_check_scopes(workspace).text)
            logger.info("Signed in to the Slack workspace %s", workspace.name)
            profile = await workspace.directory.profile(workspace.me.user_id, NAME_TIMEOUT)
            self._me = Author(profile.id, profile.name, "bot")
            router = EventRouter(self, workspace, listener)
            self._signed_in = workspace
            try:
                app = router.bolt_app()
                await stay_connected(api, self._app_token, app, router.on_frame, self._up)
            except PlatformError:
                # Uninstalling revokes the token, and the erasure that it started must finish.
                await router.finish()
                raise
            finally:
                await router.cancel()
                workspace.close()
                self._signed_in = None

    def serves(self, conversation: str) -> bool:
        workspace = self._signed_in
        if workspace is None or not workspace.installed:
            return False
        return conversation.startswith(f"{workspace.space}:")

    async def was_removed_from(self, space: str) -> bool:
        """Uninstalling only revokes the token, and that looks like any wrong token."""
        return False

    def reply(self, question: Post, *, resume: bool = False) -> AbstractAsyncContextManager[Reply]:
        return reply_to(self._workspace, question, resume=resume)

    async def announce(self, place: Place, text: str) -> None:
        await post(self._workspace.api, channel_of(place), text)

    async def send_direct(self, person_id: str, text: str) -> None:
        api = self._workspace.api
        await post(api, await open_dm(api, person_id), text)

    async def surroundings(self, question: Post) -> Sequence[Post]:
        return await thread_before(self._workspace, question) if question.place.thread else ()

    async def look_up(self, place: Place, message_id: str) -> Post | Gone:
        return await look_up(self._workspace, place, message_id)

    async def look_up_place(self, place: Place) -> Place:
        workspace, channel = self._workspace, channel_of(place)
        await workspace.api.tier("conversations.info").wait_for_lull()
        found = workspace.directory.channels[channel] = await workspace.directory.fetch_channel(
            channel
        )
        return workspace.place_of(found)

    async def look_up_person(self, place: Place, person_id: str) -> Author | None:
        await self._workspace.api.tier("users.info").wait_for_lull()
        profile = await self._workspace.directory.fetch_profile(person_id)
        return None if profile.is_deactivated else Author(profile.id, profile.name)

    async def page_until(self, place: Place, message_id: str) -> Sequence[Post]:
        return await page_until(self._workspace, place, message_id)

    def history(
        self, place: Place, since: datetime | None, cursor: str | None = None
    ) -> AsyncIterator[HistoryPage]:
        return channel_history(self._workspace, channel_of(place), since, cursor)

    async def download(self, attachment: Attachment, max_bytes: int) -> bytes:
        return await files.download(self._workspace.api, attachment, max_bytes)

    async def prepare_to_listen(self, place: Place) -> str:
        api, channel = self._workspace.api, channel_of(place)
        # Reading needs the same membership and scope as hearing, and its error names which.
        await api.call("conversations.history", channel=channel, limit=1)
        if (await self._workspace.directory.fetch_channel(channel)).external:
            return "This channel is shared, so people from another organisation are included."
        return ""

    async def may_read_history(self, place: Place, person: Author) -> bool:
        workspace, channel = self._workspace, channel_of(place)
        # Slack shows all of a conversation's past to whoever can speak in it.
        if place.direct or (channel, person.id) in workspace.just_asked:
            return True
        permissions = workspace.permissions
        if await permissions.is_member(person.id, channel):
            return True
        return bool(await permissions.readable_by(person.id, {channel}))

    async def readable(self, audience: Audience, conversations: Sequence[str]) -> set[str]:
        workspace, home = self._workspace, channel_of(audience.place)
        channels = (each.rpartition(":")[2] for each in conversations if self.serves(each))
        wanted = {channel for channel in channels if not is_direct(channel)}
        if not wanted or not self.serves(audience.place.conversation):
            return set()
        # Not until now, so that a workspace that shares nothing is never listed.
        workspace.permissions.accounts.keep_fresh()
        if audience.private or audience.place.direct:
            allowed = await workspace.permissions.readable_by(audience.asker.id, wanted)
        else:
            allowed = await workspace.permissions.readable_in(home, audience.asker.id, wanted)
        return set(map(workspace.conversation, allowed))

    async def public_channels(self, space: str) -> Sequence[Place]:
        workspace = self._workspace
        if space != workspace.space:
            return []
        if ADDED_SCOPE in workspace.missing_scopes:
            await self._require_scope(ADDED_SCOPE)
        pages = workspace.api.pages(
            "conversations.list", "channels", limit=PAGE_SIZE, exclude_archived=True
        )
        channels = [Channel.of(details) async for page in pages for details in page]
        return [workspace.place_of(each) for each in channels if each.visibility == "public"]

    async def join(self, place: Place) -> None:
        api, channel = self._workspace.api, channel_of(place)
        # Preparing to listen comes next, and would otherwise crowd out people's questions.
        for method in ("conversations.join", "conversations.info", "conversations.history"):
            await api.tier(method).wait_for_lull()
        self._workspace.just_joined[channel] = True
        try:
            await api.call("conversations.join", channel=channel)
        except SlackError:
            # Slack refuses for a missing scope or a private channel, even if the bot is in it.
            if not await self._workspace.permissions.is_member(self.me.id, channel):
                raise

    async def time_zone(self, person_id: str) -> str | None:
        if self._signed_in is None:
            return None
        return (await self._signed_in.directory.profile(person_id, NAME_TIMEOUT)).time_zone

    async def check(self) -> Sequence[Finding]:
        async with self._open_api() as api:
            return [*await self._check_bot_token(api), await self._check_app_token(api)]

    async def _check_bot_token(self, api: SlackApi) -> list[Finding]:
        findings = []
        try:
            workspace = await self._sign_in(api)
            findings.append(Finding("ok", f"Slack accepts the bot token for {workspace.name}."))
            findings.append(_check_scopes(workspace))
            if set(workspace.missing_scopes) <= {ADDED_SCOPE}:
                findings.append(await _check_membership(api))
        except PlatformError as error:
            findings.append(Finding("failure", str(error)))
        return findings

    async def _check_app_token(self, api: SlackApi) -> Finding:
        try:
            await api.call("apps.connections.open", token=self._app_token, patience=5)
        except PlatformError as error:
            return Finding("failure", str(error))
        return Finding("ok", "Slack accepts the app-level token for Socket Mode.")

    async def _require_scope(self, scope: str) -> None:
        """Slack is asked again, since reinstalling the app adds scopes to the same token."""
        if scope in (workspace := await self._sign_in(self._workspace.api)).missing_scopes:
            raise PlatformError(_check_scopes(workspace).text)

    async def _sign_in(self, api: SlackApi) -> Workspace:
        auth = await api.call("auth.test", patience=5)
        return Workspace(api, auth, self._commands, alone=self._alone)

    @asynccontextmanager
    async def _open_api(self) -> AsyncIterator[SlackApi]:
        timeout = aiohttp.ClientTimeout(total=120, sock_connect=10, sock_read=30)
        async with aiohttp.ClientSession(timeout=timeout) as session:
            yield SlackApi(session, self._bot_token, self._api_url)

    @property
    def _workspace(self) -> Workspace:
        if self._signed_in is None:
            raise PlatformError(_NOT_CONNECTED)
        return self._signed_in


def _lacks_essentials(workspace: Workspace) -> bool:
    return any(scope in ESSENTIAL_SCOPES for scope in workspace.missing_scopes)


def _check_scopes(workspace: Workspace) -> Finding:
    missing = workspace.missing_scopes
    if not missing:
        return Finding("ok", "The Slack app has every scope that it needs.")
    if ADDED_SCOPE not in missing:
        return Finding("failure", missing_scopes(missing))
    return Finding(
        "warning" if missing == [ADDED_SCOPE] else "failure",
        f"The Slack app lacks the scope {', '.join(missing)}, and if it was made for version 0.1, "
        f"the events {', '.join(ADDED_EVENTS)}: paste the output of `backscroll manifest` under "
        "App Manifest, then reinstall the app.",
    )


async def _check_membership(api: SlackApi) -> Finding:
    joined = await api.call("users.conversations", types=BOTH_TYPES, patience=5)
    if joined["channels"]:
        return Finding("ok", "The bot is a member of at least one Slack channel.")
    return Finding("warning", "The bot is in no Slack channel yet: add it to one with /invite.")
