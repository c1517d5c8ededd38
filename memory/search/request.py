"""Reads which messages a question asks for outright, as "summarize yesterday" does."""

import re
from dataclasses import dataclass
from datetime import tzinfo

from memory.periods import Period, find_count, find_period
from memory.recall.english import STOP_WORDS
from memory.recall.words import fold
from storage.messages.matching import Content
from storage.messages.message import Message

# A longer question says more than which messages it wants.
LONGEST_REQUEST = 300
MOST_NAME_WORDS = 4
LONGEST_FOREIGN_REQUEST = 32


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_KINDS: dict[str, Content] = {
    **dict.fromkeys(_words("links urls"), "link"),
    **dict.fromkeys(_words("files attachments uploads"), "file"),
}
# A name beside one of these is the author's.
_SPEAKING = _words("""
    say says said saying write writes wrote written writing post posts posted posting share shared
    sharing send sent upload uploaded ask asked mention mentioned talk talked talking discuss
    discussed discussing chat chatted chatting message messages
""")
_SUMMING_UP = _words("""
    summarize summarise summary sum recap tldr tl dr digest overview rundown gist highlights catch
    happen happened happening miss missed discussion discussions conversation conversations
""")
_FRAMING = _words("""
    please pls thanks hey hi give tell show list remind quick quickly brief briefly short main key
    points topics thing things stuff sort sorts kind kinds everything anything everyone everybody
    anyone people folks earlier far recently lately latest recent every channel channels thread
    everywhere across server workspace
""")
_LISTING = _words("all everything list recently lately latest recent messages posts") | _SUMMING_UP
_BEFORE_A_TOPIC = _words("regarding re of on to with for the")
# These point back to a topic, or want more than the messages.
_ASKS_MORE = re.compile(
    r"\b(?:it|he|she|they|him|her|them|those|you (?:say|said|write|wrote)|why|how(?! many))\b"
    r"|\b(?:about|on|to|of) (?:this|that|me|us)\b(?! (?:thread|channel|chat|conversation))"
)
_GOING_ON = re.compile(r"\b(?:going|went) on\b")
_ASKER_SPOKE = re.compile(r"\b(?:i(?:'ve| have)?|my) (\w+)")
_CHANNEL = re.compile(r"(?<!\w)#([^\s,.?!:;']+)")
_WORD = re.compile(r"[^\W_]+")

# "Summarize", "happened" and "discussed" in other languages, then their words for "about".
_FOREIGN_SUMMING_UP = re.compile(
    r"zusammen|passiert|besprochen|\bresum[aeio]|\bque paso|hablamos|s'est passe|riassum"
    r"|e successo|aconteceu|что было|произошло|обсуждали|итоги|要約|まとめ|何を話|何があ"
    r"|总结|總結|[聊论論生]了什|요약|무슨 일|لخص|ماذا حدث|सारांश|क्या हुआ"
)
_FOREIGN_ABOUT = re.compile(
    r"\b(?:uber|zum?|mit|sobre|con|com|sur|avec|su|про|об?|عن)\b|について|关于|關於|대해|बारे"
)


@dataclass(frozen=True, slots=True)
class Request:
    period: Period | None = None
    is_all: bool = False
    """Whether the question asks for nothing but these messages. If not, it also has a topic."""
    count: int | None = None
    """The N of "the last N messages"."""
    names: tuple[str, ...] = ()
    """Words that may name authors. If any names nobody, they are a topic after all."""
    by_asker: bool = False
    has: frozenset[Content] = frozenset()
    channels: tuple[str, ...] = ()
    here: bool = False
    everywhere: bool = False
    thread: bool = False


def read_request(question: Message, latest: int, zone: tzinfo) -> Request | None:
    """None if the question names no messages. A date with no year is the last before `latest`."""
    if len(question.text) > LONGEST_REQUEST:
        return None
    channels = tuple(_CHANNEL.findall(question.text))
    text = _CHANNEL.sub(" ", question.text)
    count, rest = find_count(_GOING_ON.sub("happening", " ".join(fold(text).split())))
    period, rest = find_period(rest, question.time, latest, zone)
    words = _WORD.findall(rest)
    said = set(words)
    has = frozenset(_KINDS[word] for word in said & _KINDS.keys())
    speaks = bool(has or count or said & _SPEAKING)
    known = STOP_WORDS, _KINDS, _SPEAKING, _SUMMING_UP, _FRAMING
    unknown = [at for at, word in enumerate(words) if not any(word in it for it in known)]
    is_topic = len(unknown) > MOST_NAME_WORDS * speaks or any(
        "about" in words[:at] or (at and words[at - 1] in _BEFORE_A_TOPIC) for at in unknown
    )
    asks = speaks or said & _SUMMING_UP or not words
    if is_topic or not asks or _ASKS_MORE.search(rest):
        is_all = _sums_up_in_another_language(rest)
        is_named = period or (count and is_all)
        return (
            Request(period, is_all, count if is_all else None, channels=channels)
            if is_named
            else None
        )
    as_typed = {fold(word): word for word in _WORD.findall(text)}
    names = tuple(as_typed.get(words[at], words[at]) for at in unknown)
    by_asker = any(word in _SPEAKING or word in _KINDS for word in _ASKER_SPOKE.findall(rest))
    narrowed = bool(period or count or names or by_asker or has or channels)
    sums_up_here = said & _SUMMING_UP and not (narrowed or question.reply_to or "channel" in said)
    thread = question.thread not in (None, question.id) and bool("thread" in said or sums_up_here)
    # With no period, "what did I say?" and "what did Bo say?" mostly follow on from the last turns.
    lists_kind = has and (names or by_asker or said & (_SPEAKING | {"show", "give"}))
    is_vague = not (period or count or channels or lists_kind or said & _LISTING)
    if not thread and (is_vague or not narrowed):
        return None
    return Request(
        period,
        True,
        count,
        names,
        by_asker,
        has,
        channels,
        here=bool(said & {"here", "channel"}),
        everywhere=bool(said & {"everywhere", "channels", "server", "workspace"}),
        thread=thread,
    )


def _sums_up_in_another_language(rest: str) -> bool:
    is_short = len(rest) <= LONGEST_FOREIGN_REQUEST
    return is_short and bool(_FOREIGN_SUMMING_UP.search(rest)) and not _FOREIGN_ABOUT.search(rest)
