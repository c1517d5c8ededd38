"""Slack's mrkdwn and blocks as readable text."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

Payload = Mapping[str, Any]

_REFERENCE = re.compile(r"<([^<>|]+)(?:\|([^<>]*))?>")
_PUNCTUATION = re.compile(r"\W+|_+")
# Where a block keeps its content. Buttons and menus have none worth reading.
_BLOCK_PARTS = ("title", "text", "fields", "elements", "details", "output", "body")
_CONTROLS = frozenset({"actions", "input", "button", "context_actions"})


class _Named(Protocol):
    @property
    def name(self) -> str: ...


class _Account(_Named, Protocol):
    @property
    def is_app(self) -> bool: ...


class _Channel(_Named, Protocol):
    @property
    def visibility(self) -> str | None: ...


@dataclass(frozen=True, slots=True)
class Names:
    """Users and channels by ID. An ID that is missing shows as itself."""

    users: Mapping[str, _Account]
    channels: Mapping[str, _Channel]

    def user(self, user_id: str | None) -> str:
        return user.name if (user := self.users.get(user_id or "")) else ""

    def channel(self, channel_id: str) -> str:
        """Slack hides a private channel's name from others, who may read this text too."""
        channel = self.channels.get(channel_id)
        return channel.name if channel and channel.visibility == "public" else ""


NO_NAMES = Names({}, {})


def readable(mrkdwn: str, names: Names) -> str:
    if "<" in mrkdwn:
        mrkdwn = _REFERENCE.sub(lambda match: _spell_out(match[1], match[2], names), mrkdwn)
    return mrkdwn.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def mentioned_ids(mrkdwn: str) -> tuple[set[str], set[str]]:
    """The users and the channels whose names `readable` looks up."""
    targets = [target for target, label in _REFERENCE.findall(mrkdwn) if not label]
    users, channels = ({each[1:] for each in targets if each[0] == sigil} for sigil in "@#")
    return users, channels


def _spell_out(target: str, label: str | None, names: Names) -> str:
    sigil, key = target[0], target[1:]
    if sigil == "@":
        return f"@{names.user(key) or label or key}"
    if sigil == "#":
        return f"#{label or names.channel(key) or key}"
    if sigil == "!":
        return label if label and "^" in key else f"@{key.rpartition('^')[2]}"
    if not label:
        return target
    # Slack turns a typed `example.com` into a link that is labelled with what was typed.
    was_typed = target.partition(":")[2].removeprefix("//") == label or target == label
    return label if was_typed else f"[{label}]({target})"


def with_blocks(text: str, blocks: Sequence[Payload]) -> str:
    """All that a message's text and blocks show, once."""
    # What a person types arrives twice, as `text` and as rich text. A table arrives only once.
    if text and all(block.get("type") in ("rich_text", "table") for block in blocks):
        tables = [_block(block) for block in blocks if block["type"] == "table"]
        return lines([text, *(table for table in tables if not _repeats(table, text))])
    shown = lines(map(_block, blocks))
    # Beside other blocks, `text` is a notification, which usually repeats them.
    return (shown or text) if _repeats(text, shown) else lines([text, shown])


def _repeats(part: str, whole: str) -> bool:
    return _PUNCTUATION.sub("", part) in _PUNCTUATION.sub("", whole)


def _block(block: Payload | list[Payload] | str | None) -> str:
    if block is None or isinstance(block, str):
        return block or ""
    if isinstance(block, list):
        return lines(map(_block, block))
    match block.get("type"):
        case "plain_text" | "raw_text" | "text" | "markdown":
            return str(block.get("text", "")).replace("<", "&lt;").replace(">", "&gt;")
        case "rich_text_section" | "rich_text_quote":
            return "".join(map(_block, block.get("elements", ())))
        case "rich_text_preformatted":
            return "```\n" + "".join(map(_block, block.get("elements", ()))) + "\n```"
        case "rich_text_list":
            return lines(f"- {_block(item)}" for item in block.get("elements", ()))
        case "table":
            return lines(" | ".join(map(_block, row)) for row in block.get("rows", ()))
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
    return lines(_block(block.get(part)) for part in _BLOCK_PARTS)


def lines(parts: Iterable[str]) -> str:
    return "\n".join(filter(None, parts))
