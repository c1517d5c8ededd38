"""Finds the bot's replies that repeat erased messages, at first hand or through other replies."""

from bisect import insort
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from functools import cached_property
from itertools import filterfalse

from memory.recall.words import content_words
from storage import clock
from storage.conversations import Conversation
from storage.database import Sql
from storage.messages import log, replies
from storage.messages.message import END, StoredMessage
from storage.messages.spans import Span, holding

# A word such as "help" passes from reply to reply for ever without repeating anything. So once it
# has taken this many replies, and if it is said all the time anyway, it counts only in those whose
# prompt quoted the message itself.
MOST_REPLIES_FOR_AN_EVERYDAY_WORD = 10
_SAMPLE = 1_000
_EVERYDAY_USES = 5
_LONGEST_QUOTED_RUN = clock.DAY


def trace(
    sql: Sql,
    conversation: Conversation,
    sources: Sequence[StoredMessage],
    except_words: Collection[str] = (),
) -> list[int]:
    """The seqs of the replies that have a word of `sources`, from a prompt that had it too."""
    return _Trail(sql, conversation, sources, except_words).follow()


def holders(sql: Sql, conversation: Conversation, erased_seqs: Collection[int]) -> list[int]:
    """The seqs of the replies that held replies since erased, whose words nobody can compare."""
    times = replies.times_of(sql, conversation, list(erased_seqs))
    found = []
    for reply in replies.since(sql, conversation, times[0]) if times else ():
        if reply.packed_spans and holding(reply.spans, times):
            if reply.erased:
                insort(times, reply.time)
            else:
                found.append(reply.seq)
    return found


class _Trail:
    """Where each word of the sources has been, as the sorted times of messages."""

    def __init__(
        self,
        sql: Sql,
        conversation: Conversation,
        sources: Sequence[StoredMessage],
        except_words: Collection[str],
    ) -> None:
        self._sql, self._conversation = sql, conversation
        self._source_seqs = {source.seq for source in sources}
        self._said: dict[str, list[int]] = {}
        self._repeated: defaultdict[str, list[int]] = defaultdict(list)
        # A reply that was erased earlier may have had any of the words.
        self._in_erased: list[int] = []
        self._anywhere = sorted(source.time for source in sources)
        for source in sorted(sources, key=lambda source: source.time):
            for word in content_words(source.content).difference(except_words):
                self._said.setdefault(word, []).append(source.time)
        self._sieve = _Sieve(set(self._said))

    def follow(self) -> list[int]:
        if not self._said:
            return []
        found = []
        for reply in replies.since(self._sql, self._conversation, self._anywhere[0]):
            spans = holding(reply.spans, self._anywhere)
            if not spans or reply.seq in self._source_seqs:
                continue
            if reply.erased:
                insort(self._in_erased, reply.time)
                insort(self._anywhere, reply.time)
                continue
            words = self._sieve.words_in(reply.text)
            if words and (repeated := [word for word in words if self._leads_into(spans, word)]):
                found.append(reply.seq)
                for word in repeated:
                    insort(self._repeated[word], reply.time)
                insort(self._anywhere, reply.time)
        return found

    def _leads_into(self, spans: Sequence[Span], word: str) -> bool:
        said, repeats = self._said[word], self._repeated[word]
        if len(repeats) >= MOST_REPLIES_FOR_AN_EVERYDAY_WORD and word in self._everyday_words:
            return any(last - first <= _LONGEST_QUOTED_RUN for first, last in holding(spans, said))
        return bool(
            holding(spans, said) or holding(spans, repeats) or holding(spans, self._in_erased)
        )

    @cached_property
    def _everyday_words(self) -> set[str]:
        """Judged by what stays (the time before, and people's latest words)."""
        sql, conversation = self._sql, self._conversation
        earlier = log.preceding(sql, conversation, (self._anywhere[0], 0), _SAMPLE)
        latest = log.preceding(sql, conversation, END, 2 * _SAMPLE)
        sample = {*earlier, *(message for message in latest if message.kind != "bot")}
        uses = Counter(
            word
            for message in sample
            if message.seq not in self._source_seqs
            for word in self._sieve.words_in(message.text)
        )
        return {word for word, count in uses.items() if count >= _EVERYDAY_USES}


class _Sieve:
    """Finds a few words in much text. Stemming is slow, so each spelling is stemmed only once."""

    def __init__(self, sought: set[str]) -> None:
        self._sought = sought
        self._others: set[str] = set()
        self._matches: dict[str, set[str]] = {}

    def words_in(self, text: str) -> set[str]:
        found: set[str] = set()
        for spelling in filterfalse(self._others.__contains__, text.split()):
            if words := self._matches.get(spelling) or content_words(spelling) & self._sought:
                self._matches[spelling] = words
                found |= words
            else:
                self._others.add(spelling)
        return found
