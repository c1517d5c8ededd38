"""Links to messages, built from stored IDs and read back into them."""

import re

_DISCORD_LINK = re.compile(r"https://(?:\w+\.)?discord(?:app)?\.com/channels/[^/\s]+/\d+/(\d+)")
_SLACK_LINK = re.compile(r"https?://[^/\s]+/archives/(\w+)/p(\d+)(\d{6})")


def message_url(conversation: str, message_id: str, thread: str | None, site: str) -> str | None:
    """None where there is nothing to open: the terminal, and notes."""
    if not message_id.replace(".", "").isdigit():
        return None
    match conversation.split(":"):
        case ["discord", guild, channel]:
            return f"https://discord.com/channels/{guild}/{thread or channel}/{message_id}"
        case ["slack", _, channel]:
            workspace = site.rstrip("/") or "https://slack.com"
            url = f"{workspace}/archives/{channel}/p{message_id.replace('.', '')}"
            return f"{url}?thread_ts={thread}&cid={channel}" if thread else url
    return None


def linked_messages(text: str) -> list[tuple[str | None, str]]:
    """The channel and the message ID of each link.

    A Discord link gives no channel: it may name a thread, and its message's ID is unique anyway.
    """
    return [
        *((None, link[1]) for link in _DISCORD_LINK.finditer(text)),
        *((link[1], f"{link[2]}.{link[3]}") for link in _SLACK_LINK.finditer(text)),
    ]


def linked_message_id(text: str, conversation: str) -> str | None:
    """The ID of the message that `text` links to, or None if it holds no message link."""
    for channel, message_id in linked_messages(text):
        # A timestamp is unique only within its channel, so another channel's must match nothing.
        is_here = channel is None or conversation.endswith(f":{channel}")
        return message_id if is_here else f"{channel}/{message_id}"
    return None
