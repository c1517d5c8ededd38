"""Markdown on its way to Slack, where nothing like `allowed_mentions` exists."""

import re
from typing import Any

PART_LENGTH = 6000
"""Half of Slack's 12,000, which leaves room for disarming, and for emoji that count twice."""

NO_PREVIEWS = {"unfurl_links": False, "unfurl_media": False}

# Escaping every `<` would show as `&lt;` in code, so only what could ping is broken up.
_PING = re.compile(
    r"<(?:@|!(?:channel|everyone|group|here|subteam))|(?<!\w)@(?:channel|everyone|here)",
    re.IGNORECASE,
)
_PING_START = re.compile(rf"(?={_PING.pattern})[<@]", re.IGNORECASE)
_LONGEST_PING = len("<!everyone")
_INVISIBLE = "\u200b"


def disarm(text: str) -> str:
    return _PING_START.sub(rf"\g<0>{_INVISIBLE}", text)


def disarm_addition(shown: str, addition: str) -> str:
    """Disarm text that a stream appends, also where a ping would form across the join."""
    tail = shown[-_LONGEST_PING:]
    joined = tail + addition[:_LONGEST_PING]
    pings = (_PING.match(joined, start) for start in range(len(tail)))
    straddles = any(ping and ping.end() > len(tail) for ping in pings)
    return _INVISIBLE * straddles + disarm(addition)


def label(question_id: str) -> dict[str, Any]:
    """Metadata by which a restarted process finds what was posted in answer to a question."""
    return {"event_type": "backscroll_reply", "event_payload": {"question": question_id}}


def notification(text: str) -> str:
    """The mrkdwn `text` that must accompany blocks."""
    return disarm(text[:500].replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;"))
