"""Reads which messages a question asks for outright, as "summarize yesterday" does."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import tzinfo

from memory.periods import Period, find_count, find_period, find_period_with_hours
from memory.recall.english import STOP_WORDS
from memory.recall.words import fold
from storage.messages.matching import ContentKind
from storage.messages.message import Message

# A longer question says more than which messages it wants.
LONGEST_REQUEST = 300
MOST_NAME_WORDS = 4
LONGEST_FOREIGN_REQUEST = 32
# A script without spaces has fewer of these than it has words.
FOREIGN_REQUEST_WORDS = range(4, 8)


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_KINDS: dict[str, ContentKind] = {
    **dict.fromkeys(_words("links urls"), "link"),
    **dict.fromkeys(_words("files attachments uploads"), "file"),
}
# A name beside one of these is the author's.
_SPEAKING = _words("""
    say says said saying write writes wrote written writing post posts posted posting share shared
    sharing send sent upload uploaded ask asked mention mentioned talk talked talking discuss
    discussed discussing chat chatted chatting message messages posts told dropped pasted
""")
_SUMMING_UP = _words("""
    summarize summarise summary sum recap tldr tl dr digest overview rundown gist highlights catch
    happen happened happening miss missed discussion discussions conversation conversations
    updates news
""")
_FRAMING = _words("""
    please pls thanks hey hi give tell show list remind quick quickly brief briefly short main key
    points topics thing things stuff sort sorts kind kinds everything anything everyone everybody
    anyone people folks earlier far recently lately latest recent every channel channels thread
    everywhere across important interesting notable takeaways conclusion outcome whole entire full
    guys total away sick offline need want like get find collect compile gather morning afternoon
    evening
""")
# These frame a question too, unless it is about them.
_NOUNS = _words("server workspace team group person member members user users vacation holiday")
_FETCHING = _words("show give list all every find collect compile gather")
_EVERYWHERE = _words("everywhere channels server workspace")
_WHOLE_CHAT = _words("channel chat conversation thread")
_LISTING = _words("all everything list recently lately latest recent messages posts") | _SUMMING_UP
_BEFORE_A_TOPIC = _words("regarding re of on to with for the")
# These point back to a topic, or want more than the messages.
_ASKS_MORE = re.compile(
    r"\b(?:it|he|she|they|him|her|them|those|why|how(?! many))\b"
    r"|\b(?<!can )(?<!could )you (?:say|said|write|wrote)\b"
    r"|\b(?:about|on|to|of) (?:this|that|me|us)\b(?! (?:thread|channel|chat|conversation))"
)
_SUMMING_UP_IDIOM = re.compile(
    r"\b(?:(?:going|went) (?:on|down)|(?:(?:bring|get) me )?up to speed|fill me in"
    r"|(?:what'?s|what is|anything) new|^what (?:is|was)(?= .* about\W*$))\b"
)
_CATCHING_UP = re.compile(r"\b(?:what (?:did|have) i miss(?:ed)?|catch me up)\b")
_EACH = re.compile(r"\b(?:every|each) (link|url|file|attachment)\b")
# How the answer should look, which says nothing of the messages that it needs.
_FORMAT = re.compile(
    r"\b(?:in|as|using) (?:(?!the |last |past )\w+ ){0,2}"
    r"(?:bullets?(?: points?)?|points|sentences?|words|lines?|paragraphs?|list|table|detail)\b"
    r"|\bin (?:plain )?(?:english|german|french|spanish|portuguese|italian|russian|japanese"
    r"|chinese|korean)\b"
)
_WHO = re.compile(r"\b(?:who|which|how many|top)\b")
_COUNTING = re.compile(
    r"\b(?:(?:most|least) active|busiest|chattiest|top (?:\d+ )?(?:poster|contributor)s?"
    r"|(?:talk|post|write|speak|chat|send|share)(?:s|e?d)? (?:the )?(?:most|least)(?! recent)"
    r"|(?:sent|wrote|written|spoke) (?:the )?(?:most|least)(?! recent)"
    r"|how many(?= (?:messages|posts|links|files)))\b"
)
_IN_A_PLACE = re.compile(r"\bin (?:the )?([\w-]+)(?: channel\b)?")
_ASKER_SPOKE = re.compile(r"\b(?:i(?:'ve| have)?|my) (\w+)")
_CHANNEL = re.compile(r"(?<!\w)#(?!\d+\b(?!-))([^\s,.?!:;']+)")
_WORD = re.compile(r"[^\W_]+")

# "Summarize", "happened" and "discussed" in other languages, then their words for "about".
# "Resume" is also English.
_FOREIGN_SUMMING_UP = re.compile(
    r"zusammen|passiert|besprochen|\bresum[aeio]|\bque paso|hablamos|s'est passe|riassum"
    r"|e successo|aconteceu|что было|произошло|обсуждали|итоги|要約|まとめ|何を話|何があ"
    r"|总结|總結|[聊论論生]了什|요약|무슨 일|لخص|ماذا حدث|सारांश|क्या हुआ"
)
_FOREIGN_ABOUT = re.compile(
    r"\b(?:uber|zum?|mit|sobre|con|com|sur|avec|su|про|об?|عن)\b|について|关于|關於|대해|बारे"
    r"|\b(?:the|what|when|did|my|his|her)\b"
)


@dataclass(frozen=True, slots=True)
class MessageRequest:
    period: Period | None = None
    is_all: bool = False
    """Whether the question asks for nothing but these messages. If not, it also has a topic."""
    count: int | None = None
    """The N of "the last N messages"."""
    names: tuple[str, ...] = ()
    """Words that may name authors. If any names nobody, it is a topic after all."""
    by_asker: bool = False
    has: frozenset[ContentKind] = frozenset()
    channels: tuple[str, ...] = ()
    here: bool = False
    everywhere: bool = False
    thread: bool = False
    tallies: bool = False
    """Whether it asks how many there are, or who wrote the most."""

    @property
    def is_narrowed(self) -> bool:
        by_someone = self.names or self.by_asker
        return bool(self.period or self.count or by_someone or self.has or self.channels)


def read_request(
    question: Message, latest: int, zone: tzinfo, is_channel: Callable[[str], object] | None = None
) -> MessageRequest | None:
    """None if the question names no messages. A date with no year is the last before `latest`."""
    if len(question.text) > LONGEST_REQUEST:
        return None
    text = _IN_A_PLACE.sub(
        lambda it: f"in #{it[1]}" if is_channel and is_channel(it[1]) else it[0], question.text
    )
    channels, text = tuple(_CHANNEL.findall(text)), _CHANNEL.sub(" ", text)
    plain = _FORMAT.sub("", " ".join(fold(text).split()))
    plain = _EACH.sub(r"all \1s", _SUMMING_UP_IDIOM.sub("summary", plain))
    plain, tallies = _COUNTING.subn("messages", plain) if _WHO.search(plain) else (plain, 0)
    count, dated = find_count(" ".join(plain.split()))
    # The gap gets a word, so that a name after it does not seem to follow "the".
    dated = re.sub(" {2,}", " messages ", dated)
    timed = find_period_with_hours(dated, question.time, latest, zone)
    if timed and _unknown(_WORD.findall(timed[1])):
        timed = None
    period, rest = timed or find_period(dated, question.time, latest, zone)
    words = _WORD.findall(rest)
    unknown = _unknown(words)
    said = {word for at, word in enumerate(words) if at not in unknown}
    has = frozenset(_KINDS[word] for word in said & _KINDS.keys())
    topical = [at for at in unknown if _follows_a_preposition(words, at)]
    as_typed = {fold(word): word for word in _WORD.findall(text)}
    names = tuple(as_typed.get(words[at], words[at]) for at in unknown if at not in topical)
    own = (word in _SPEAKING or word in _KINDS for word in _ASKER_SPOKE.findall(rest))
    is_in_thread = question.thread not in (None, question.id)
    request = MessageRequest(
        period,
        count=count,
        names=names,
        by_asker=any(own) or bool(count and "my" in said),
        has=has,
        channels=channels,
        here=bool(said & {"here", "channel", "thread"}) and "which" not in said,
        everywhere=bool(said & _EVERYWHERE or {"which", "channel"} <= said),
        thread=is_in_thread and "thread" in said,
    )
    lists_kind = has and (names or request.by_asker or said & (_SPEAKING | _FETCHING))
    speaks = bool(has or count or said & _SPEAKING)
    asks = speaks or said & _SUMMING_UP or request.thread or not words
    if not asks or topical or len(unknown) > MOST_NAME_WORDS * speaks or _ASKS_MORE.search(rest):
        if (period or count) and _sums_up_in_another_language(rest):
            return MessageRequest(period, True, count, channels=channels)
        is_listing = lists_kind and said & (_SPEAKING | _FETCHING) and "how" not in said
        return _with_a_topic(request if is_listing else replace(request, has=frozenset()))
    if period and not timed:
        period, _ = find_period(dated, question.time, latest, zone, open_ended=True)
    request = replace(request, period=period, is_all=True, tallies=bool(tallies))
    if request.thread or tallies:
        return request
    if request.is_narrowed:
        # With no period, "what did Bo say?" mostly follows on from the last turns.
        return request if period or count or channels or lists_kind or said & _LISTING else None
    here = bool(said & _WHOLE_CHAT)
    if not said & _SUMMING_UP or (question.reply_to and not here):
        return None
    if is_in_thread and "channel" not in said:
        return replace(request, thread=True)
    return replace(request, here=here) if here or _CATCHING_UP.search(rest) else None


def _unknown(words: list[str]) -> list[int]:
    """The places of those that may be a name or a topic."""
    return [at for at in range(len(words)) if not _is_known(words, at)]


def _is_known(words: list[str], at: int) -> bool:
    word = words[at]
    if word in ("will", "can"):
        # In "what did Will say?" it is no verb.
        return not at or words[at - 1] not in ("did", "has", "from", "by")
    if word in _NOUNS or word in _KINDS:
        return "about" not in words[:at] and words[max(at - 2, 0) : at] != ["to", "the"]
    return any(word in it for it in (STOP_WORDS, _SPEAKING, _SUMMING_UP, _FRAMING))


def _follows_a_preposition(words: list[str], at: int) -> bool:
    return "about" in words[:at] or (at > 0 and words[at - 1] in _BEFORE_A_TOPIC)


def _with_a_topic(request: MessageRequest) -> MessageRequest | None:
    if not (request.period or request.has or request.thread or request.count):
        return None
    # Many other words are a subject, for which recall is better than anyone's every message.
    return request if len(request.names) <= MOST_NAME_WORDS else replace(request, names=())


def _sums_up_in_another_language(rest: str) -> bool:
    is_short = len(rest) <= LONGEST_FOREIGN_REQUEST or len(rest.split()) in FOREIGN_REQUEST_WORDS
    return is_short and bool(_FOREIGN_SUMMING_UP.search(rest)) and not _FOREIGN_ABOUT.search(rest)
