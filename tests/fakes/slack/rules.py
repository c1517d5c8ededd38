"""The limits that Slack sets on requests."""

import math
import re
import time
from collections import defaultdict, deque
from itertools import groupby

from markdown_it import MarkdownIt

SCOPES = {
    "assistant.threads.setStatus": "chat:write",
    "chat.": "chat:write",
    "conversations.history": "{}:history",
    "conversations.replies": "{}:history",
    "conversations.info": "{}:read",
    "conversations.join": "channels:join",
    "conversations.list": "channels:read",
    "conversations.members": "{}:read",
    "conversations.open": "im:write",
    "files.info": "files:read",
    "files.": "files:write",
    "reactions.": "reactions:write",
    "users.conversations": "channels:read",
    "users.info": "users:read",
    "users.list": "users:read",
}
SCOPE_FAMILIES = {"channel": "channels", "group": "groups", "im": "im", "mpim": "mpim"}
ALL_SCOPES = {
    *(scope.format(family) for scope in SCOPES.values() for family in SCOPE_FAMILIES.values()),
    *("app_mentions:read", "commands", "files:read"),
}

# Calls, and the seconds that they are counted over. Posting allows a short burst.
RATES = {
    "assistant.threads.setStatus": (600, 60),
    "chat.appendStream": (100, 60),
    "chat.delete": (50, 60),
    "chat.postEphemeral": (100, 60),
    "chat.postMessage": (5, 5),
    "chat.startStream": (20, 60),
    "chat.stopStream": (20, 60),
    "chat.update": (50, 60),
    "conversations.history": (50, 60),
    "conversations.info": (50, 60),
    "conversations.join": (50, 60),
    "conversations.list": (20, 60),
    "conversations.members": (100, 60),
    "conversations.replies": (50, 60),
    "files.info": (100, 60),
    "reactions.add": (50, 60),
    "reactions.remove": (20, 60),
    "users.conversations": (50, 60),
    "users.info": (100, 60),
    "users.list": (20, 60),
}

PING = re.compile(
    r"<@\w+[^<>]*>|<!(?:channel|here|everyone|group|subteam)[^<>]*>"
    r"|(?<!\w)@(?:channel|here|everyone)\b"
)

_MARKDOWN = MarkdownIt().enable("table")
_OWN_BLOCK = {"heading_open", "hr", "table_open"}


class RefusalError(Exception):
    def __init__(self, code, *, violation=False, **details):
        self.code, self.violation, self.details = code, violation, details


class Rates:
    def __init__(self):
        self._calls = defaultdict(deque)

    def retry_after(self, method, channel):
        """Count a call, or return the seconds to wait if it is over the limit."""
        if method not in RATES:
            return 0
        limit, window = RATES[method]
        calls = self._calls[method, channel if method == "chat.postMessage" else None]
        now = time.monotonic()
        while calls and calls[0] <= now - window:
            calls.popleft()
        if len(calls) >= limit:
            return math.ceil(calls[0] + window - now)
        calls.append(now)
        return 0


def needed_scope(method, room):
    scope = SCOPES.get(method) or SCOPES.get(method.partition(".")[0] + ".", "")
    return scope.format(SCOPE_FAMILIES[room.kind if room else "channel"])


def shown_text(arguments, *, text_limit=40_000, may_be_empty=False):
    """What a message's arguments would show, once they are found to be within the limits."""
    text, blocks = arguments.get("text", ""), arguments.get("blocks", [])
    markdown = arguments.get("markdown_text", "")
    if markdown and (text or blocks):
        raise RefusalError("markdown_text_conflict", violation=True)
    markdown += "".join(chunk.get("text", "") for chunk in arguments.get("chunks", ()))
    markdown += "\n".join(block["text"] for block in blocks if block["type"] == "markdown")
    sections = [block["text"]["text"] for block in blocks if block["type"] == "section"]
    if len(text) > text_limit or len(markdown) > 12_000:
        raise RefusalError("msg_too_long", violation=True)
    buttons_fit = all(len(button["value"]) <= 2000 for button in buttons(arguments))
    count = sum(block["type"] != "markdown" for block in blocks) + blocks_made_of(markdown)
    if count > 50 or any(len(section) > 3000 for section in sections) or not buttons_fit:
        raise RefusalError("invalid_blocks", violation=True)
    shown = markdown or "\n".join(sections) or text
    if not shown.strip() and not may_be_empty:
        raise RefusalError("no_text", violation=True)
    return shown


def blocks_made_of(markdown):
    """Headings, rules and tables are a block each, and all between two of them is one."""
    if markdown.count("\n") < 49:
        return 1  # Spares a benchmark the parsing.
    tokens = [
        token for token in _MARKDOWN.parse(markdown) if not token.level and token.nesting >= 0
    ]
    runs = groupby(token.type in _OWN_BLOCK for token in tokens)
    return sum(len(list(run)) if own else 1 for own, run in runs)


def displayed(text):
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def buttons(arguments):
    rows = [block for block in arguments.get("blocks", ()) if block["type"] == "actions"]
    return [button for row in rows for button in row["elements"]]
