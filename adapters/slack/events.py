"""Slack's events, turned into calls to the listener."""

import asyncio
import logging
import re
from collections.abc import Coroutine
from dataclasses import replace
from time import monotonic
from typing import Any
from weakref import WeakValueDictionary

from slack_bolt.async_app import AsyncApp
from slack_bolt.authorization import AuthorizeResult
from slack_sdk.web.async_client import AsyncWebClient

from adapters.platform import Listener, Platform
from adapters.posts import Place, Post
from adapters.slack.api import LIBRARY_LOG
from adapters.slack.attachments import file_objects, is_deleted
from adapters.slack.audiences import JOINS
from adapters.slack.channels import Channel
from adapters.slack.errors import SlackError
from adapters.slack.invocation import (
    CONFIRM_ACTION,
    SlackInvocation,
    from_button,
    from_slash_command,
)
from adapters.slack.markup import NO_NAMES, Payload
from adapters.slack.people import Profile
from adapters.slack.reading import read_message
from adapters.slack.workspace import NAME_TIMEOUT, Workspace

logger = logging.getLogger(__name__)

_ANY = re.compile("")
# As events of these types, or as notices of these subtypes, which need no subscription.
_CHANNEL_CHANGES = frozenset(
    {
        *("channel_created", "channel_shared", "channel_unshared"),
        *("channel_convert_to_private", "channel_convert_to_public"),
        *(
            f"{kind}_{change}"
            for kind in ("channel", "group")
            for change in ("name", "purpose", "topic", "unarchive")
        ),
    }
)


class EventRouter:
    def __init__(self, platform: Platform, workspace: Workspace, listener: Listener) -> None:
        self._platform = platform
        self._workspace = workspace
        self._listener = listener
        self._tasks: set[asyncio.Task[None]] = set()
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    def bolt_app(self) -> AsyncApp:
        identity = AuthorizeResult(enterprise_id=None, team_id=self._workspace.team)

        async def authorize() -> AuthorizeResult:
            return identity

        app = AsyncApp(
            name="backscroll",
            logger=LIBRARY_LOG,
            client=AsyncWebClient(logger=LIBRARY_LOG),
            authorize=authorize,
            # The listeners below only start tasks, so Bolt need not start one around each.
            process_before_response=True,
            # Bolt would drop deletions of the bot's own messages too.
            ignoring_self_events_enabled=False,
            request_verification_enabled=False,
        )

        @app.event(_ANY)
        async def on_event(event: Payload, body: Payload) -> None:
            if changed := self._outdated_channel(event, bool(body.get("is_ext_shared_channel"))):
                self._start(self._on_channel_change(changed))
            self._start(self._on_event(event))

        @app.command(_ANY)
        async def on_slash_command(body: Payload) -> None:
            self._start(self._on_slash_command(body))

        @app.action(CONFIRM_ACTION)
        async def on_button(body: Payload) -> None:
            self._start(self._on_button(body))

        return app

    def on_frame(self, frame: Payload) -> None:
        self._workspace.permissions.on_frame(frame)
        if frame.get("type") == "hello":
            self._workspace.directory.channels.clear()  # Changes may have been missed.
            self._start(self._listener.on_connected(self._platform))

    async def finish(self) -> None:
        """Wait for the events that are being handled."""
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def cancel(self) -> None:
        for task in self._tasks:
            task.cancel()
        await self.finish()

    def _start(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._on_done)

    def _on_done(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            logger.error("Could not handle a Slack event", exc_info=error)

    async def _on_event(self, event: Payload) -> None:
        workspace, listener = self._workspace, self._listener
        if self._changes_a_channel(event):
            channel = event["channel"]
            await self._refresh_channel(channel if isinstance(channel, str) else channel["id"])
            return
        match event:
            case {"type": "message", "subtype": "message_deleted", "deleted_ts": deleted}:
                await listener.on_delete(workspace.conversation(event["channel"]), [deleted])
            case {"type": "message", "message": {"subtype": "tombstone", "ts": deleted}}:
                await listener.on_delete(workspace.conversation(event["channel"]), [deleted])
            case {"type": "message", "subtype": "message_changed"}:
                await self._on_change(event)
            case {"type": "app_mention", "edited": _}:
                pass  # An edit that adds a mention is never answered.
            case {"type": "message" | "app_mention"}:
                await self._on_message(event)
            case {"type": "file_deleted", "file_id": file_id}:
                await listener.on_file_delete(workspace.space, file_id)
            case {"type": "user_change", "user": user}:
                workspace.directory.users[user["id"]] = Profile.of(user)
            case {"type": "channel_rename" | "group_rename", "channel": {"id": key, "name": name}}:
                if known := workspace.directory.channels.get(key):
                    await self._on_channel_change(self._keep(replace(known, name=name)))
                else:
                    await self._refresh_channel(key)
            case {"type": "channel_deleted" | "group_deleted"}:
                await listener.on_channel_delete(workspace.conversation(event["channel"]))
            case {"type": "channel_id_changed", "old_channel_id": old, "new_channel_id": new}:
                await listener.on_channel_move(*map(workspace.conversation, (old, new)))
            case {"type": "app_uninstalled"}:
                workspace.installed = False
                await listener.on_removed(workspace.space)

    def _changes_a_channel(self, event: Payload) -> bool:
        kind, workspace = event.get("subtype") or event.get("type"), self._workspace
        if kind in JOINS and event["user"] == workspace.me.user_id:
            return event["channel"] not in workspace.just_joined
        return kind in _CHANNEL_CHANGES

    def _outdated_channel(self, event: Payload, external: bool) -> Channel | None:
        """A message shows that its channel is private or shared, if that event went elsewhere."""
        if event.get("type") != "message":
            return None
        if not (known := self._workspace.directory.channels.get(event["channel"])):
            return None
        now = known
        if external and not known.external:
            now = replace(now, external=True, shared=True)
        if event.get("channel_type") == "group" and known.visibility == "public":
            now = replace(now, visibility="private")
        return None if now is known else self._keep(now)

    async def _refresh_channel(self, channel_id: str) -> None:
        directory = self._workspace.directory
        # In turn, so that the channel's next message has its new details.
        async with self._turns.setdefault(channel_id, asyncio.Lock()):
            try:
                channel = self._keep(await directory.fetch_channel(channel_id, patience=5))
            except SlackError as error:
                directory.channels.pop(channel_id, None)
                if not error.is_hidden:
                    logger.warning("Could not read the change to channel %s. %s", channel_id, error)
                    return
                # A channel that the bot is not in vanishes when it turns private.
                channel = Channel(channel_id, visibility="private")
        await self._on_channel_change(channel)

    def _keep(self, channel: Channel) -> Channel:
        self._workspace.directory.channels[channel.id] = channel
        return channel

    async def _on_channel_change(self, channel: Channel) -> None:
        await self._listener.on_channel_change(self._platform, self._workspace.place_of(channel))

    async def _on_change(self, event: Payload) -> None:
        if _is_edit(event) and (post := await self._read(event, event["message"])):
            await self._listener.on_edit(post)
        # An app without the event `file_deleted` still hears of a deletion this way.
        before = event.get("previous_message") or {}
        for file_id in _deleted_files(event["message"]) - _deleted_files(before):
            await self._listener.on_file_delete(self._workspace.space, file_id)

    async def _on_message(self, event: Payload) -> None:
        post = await self._read(event, event)
        if post is None:
            return
        if post.addressed:
            self._workspace.just_asked[event["channel"], post.author.id] = True
        if self._workspace.is_command(post):
            command = SlackInvocation(self._workspace, post.place, post.author, post.text, post.id)
            await self._listener.on_command(self._platform, command)
        else:
            await self._listener.on_post(self._platform, post)

    async def _read(self, event: Payload, message: Payload) -> Post | None:
        if self._workspace.me.wrote(message):
            return None
        deadline = monotonic() + NAME_TIMEOUT
        # In turn, or an edit could overtake its message while a name is being looked up.
        async with self._turns.setdefault(event["channel"], asyncio.Lock()):
            return await self._workspace.read(event["channel"], message, deadline - monotonic())

    async def _on_slash_command(self, body: Payload) -> None:
        command = await from_slash_command(self._workspace, body)
        await self._listener.on_command(self._platform, command)

    async def _on_button(self, body: Payload) -> None:
        if command := await from_button(self._workspace, body):
            await self._listener.on_command(self._platform, command)


def _is_edit(event: Payload) -> bool:
    """Slack also calls it a change when a thread gains a reply."""
    message = event["message"]
    if "previous_message" not in event:
        return "edited" in message or "attachments" in message
    return _content(message) != _content(event["previous_message"])


def _content(message: Payload) -> object:
    post = read_message({"ts": "0", **message}, Place(""), NO_NAMES)
    return post and (post.text, post.parts, [file.id or file.url for file in post.attachments])


def _deleted_files(message: Payload) -> set[str]:
    return {file["id"] for file in file_objects(message) if is_deleted(file)}
