"""Reduces text to the words that carry its meaning."""

import re
import threading
import unicodedata

import Stemmer

from memory.recall.english import IRREGULAR, STOP_WORDS

# Thai, Lao, Burmese, Khmer, kana and Han have no spaces; Korean glues its particles on.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3041-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7a3"
_UNSPACED_RUN = re.compile(f"([{_UNSPACED}]+)")
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f]")
# To `\w`, the vowel signs of Indic scripts are not letters.
_LETTERS = r"[\w\u0900-\u0963\u0966-\u0dff]+"
_WORD = re.compile(f"{_LETTERS}(?:[-./:@']{_LETTERS})*")
_JOINT = re.compile("[-./:@'_]")
_LONGEST_WORD = 100

# A stemmer for each script, by the script's first code point.
_LANGUAGES = (("\u0900", "hindi"), ("\u0600", "arabic"), ("\u0400", "russian"), ("\u0370", "greek"))


class _Stemmers(threading.local):
    """Snowball's stemmers keep state. Their caches are off, as those would outlive an erasure."""

    def __init__(self) -> None:
        self.english = Stemmer.Stemmer("english", 0)
        self.others = [(start, Stemmer.Stemmer(name, 0)) for start, name in _LANGUAGES]


_stemmers = _Stemmers()


def content_words(text: str) -> set[str]:
    """The stems of `text`, without case, accents or stop words."""
    return {stem(word) for word in split_words(fold(text))}


def fold(text: str) -> str:
    """`text` without case or accents."""
    if text.isascii():
        return text.lower()
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", bare).replace("’", "'")


def split_words(folded: str) -> list[str]:
    """The words that are not stop words, in order. An identifier comes whole and in parts."""
    if folded.isascii():
        return _spaced_words(folded)
    words = []
    for number, run in enumerate(_UNSPACED_RUN.split(folded)):
        if number % 2:
            words += [run[start : start + 2] for start in range(max(len(run) - 1, 1))]
        else:
            words += _spaced_words(run)
    return words


def is_unspaced(word: str) -> bool:
    return not word.isascii() and _UNSPACED_RUN.match(word) is not None


def stem(word: str) -> str:
    if not word.isascii():
        for start, stemmer in _stemmers.others:
            if word >= start:
                return str(stemmer.stemWord(word))
    return str(_stemmers.english.stemWord(IRREGULAR.get(word, word)))


def _spaced_words(folded: str) -> list[str]:
    words = []
    for word in _WORD.findall(folded):
        if word.isalnum():
            words.append(word)
        elif not word.endswith("n't"):
            parts = _JOINT.split(word)
            words += parts
            if len(parts) > 1 and "'" not in word:
                words.append(word.strip("_"))
    return [word for word in words if word not in STOP_WORDS and 0 < len(word) <= _LONGEST_WORD]
