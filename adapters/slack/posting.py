"""Messages that are posted whole: announcements and direct messages."""

from adapters.slack.api import SlackApi
from adapters.slack.outgoing import NO_PREVIEWS, split


async def post(api: SlackApi, channel: str, text: str) -> None:
    for part in split(text):
        await api.call("chat.postMessage", channel=channel, markdown_text=part, **NO_PREVIEWS)


async def open_dm(api: SlackApi, user_id: str) -> str:
    """The ID of a person's DM with the bot."""
    return str((await api.call("conversations.open", users=user_id))["channel"]["id"])
