"""Reads the filters in a typed search: `from:Bo in:#ops after:monday has:link`."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import tzinfo
from typing import NamedTuple

from memory.periods import AMBIGUOUS, Period, is_ambiguous, parse_period
from memory.recall.words import fold
from memory.scope import Scope
from memory.search.errors import SearchError
from storage import people
from storage.conversations import Conversation
from storage.database import Sql
from storage.messages.matching import ContentKind, Criteria

LONGEST_QUERY = 2_000
MOST_FILTERS = 20
# A name or a date may run on without quotes, as in `from:Ada King` and `on:last week`.
MOST_WORDS = 4

_FILTER = re.compile(r"(?<!\S)(from|in|on|during|after|before|has):(?!//)", re.IGNORECASE)
_QUOTED = re.compile(r'\s?["“”]([^"“”]*)["“”]')
_WORD = re.compile(r"\S+")
# How Discord and Slack send a mention that was picked from their menus.
_MENTION = re.compile(r"<[@#]!?(\w+)(?:\|[^>]*)?>")
_CONTENT: dict[str, ContentKind] = {"link": "link", "file": "file", "attachment": "file"}


class Search(NamedTuple):
    words: str
    criteria: Criteria | None
    """None if no filter was typed."""


def parse_search(
    sql: Sql, scope: Scope, text: str, asker_id: str | None, now: int, zone: tzinfo
) -> Search:
    """Repeating `from:` or `in:` widens a search. Every other filter narrows it."""
    words, *rest = _FILTER.split(text)
    if len(rest) > 2 * MOST_FILTERS:
        raise SearchError(f"That search has over {MOST_FILTERS} filters. Use fewer.")
    criteria = Criteria()
    for name, tail in zip(map(str.lower, rest[::2]), rest[1::2], strict=True):
        # A colon with a space after it may be prose, as in "it fails on: staging".
        is_prose = tail[:1].isspace()
        for value, after in _readings(tail):
            if narrowed := _narrow(sql, scope, criteria, name, value, asker_id, now, zone):
                criteria, words = narrowed, f"{words} {after}"
                break
        else:
            if not is_prose:
                raise SearchError(_advice(name, tail.partition(" ")[0]))
            words += f" {name}{tail}"
    return Search(" ".join(words.split()), None if criteria == Criteria() else criteria)


def has_filters(text: str) -> bool:
    return _FILTER.search(text) is not None


def channels_named(scope: Scope, name: str) -> list[Conversation]:
    """Those of the scope with that name or ID. Only a DM's scope can have two of a name."""
    name = _bare(name)
    wanted = name.casefold()
    if wanted == "here":
        return scope.conversations[: scope.reads_history]
    ids = {it.key: (it.id, it.id.rpartition(":")[2]) for it in scope.conversations}
    exact = [
        it for it in scope.conversations if it.name.casefold() == wanted or name in ids[it.key]
    ]
    # Channels are often named with an emoji in front.
    plain = (it for it in scope.conversations if re.sub(r"^\W+", "", it.name).casefold() == wanted)
    return (exact or list(plain)) if wanted else []


def _readings(tail: str) -> Iterator[tuple[str, str]]:
    """What a filter's value may be, the longest first, each with the text after it."""
    if quoted := _QUOTED.match(tail):
        yield quoted[1], tail[quoted.end() :]
        return
    for word in reversed(list(_WORD.finditer(tail))[:MOST_WORDS]):
        yield tail[: word.end()].strip(), tail[word.end() :]


def _bare(name: str) -> str:
    mention = _MENTION.fullmatch(name.strip())
    return mention[1] if mention else name.strip().lstrip("@#")


def _narrow(
    sql: Sql,
    scope: Scope,
    criteria: Criteria,
    name: str,
    value: str,
    asker_id: str | None,
    now: int,
    zone: tzinfo,
) -> Criteria | None:
    """None if `value` means nothing to the filter."""
    match name:
        case "from":
            if value.lower() == "me" and asker_id:
                ids = [asker_id]
            else:
                ids = list(people.authors_named(sql, scope.conversations, _bare(value)))
            return replace(criteria, authors=[*(criteria.authors or ()), *ids]) if ids else None
        case "in":
            keys = [conversation.key for conversation in channels_named(scope, value)]
            known = criteria.conversations or ()
            return replace(criteria, conversations=[*known, *keys]) if keys else None
        case "has":
            content = _CONTENT.get(value.lower().removesuffix("s"))
            return replace(criteria, has=criteria.has | {content}) if content else None
        case _:
            period = parse_period(fold(value), now, zone)
            return _during(criteria, name, period, now) if period else None


def _during(criteria: Criteria, name: str, period: Period, now: int) -> Criteria:
    """As in Slack and Discord, `after:` and `before:` leave out the day that they name."""
    if name == "before":
        return replace(criteria, end=min(criteria.end, period.start))
    if name == "after":
        # What runs up to the present, such as `3d`, can only mean its start.
        start = period.start if period.end == now + 1 else period.end
        return replace(criteria, start=max(criteria.start, start))
    start, end = max(criteria.start, period.start), min(criteria.end, period.end)
    return replace(criteria, start=start, end=end)


NO_SUCH_CHANNEL = "No channel of that name can be searched from here."


def _advice(name: str, value: str) -> str:
    match name:
        case "from":
            return (
                "Nobody of that name wrote anything that can be searched from here. Check `from:`."
            )
        case "in":
            return f"{NO_SUCH_CHANNEL} Check `in:`, or leave it out."
        case "has":
            return "`has:` takes `link` or `file`."
        case _:
            cause = f"{AMBIGUOUS} " * is_ambiguous(value)
            return f"{cause}`{name}:` takes a date, such as `2026-03-31`, `yesterday` or `monday`."
