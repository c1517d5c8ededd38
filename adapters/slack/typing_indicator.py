"""Shows that an answer is on its way. It is never worth a wait, or an error."""

import asyncio
import warnings
from contextlib import suppress
from functools import partial

from adapters.posts import Post
from adapters.slack.api import SlackApi
from adapters.slack.errors import SlackError
from adapters.slack.sender import SlackSender
from adapters.slack.workspace import channel_of

_SET_STATUS = "assistant.threads.setStatus"
# Its successor is only for apps declared as agents, and does not clear itself after a crash.
# Once Slack retires this method, the reaction takes over.
warnings.filterwarnings("ignore", message=f"{_SET_STATUS} is deprecated")


async def show_typing_indicator(
    api: SlackApi, question: Post, sender: SlackSender, over: asyncio.Event
) -> None:
    """A thread's status where there is one to set, else a reaction, until `over` is set."""
    if question.answer_thread and not sender.has_posted:
        with suppress(SlackError):
            await _show_status(api, question, sender, over)
            return
    if not sender.has_posted and not over.is_set():
        with suppress(SlackError):
            await _show_reaction(api, question, over)


async def _show_status(
    api: SlackApi, question: Post, sender: SlackSender, over: asyncio.Event
) -> None:
    if not api.tier(_SET_STATUS).has_room():
        return
    channel, thread = channel_of(question.place), question.answer_thread
    set_status = partial(api.call, _SET_STATUS, patience=0, channel_id=channel, thread_ts=thread)
    await set_status(status="is thinking...")
    overtaken = sender.has_posted
    await over.wait()
    # Slack clears the status when a message follows it.
    if overtaken or not sender.has_posted:
        await set_status(status="")


async def _show_reaction(api: SlackApi, question: Post, over: asyncio.Event) -> None:
    removals = api.tier("reactions.remove")
    if not removals.has_room():
        return
    channel = channel_of(question.place)
    react = partial(api.call, patience=0, channel=channel, timestamp=question.id, name="eyes")
    removals.owed += 1
    try:
        await react("reactions.add")
    except SlackError as error:
        if error.code != "already_reacted":  # By a process that crashed.
            raise
    finally:
        await over.wait()
        removals.owed -= 1
    await react("reactions.remove")
