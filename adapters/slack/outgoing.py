"""Markdown on its way to Slack: cut to its limits, and unable to ping."""

import re
from html import escape
from typing import Any

from adapters.splitting import split_markdown

NO_PREVIEWS = {"unfurl_links": False, "unfurl_media": False}

# Half of Slack's 12,000, since it counts the blocks that it makes of the text, not the text.
_PART_LENGTH = 6000
# Slack refuses a message of over 50 blocks. Each heading, rule and table becomes one, and so does
# the text after it. That leaves one for the opening text, and one for a button.
_DIVISIONS_A_PART = 24
_DIVISION_OR_CODE = re.compile(
    r"^ {0,3}(?:(`{3,}|~{3,})(?s:.*?)(?:^ {0,3}\1|\Z)"
    r"|(?P<division>#{1,6}\s|(?:[-*_=] *){3}|[|:][|: ]*-|-+:? *\|))",
    re.MULTILINE,
)

# Nothing like `allowed_mentions` exists. Code might show `&lt;` as it stands, so only what could
# ping is escaped.
_MENTION_OPENING = re.compile(r"<(?=@\w|!(?:channel|everyone|group|here|subteam))", re.IGNORECASE)
_BARE_MENTION_OPENING = re.compile(r"(?<!\w)@(?=channel|everyone|here)", re.IGNORECASE)
# What may yet become a mention, then a fence that may be closing an unfinished block.
_UNSETTLED_END = re.compile(r"(?:(?:<[!@]?|@)\w{0,7})?(?:\n(?:`{3,}|~{3,}))?\Z")


def split(text: str) -> list[str]:
    """All Markdown goes out through here."""
    escaped = _MENTION_OPENING.sub("&lt;", text)
    return split_markdown(without_bare_mentions(escaped), _PART_LENGTH, _size)


def without_bare_mentions(text: str) -> str:
    return _BARE_MENTION_OPENING.sub("@\u200b", text)


def settled(part: str) -> str:
    """The start of a growing part that more text will not change. A stream can only grow."""
    return _UNSETTLED_END.sub("", part)


def plain(part: str) -> str:
    """A part for the `text` field, which is mrkdwn."""
    return escape(part.replace("&lt;", "<"), quote=False)


def reply_metadata(question_id: str) -> dict[str, Any]:
    """Metadata by which to find what was posted in answer to a question."""
    return {"event_type": "backscroll_reply", "event_payload": {"question": question_id}}


def _size(text: str) -> int:
    divisions = sum(bool(match["division"]) for match in _DIVISION_OR_CODE.finditer(text))
    return max(len(text), divisions * _PART_LENGTH // _DIVISIONS_A_PART)
