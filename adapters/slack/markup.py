"""Slack's mrkdwn, blocks and attachments as readable text."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

Payload = Mapping[str, Any]

_REFERENCE = re.compile(r"<([^<>|]+)(?:\|([^<>]*))?>")
_PUNCTUATION = re.compile(r"\W+|_+")
# Where a block keeps its content. Buttons and menus have none worth reading.
_BLOCK_PARTS = ("title", "text", "fields", "elements", "details", "output", "body")
_CONTROLS = frozenset({"actions", "input", "button", "context_actions"})


@dataclass(frozen=True, slots=True)
class Names:
    """Names by ID. An ID that is missing shows as itself."""

    users: Mapping[str, str]
    channels: Mapping[str, str]


def message_text(message: Payload, names: Names) -> str:
    """All that a message shows, once."""
    return readable(_mrkdwn_of(message), names).strip()


def readable(mrkdwn: str, names: Names) -> str:
    if "<" in mrkdwn:
        mrkdwn = _REFERENCE.sub(lambda match: _spell_out(match[1], match[2], names), mrkdwn)
    return mrkdwn.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def mentioned_ids(message: Payload) -> set[str]:
    """The users and channels whose names `message_text` looks up, as `@ID` and `#ID`."""
    references = _REFERENCE.findall(_mrkdwn_of(message))
    return {target for target, label in references if target[0] in "@#" and not label}


def _spell_out(target: str, label: str | None, names: Names) -> str:
    sigil, key = target[0], target[1:]
    if sigil == "@":
        return f"@{names.users.get(key) or label or key}"
    if sigil == "#":
        return f"#{label or names.channels.get(key) or key}"
    if sigil == "!":
        return label if label and "^" in key else f"@{key.rpartition('^')[2]}"
    if not label:
        return target
    # Slack turns a typed `example.com` into a link that is labelled with what was typed.
    was_typed = target.partition(":")[2].removeprefix("//") == label or target == label
    return label if was_typed else f"[{label}]({target})"


def _mrkdwn_of(message: Payload) -> str:
    body = _with_blocks(message.get("text") or "", message.get("blocks") or ())
    if attachments := message.get("attachments"):
        return _lines([body, *(text for text in map(_attachment, attachments) if text != body)])
    return body


def _with_blocks(text: str, blocks: Iterable[Payload]) -> str:
    # What a person types arrives twice: as `text`, and as rich text.
    if text and all(block.get("type") == "rich_text" for block in blocks):
        return text
    shown = _lines(map(_block, blocks))
    # Beside other blocks, `text` is a notification, which usually repeats them.
    if _PUNCTUATION.sub("", text) in _PUNCTUATION.sub("", shown):
        return shown or text
    return _lines([text, shown])


def _attachment(attachment: Payload) -> str:
    quotes_a_message = attachment.get("is_msg_unfurl") or attachment.get("is_share")
    if quotes_a_message and not attachment.get("is_share"):
        # Pasting a link is not a decision to copy another conversation's words into this one.
        return ""
    text = _lines(_attachment_parts(attachment)) or attachment.get("fallback") or ""
    return "Forwarded: " + text if quotes_a_message else text


def _attachment_parts(attachment: Payload) -> Iterator[str]:
    yield attachment.get("pretext") or ""
    title, link = attachment.get("title") or "", attachment.get("title_link")
    body = _with_blocks(attachment.get("text") or "", attachment.get("blocks") or ())
    fields = [
        ": ".join(str(field[key]) for key in ("title", "value") if field.get(key))
        for field in attachment.get("fields") or ()
    ]
    content = _lines([f"{title} ({link})" if title and link else title, body, *fields])
    if content:
        author = attachment.get("author_name")
        yield f"{author}: {content}" if author else content
        yield attachment.get("footer") or ""


def _block(block: Payload | list[Payload] | str | None) -> str:
    if block is None or isinstance(block, str):
        return block or ""
    if isinstance(block, list):
        return _lines(map(_block, block))
    match block.get("type"):
        case "plain_text" | "raw_text" | "text" | "markdown":
            return str(block.get("text", "")).replace("<", "&lt;").replace(">", "&gt;")
        case "rich_text_section" | "rich_text_quote":
            return "".join(map(_block, block.get("elements", ())))
        case "rich_text_preformatted":
            return "```\n" + "".join(map(_block, block.get("elements", ()))) + "\n```"
        case "rich_text_list":
            return _lines(f"- {_block(item)}" for item in block.get("elements", ()))
        case "table":
            return _lines(" | ".join(map(_block, row)) for row in block.get("rows", ()))
        case "link":
            return f"<{block.get('url')}|{_block(block.get('text'))}>"
        case "user":
            return f"<@{block.get('user_id')}>"
        case "channel":
            return f"<#{block.get('channel_id')}>"
        case "broadcast":
            return f"@{block.get('range')}"
        case "emoji":
            return f":{block.get('name')}:"
        case "image":
            return str(block.get("alt_text", ""))
        case kind if kind in _CONTROLS:
            return ""
    return _lines(_block(block.get(part)) for part in _BLOCK_PARTS)


def _lines(parts: Iterable[str]) -> str:
    return "\n".join(filter(None, parts))
