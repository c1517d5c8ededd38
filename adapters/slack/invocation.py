"""A command from a slash command, a message or a button, answered for the asker's eyes only."""

import json
from contextlib import suppress
from dataclasses import dataclass, field, replace
from time import monotonic

from adapters.commands import Answer, File
from adapters.posts import Author, Place
from adapters.slack.errors import SlackError
from adapters.slack.files import send_file
from adapters.slack.markup import Payload, readable
from adapters.slack.mrkdwn import to_mrkdwn
from adapters.slack.outgoing import NO_PREVIEWS, plain, split
from adapters.slack.posting import open_dm, post
from adapters.slack.workspace import NAME_TIMEOUT, Workspace, channel_of

CONFIRM_ACTION = "confirm"
_NOTIFICATION_LENGTH = 500
_LONGEST_BUTTON_VALUE = 2000
PROGRESS_SECONDS = 10.0
LATE_SECONDS = 120.0
"""An ephemeral message reaches only someone who is still there, so a later answer goes by DM."""


@dataclass
class SlackInvocation:
    workspace: Workspace
    place: Place
    author: Author
    line: str
    message_id: str | None = None
    is_private = True
    response_url: str | None = field(default=None, repr=False)
    _started: float = field(default_factory=monotonic)
    _next_progress: float = 0.0
    _progress_message: dict[str, str] = field(default_factory=dict)
    """Its `channel` and `ts`, once it is posted."""

    async def is_admin(self) -> bool:
        return self.place.direct or await self.workspace.is_admin(self.author.id)

    async def is_server_admin(self) -> bool:
        return await self.workspace.is_admin(self.author.id)

    async def progress(self, text: str) -> None:
        """An ephemeral message cannot be edited, so later reports share one message in the DM."""
        if monotonic() < self._next_progress:
            return
        is_first, self._next_progress = not self._next_progress, monotonic() + PROGRESS_SECONDS
        with suppress(SlackError):
            for part in split(text)[:1]:
                # Not through the response URL, whose five uses are kept for the answer.
                await (self._post_ephemeral(part, [], 0) if is_first else self._show_in_dm(part))

    async def _show_in_dm(self, text: str) -> None:
        api = self.workspace.api
        if self._progress_message:
            self.workspace.update_budget.spend()
            await api.call("chat.update", patience=0, markdown_text=text, **self._progress_message)
            return
        dm = await open_dm(api, self.author.id)
        posted = await api.call(
            "chat.postMessage", patience=0, channel=dm, markdown_text=text, **NO_PREVIEWS
        )
        self._progress_message = {"channel": dm, "ts": posted["ts"]}

    async def answer(self, answer: Answer) -> None:
        await self._answer(answer)
        if self._progress_message:
            with suppress(SlackError):
                await self.workspace.api.call("chat.delete", patience=5, **self._progress_message)

    async def _answer(self, answer: Answer) -> None:
        text = answer.text
        if answer.file:
            text += "\n\n" + await self._deliver(answer.file)
        parts = split(text)
        if monotonic() - self._started > LATE_SECONDS:
            with suppress(SlackError):
                await self._send_direct(parts)
                return
        for index, part in enumerate(parts):
            confirm = answer.confirm if index == len(parts) - 1 else None
            try:
                await self._send(part, self._button(confirm) if confirm else [])
            except SlackError:
                await self._send_direct(parts[index:])
                return

    async def _send_direct(self, parts: list[str]) -> None:
        """Without a button, which would act on the DM."""
        if self.place.name:
            parts = [f"From `{self.line.split()[0]}` in #{self.place.name}:", *parts]
        api = self.workspace.api
        await post(api, await open_dm(api, self.author.id), "\n\n".join(parts))

    async def _deliver(self, file: File) -> str:
        try:
            await send_file(self.workspace.api, self.author.id, file)
        except SlackError as error:
            return f"I could not send `{file.name}`. {error}"
        return f"I sent `{file.name}` to you in a direct message."

    def _button(self, line: str) -> list[Payload]:
        request = {"user": self.author.id, "thread": self.place.thread, "line": line}
        value = json.dumps(request, ensure_ascii=False)
        if len(value) > _LONGEST_BUTTON_VALUE:
            return []  # The command can still be confirmed by typing it.
        button = {
            "type": "button",
            "action_id": CONFIRM_ACTION,
            "text": {"type": "plain_text", "text": "Confirm"},
            "style": "danger",
            "value": value,
        }
        return [{"type": "actions", "elements": [button]}]

    async def _send(self, part: str, buttons: list[Payload]) -> None:
        try:
            await self._post_ephemeral(part, buttons, patience=60)
        except SlackError as error:
            if not self.response_url or error.code == "user_not_in_channel":
                raise
            # A response URL renders no Markdown, but it works where the bot is not a member.
            message = {"response_type": "ephemeral", "text": to_mrkdwn(part), **NO_PREVIEWS}
            await self.workspace.api.post_to(self.response_url, "the answer", json=message)

    async def _post_ephemeral(self, part: str, buttons: list[Payload], patience: float) -> None:
        await self.workspace.api.call(
            "chat.postEphemeral",
            patience=patience,
            channel=channel_of(self.place),
            user=self.author.id,
            thread_ts=self.place.thread,
            text=plain(part[:_NOTIFICATION_LENGTH]),
            blocks=[{"type": "markdown", "text": part}, *buttons],
        )


async def from_slash_command(workspace: Workspace, body: Payload) -> SlackInvocation:
    typed = f"{body['command']} {body.get('text', '')}"
    place, author = await _asker(workspace, body["channel_id"], body["user_id"], typed)
    line = readable(typed, workspace.directory.names).strip()
    return SlackInvocation(workspace, place, author, line, response_url=body["response_url"])


async def from_button(workspace: Workspace, body: Payload) -> SlackInvocation | None:
    """None unless the button was pressed by the person it was shown to."""
    request = json.loads(body["actions"][0]["value"])
    if body["user"]["id"] != request["user"]:
        return None
    url = body["response_url"]
    with suppress(SlackError):  # So that the button cannot be pressed again by mistake.
        await workspace.api.post_to(url, "the button", json={"delete_original": True})
    place, author = await _asker(workspace, body["channel"]["id"], request["user"], "")
    place = replace(place, thread=request["thread"])
    return SlackInvocation(workspace, place, author, request["line"], response_url=url)


async def _asker(
    workspace: Workspace, channel: str, user_id: str, text: str
) -> tuple[Place, Author]:
    await workspace.directory.learn_names(channel, {"text": text}, NAME_TIMEOUT)
    place = workspace.place(channel)
    if place.direct:
        # Slash commands also work in a DM between two people, which the bot cannot see.
        try:
            await workspace.api.call("conversations.info", channel=channel, patience=2)
        except SlackError as error:
            place = replace(place, direct=error.code != "channel_not_found")
    workspace.just_asked[channel, user_id] = True
    return place, Author(user_id, (await workspace.directory.profile(user_id, NAME_TIMEOUT)).name)
