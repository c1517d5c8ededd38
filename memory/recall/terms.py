"""Terms: the hashes that stand for words, so that the index holds none."""

from collections.abc import Iterable
from itertools import pairwise
from string import ascii_lowercase
from zlib import crc32

from memory.recall.words import is_unspaced, stem

# Words that begin alike are often forms of one word, in languages that have no stemmer here.
ROOT_LETTERS = 5
_KEYS = [letter.encode() for letter in ascii_lowercase]
_MIXER = 0x9E3779B1
_FIRST_HAN = "\u3400"
_FIRST_HANGUL = "\uac00"


def term(text: str) -> int:
    return crc32(text.encode(errors="surrogatepass"))


def id_term(platform_id: str | None) -> int:
    return term(f"#{platform_id}") if platform_id else 0


def message_term(conversation: int, message_id: str | None) -> int:
    """A platform's IDs for messages and threads may repeat from one channel to the next."""
    return term(f"#{conversation}/{message_id}") if message_id else 0


def greeting_term(name: str) -> int:
    """What "hi Kate" is filed under, besides its words."""
    return term(f"@{name}")


def index_terms(word: str) -> list[int]:
    """What a word is filed under: its stem first, and any looser forms."""
    stemmed = stem(word)
    if len(stemmed) > ROOT_LETTERS and stemmed.isalpha():
        return [term(stemmed), term(stemmed[:ROOT_LETTERS] + "*")]
    return [term(stemmed), *_characters(word)]


def phrase_terms(stem_terms: Iterable[int]) -> list[int]:
    """What each word is filed under together with the next."""
    return [(first * _MIXER + second) & 0xFFFFFFFF for first, second in pairwise(stem_terms)]


def loose_terms(word: str) -> list[int]:
    """Where other forms of a word may be filed."""
    stemmed = stem(word)
    if len(stemmed) >= ROOT_LETTERS and stemmed.isalpha():
        return [term(stemmed[:ROOT_LETTERS] + "*"), term(stemmed[:ROOT_LETTERS])]
    return _characters(word)


def typo_terms(word: str) -> list[int]:
    """The stems one slip of the finger away. Short words have too many real neighbours."""
    stemmed = stem(word)
    if not (ROOT_LETTERS <= len(stemmed) <= 20 and stemmed.isascii() and stemmed.isalpha()):
        return []
    letters, slips = stemmed.encode(), []
    for place in range(1, len(letters) + 1):
        head, tail = letters[:place], letters[place:]
        slips += [head + tail[1:], head + tail[1:2] + tail[:1] + tail[2:]]
        slips += [head + key + rest for rest in (tail, tail[1:]) for key in _KEYS]
    return list(map(crc32, slips))


def _characters(word: str) -> list[int]:
    """One Han character is often a whole word, and a Korean word starts with its root."""
    if len(word) != 2 or not is_unspaced(word):
        return []
    if word >= _FIRST_HANGUL:
        return [term(word[0])]
    return [term(character) for character in word if character >= _FIRST_HAN]
