"""A command from a slash command, a message or a button, answered for the asker's eyes only."""

import json
from contextlib import suppress
from dataclasses import dataclass, field, replace
from time import monotonic
from typing import Any

from adapters.commands import Answer, File
from adapters.posts import Author, Place
from adapters.slack.errors import SlackError
from adapters.slack.files import send_file
from adapters.slack.markup import Payload, readable
from adapters.slack.outgoing import NO_PREVIEWS, PART_LENGTH, disarm, notification
from adapters.slack.workspace import NAME_TIMEOUT, Workspace, channel_of
from adapters.splitting import split_markdown

CONFIRM_ACTION = "confirm"
_RESPONSE_URL_USES = 5
_LONGEST_BUTTON_VALUE = 2000
# An ephemeral message cannot be edited, so each report of progress is one more message.
_FIRST_PROGRESS_PAUSE = 10.0
_LONGEST_PROGRESS_PAUSE = 300.0


@dataclass
class SlackInvocation:
    workspace: Workspace
    place: Place
    author: Author
    line: str
    message_id: str | None = None
    response_url: str | None = field(default=None, repr=False)
    replaces_prompt: bool = False
    _responses: int = 0
    _next_progress: float = 0.0
    _progress_pause: float = _FIRST_PROGRESS_PAUSE

    async def is_admin(self) -> bool:
        return self.place.direct or await self.workspace.is_admin(self.author.id)

    async def progress(self, text: str) -> None:
        if monotonic() < self._next_progress:
            return
        self._next_progress = monotonic() + self._progress_pause
        self._progress_pause = min(2 * self._progress_pause, _LONGEST_PROGRESS_PAUSE)
        # Not through the response URL, whose few uses are kept for the answer.
        with suppress(SlackError):
            await self._post_ephemeral(_message(text[:PART_LENGTH]), patience=0)

    async def answer(self, answer: Answer) -> None:
        text = answer.text
        if answer.file:
            text += "\n\n" + await self._deliver(answer.file)
        messages = [_message(part) for part in split_markdown(text, PART_LENGTH)]
        if messages and answer.confirm:
            messages[-1]["blocks"] += self._button(answer.confirm)
        for message in messages:
            await self._send(message)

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

    async def _send(self, message: Payload) -> None:
        # The response URL comes first, as it works in channels that the bot is not in.
        if self.response_url and self._responses < _RESPONSE_URL_USES:
            replace_original = self.replaces_prompt and not self._responses
            self._responses += 1
            body = {"response_type": "ephemeral", "replace_original": replace_original}
            with suppress(SlackError):  # It expires after half an hour.
                await self.workspace.api.post_to(
                    self.response_url, "the answer", json={**message, **body, **NO_PREVIEWS}
                )
                return
        await self._post_ephemeral(message, patience=60)

    async def _post_ephemeral(self, message: Payload, patience: float) -> None:
        await self.workspace.api.call(
            "chat.postEphemeral",
            patience=patience,
            channel=channel_of(self.place),
            user=self.author.id,
            thread_ts=self.place.thread,
            **message,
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
    place, author = await _asker(workspace, body["channel"]["id"], request["user"], "")
    return SlackInvocation(
        workspace,
        replace(place, thread=request["thread"]),
        author,
        request["line"],
        response_url=body.get("response_url"),
        replaces_prompt=True,
    )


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
    return place, Author(user_id, await workspace.directory.user_name(user_id, NAME_TIMEOUT))


def _message(markdown: str) -> dict[str, Any]:
    return {
        "text": notification(markdown),
        "blocks": [{"type": "markdown", "text": disarm(markdown)}],
    }
