"""Numbers, keys and passwords, which are the same however they are spaced or punctuated.

"$85,000" has the number of "85000", and "AB 12 CD" has the key of "ab-12-cd".
"""

import re
import unicodedata
from collections.abc import Iterator
from itertools import accumulate, islice
from string import ascii_lowercase

from memory.recall.english import STOP_WORDS
from memory.recall.words import fold

SHORTEST_NUMBER = 3
SHORTEST_KEY = 4
# Longer numbers match by any run of this many digits, as a phone number may gain a prefix.
DIGITS_THAT_MATCH = 7
# A key that is written in groups, or a password with few kinds of symbols, must be this long.
SHORTEST_PLAIN = 6
LONGEST_COMPARED = 64

_PROSE = f"""{ascii_lowercase} \n,.!?:;'"()-""".encode()
_NOT_ALPHANUMERIC = bytes(code for code in range(128) if not chr(code).isalnum())
_FOREIGN_DIGIT = re.compile(r"[^\D0-9]|[\u24f5-\u24fd\u2776-\u277e\u2780-\u2788\u278a-\u2792]")
_HAN_DIGITS = re.compile("[〇零一二三四五六七八九](?:[ ,、-]?[〇零一二三四五六七八九]){2,}")
_FROM_HAN = str.maketrans("〇零一二三四五六七八九", "00123456789")
# The gap has room for Markdown, as in "**4** - **8**".
_GROUPS = re.compile(r"[0-9]+(?:[\W_]{1,7}[0-9]+)*")
_THOUSANDS = re.compile(r"\b([0-9]{1,4})(?:\.([0-9]))?k\b")
_CAPITAL_GROUPS = re.compile(r"\b[A-Z0-9]++(?:[ .-]{1,3}[A-Z0-9]++\b)+")
_ODD_PROSE = re.compile(r"[ ,.-][a-z][ ,.-]+[a-z][ ,.-]+[a-z]\b|[^a-z\s]{6}")
# To Python, the vowel signs of Indic and South-East Asian scripts are symbols.
_VOWEL_SIGNS = {
    code: None for code in range(0x900, 0x1800) if unicodedata.category(chr(code))[0] == "M"
}
_DIGITS = re.compile("[0-9]+")
_SPELLED_OUT = re.compile(r"(?<![^\s`\"*])\S(?:,? \S(?![^\s,.`\"*])){3,}")
# What a writer puts between the characters of a key, or around it.
_SEPARATORS = re.compile(r"""[\s,.\-\u2010-\u2015`"'\u2018-\u201d\\|/]+""")
_SPACES = re.compile(r"[\s`\\]+")
_TABLE_RULE = re.compile("[|:-]+")
_SYMBOLS = re.compile(r"[\W_]+")
_INNER_SYMBOL = re.compile(r"\w[!#$%&*+=?@^_|~]+\w")
_ASCII_RUN = re.compile(r"[!-~]+")


def folded(text: str) -> str:
    """Without case or accents, and with the digits of any script as 0 to 9."""
    text = fold(text)
    if text.isascii():
        return text
    text = _HAN_DIGITS.sub(lambda run: run[0].translate(_FROM_HAN), text)
    return _FOREIGN_DIGIT.sub(lambda digit: str(unicodedata.digit(digit[0])), text)


def squeezed(text: str) -> str:
    """Its letters and digits, end to end."""
    if text.isascii():
        return text.encode().translate(None, _NOT_ALPHANUMERIC).decode()
    return _SYMBOLS.sub("", text)


def may_have_codes(text: str) -> bool:
    """A quick test, which most folded chat fails."""
    if not text.isascii() or text.encode().translate(None, _PROSE):
        return True
    return _ODD_PROSE.search(text) is not None


class Codes:
    """Those of one text."""

    def __init__(self, written: str) -> None:
        text = folded(written)
        self._letters = squeezed(text)
        self._characters = _characters(text)
        chunks = _odd_chunks(text)
        self.numbers = set(_numbers(text))
        self.keys = _keys(chunks).union(_grouped_keys(written))
        self.passwords = _passwords(chunks)

    def shared_with(self, text: str) -> bool:
        """`text` is folded. Either may be the one that writes a key in one piece."""
        letters = squeezed(text) if self.keys or self.numbers else ""
        if _any_in(self.keys, letters):
            return True
        if self.passwords and _any_in(self.passwords, _characters(text)):
            return True
        if not may_have_codes(text):
            return False
        # The plain search rules most texts out, many times faster than reading their numbers.
        may_share = _any_in(self.numbers, letters) or (self.numbers and _THOUSANDS.search(text))
        if may_share and not self.numbers.isdisjoint(_numbers(text)):
            return True
        chunks = _odd_chunks(text)
        return _any_in(_keys(chunks), self._letters) or _any_in(
            _passwords(chunks), self._characters
        )


def _any_in(codes: set[str], text: str) -> bool:
    return any(map(text.__contains__, codes))


def _characters(text: str) -> str:
    """Without its separators, and again with those that may be a password's own."""
    return f"{_SEPARATORS.sub('', text)} {_SPACES.sub('', text)}"


def _numbers(text: str) -> Iterator[str]:
    yield from (whole + tenths.ljust(3, "0") for whole, tenths in _THOUSANDS.findall(text))
    for run in _GROUPS.findall(text):
        groups = _DIGITS.findall(run)
        for first in range(len(groups)):
            joined = ""
            for group in groups[first : first + DIGITS_THAT_MATCH]:
                joined += group
                if len(joined) >= DIGITS_THAT_MATCH:
                    break
                # The thousands of "85,000" are in countless other numbers.
                if len(joined) >= SHORTEST_NUMBER and (not first or joined.strip("0")):
                    yield joined
        digits = "".join(groups)
        starts = range(len(digits) - DIGITS_THAT_MATCH + 1)
        yield from (digits[at : at + DIGITS_THAT_MATCH] for at in starts)


def _odd_chunks(text: str) -> list[str]:
    """The runs between spaces that are not plain words."""
    if not text.isascii():
        text = text.translate(_VOWEL_SIGNS)
    chunks = [chunk for chunk in set(text.split()) if not chunk.strip(".,!?:").isalpha()]
    # In a script without spaces, a key runs straight on from the words around it.
    inner = [run for chunk in chunks if not chunk.isascii() for run in _ASCII_RUN.findall(chunk)]
    spelled_out = ["-".join(run.split()) for run in _SPELLED_OUT.findall(text)]
    return [*chunks, *inner, *spelled_out]


def _keys(chunks: list[str]) -> set[str]:
    """Letters with digits or symbols among them, or in more pieces than "well-known" has."""
    keys: set[str] = set()
    for chunk in chunks:
        parts = [part for part in _SYMBOLS.split(chunk) if part]
        mixed = [part for part in parts if not part.isalpha()]
        if mixed or len(parts) >= SHORTEST_KEY or _INNER_SYMBOL.search(chunk):
            keys.update(mixed, ["".join(parts)])
    return {k[-LONGEST_COMPARED:] for k in keys if len(k) >= SHORTEST_KEY and not k.isdigit()}


def _grouped_keys(written: str) -> Iterator[str]:
    """Only its capitals tell "AB 12 CD" from the words of a sentence."""
    for run in _CAPITAL_GROUPS.findall(written):
        groups = _SYMBOLS.split(run.lower())
        # Headings and shouting are in capitals too.
        is_prose = len(groups) == 2 or not STOP_WORDS.isdisjoint(groups)
        for first in range(len(groups) - 1):
            joins = accumulate(groups[first : first + SHORTEST_PLAIN])
            key = next((key for key in islice(joins, 1, None) if len(key) >= SHORTEST_PLAIN), "")
            if key and not key.isdigit() and not (is_prose and key.isalpha()):
                yield key[:LONGEST_COMPARED]


def _passwords(chunks: list[str]) -> set[str]:
    """Those with so few letters that only their symbols tell, but not "you?!" or "(C++)"."""
    passwords = set()
    for chunk in chunks:
        if len(squeezed(chunk)) < SHORTEST_KEY <= len(chunk):
            password = _SEPARATORS.sub("", chunk).strip("*_")
            symbols = set("".join(_SYMBOLS.findall(password)))
            is_odd = len(symbols) >= SHORTEST_KEY or len(symbols.difference("!?:;()[]")) > 1
            if is_odd and len(password) >= SHORTEST_KEY:
                passwords.add(password[:LONGEST_COMPARED])
            whole = _SPACES.sub("", chunk)
            is_plain = len(whole) >= SHORTEST_PLAIN and len(set(whole)) > 1 and not squeezed(whole)
            if is_plain and not _TABLE_RULE.fullmatch(whole):
                passwords.add(whole[:LONGEST_COMPARED])
    return passwords
