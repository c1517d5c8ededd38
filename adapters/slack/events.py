"""Slack's events, turned into calls to the listener."""

import asyncio
import logging
import re
from collections.abc import Coroutine
from time import monotonic
from typing import Any
from weakref import WeakValueDictionary

from slack_bolt.async_app import AsyncApp
from slack_bolt.authorization import AuthorizeResult
from slack_sdk.web.async_client import AsyncWebClient

from adapters.platform import Listener, Platform
from adapters.posts import Post
from adapters.slack.api import LIBRARY_LOG
from adapters.slack.invocation import (
    CONFIRM_ACTION,
    SlackInvocation,
    from_button,
    from_slash_command,
)
from adapters.slack.markup import Names, Payload, message_text
from adapters.slack.workspace import NAME_TIMEOUT, Workspace

log = logging.getLogger(__name__)

_ANY = re.compile("")
_NO_NAMES = Names({}, {})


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
        async def on_event(event: Payload) -> None:
            self._start(self._on_event(event))

        @app.command(_ANY)
        async def on_slash_command(body: Payload) -> None:
            self._start(self._on_slash_command(body))

        @app.action(CONFIRM_ACTION)
        async def on_button(body: Payload) -> None:
            self._start(self._on_button(body))

        return app

    def on_hello(self) -> None:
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
            log.error("Could not handle a Slack event", exc_info=error)

    async def _on_event(self, event: Payload) -> None:
        workspace, listener = self._workspace, self._listener
        match event:
            case {"type": "message", "subtype": "message_deleted", "deleted_ts": deleted}:
                await listener.on_delete(workspace.conversation(event["channel"]), [deleted])
            case {"type": "message", "message": {"subtype": "tombstone", "ts": deleted}}:
                await listener.on_delete(workspace.conversation(event["channel"]), [deleted])
            case {"type": "message", "subtype": "message_changed"}:
                if _is_edit(event) and (post := await self._read(event, event["message"])):
                    await listener.on_edit(post)
            case {"type": "app_mention", "edited": _}:
                pass  # An edit that adds a mention is never answered.
            case {"type": "message" | "app_mention"}:
                await self._on_message(event)
            case {"type": "user_change"}:
                workspace.directory.rename_user(event["user"])
            case {"type": "channel_rename" | "group_rename"}:
                workspace.directory.rename_channel(event["channel"])
            case {"type": "channel_deleted" | "group_deleted"}:
                await listener.on_channel_delete(workspace.conversation(event["channel"]))
            case {"type": "channel_id_changed", "old_channel_id": old, "new_channel_id": new}:
                await listener.on_channel_move(*map(workspace.conversation, (old, new)))
            case {"type": "app_uninstalled"}:
                workspace.installed = False
                await listener.on_removed(workspace.space)

    async def _on_message(self, event: Payload) -> None:
        post = await self._read(event, event)
        if post is None:
            return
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
    """Slack also calls it a change when a link gains its preview, or a thread a reply."""
    if "previous_message" not in event:
        return "edited" in event["message"]
    return _authored(event["message"]) != _authored(event["previous_message"])


def _authored(message: Payload) -> tuple[str, list[str | None]]:
    attachments = [
        attachment
        for attachment in message.get("attachments") or ()
        if attachment.get("is_share")
        or not attachment.keys() & {"from_url", "original_url", "is_app_unfurl"}
    ]
    files = [file.get("url_private") for file in message.get("files") or ()]
    return message_text({**message, "attachments": attachments}, _NO_NAMES), files
