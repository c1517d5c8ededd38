"""Shows that an answer is on its way. A reply never waits for this, or fails with it."""

import asyncio
import warnings
from contextlib import suppress

from adapters.posts import Post
from adapters.slack.api import SlackApi
from adapters.slack.errors import SlackError
from adapters.slack.outgoing import plain
from adapters.slack.sender import SlackSender
from adapters.slack.workspace import channel_of

_SET_STATUS = "assistant.threads.setStatus"
# Its successor is only for apps declared as agents, and does not clear itself after a crash.
# Once Slack retires this method, the reaction takes over.
warnings.filterwarnings("ignore", message=f"{_SET_STATUS} is deprecated")
_LONGEST_STATUS = 100


class TypingIndicator:
    """A thread's status where there is one to set, else a reaction."""

    def __init__(self, api: SlackApi, question: Post, sender: SlackSender) -> None:
        self._api = api
        self._question = question
        self._channel = channel_of(question.place)
        self._sender = sender
        self._has_status = bool(question.answer_thread) and api.tier(_SET_STATUS).has_room()
        self._status = "is thinking..."
        self._changed = asyncio.Event()
        self._over = asyncio.Event()
        self._task = asyncio.create_task(self._show())

    def say(self, text: str) -> bool:
        """Put words in the thread's status. False if there is none to put them in."""
        if not self._has_status or self._sender.has_posted:
            return False
        words = " ".join(text.split()).strip("*_")[:_LONGEST_STATUS]
        # Slack puts the bot's name first: "Backscroll is searching".
        if words.partition(" ")[0].rstrip(".…:").endswith("ing"):
            words = f"is {words[0].lower()}{words[1:]}"
        self._status = plain(words)
        self._changed.set()
        return True

    async def stop(self) -> None:
        self._over.set()
        self._changed.set()
        await self._task

    async def _show(self) -> None:
        if self._has_status:
            with suppress(SlackError):
                await self._show_status()
                return
        self._has_status = False
        if not self._sender.has_posted and not self._over.is_set():
            with suppress(SlackError):
                await self._show_reaction()

    async def _show_status(self) -> None:
        showing = overtaken = False
        try:
            while not self._over.is_set():
                self._changed.clear()
                if not self._sender.has_posted:
                    await self._set_status(self._status)
                    showing = True
                    # Slack clears the status when a message follows it.
                    overtaken = self._sender.has_posted
                await self._changed.wait()
        finally:
            if showing and (overtaken or not self._sender.has_posted):
                await self._set_status("")

    async def _set_status(self, status: str) -> None:
        thread = self._question.answer_thread
        await self._api.call(
            _SET_STATUS, patience=0, channel_id=self._channel, thread_ts=thread, status=status
        )

    async def _show_reaction(self) -> None:
        removals = self._api.tier("reactions.remove")
        if not removals.has_room():
            return
        removals.owed += 1
        try:
            await self._react("reactions.add")
        except SlackError as error:
            if error.code != "already_reacted":  # By a process that crashed.
                raise
        finally:
            await self._over.wait()
            removals.owed -= 1
        await self._react("reactions.remove")

    async def _react(self, method: str) -> None:
        await self._api.call(
            method, patience=0, channel=self._channel, timestamp=self._question.id, name="eyes"
        )
