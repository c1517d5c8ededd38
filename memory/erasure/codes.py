"""Numbers, keys and passwords, which are the same however they are spaced or punctuated.

"$85,000" has the number of "85000", and "AB 12 CD" has the key of "ab-12-cd".
"""

import re
import unicodedata
from collections.abc import Iterator
from string import ascii_lowercase

from memory.recall.words import fold

SHORTEST_NUMBER = 3
SHORTEST_KEY = 4
# Longer numbers match by any run of this many digits, as a phone number may gain a prefix.
DIGITS_THAT_MATCH = 7
LONGEST_COMPARED = 64

_PROSE = f"""{ascii_lowercase} \n,.!?:;'"()-""".encode()
_NOT_ALPHANUMERIC = bytes(code for code in range(128) if not chr(code).isalnum())
_FOREIGN_DIGIT = re.compile(r"[^\D0-9]")
_GROUPS = re.compile(r"[0-9]+(?:[\W_]{1,3}[0-9]+)*")
_DIGITS = re.compile("[0-9]+")
_SPELLED_OUT = re.compile(r"(?<![^\s`\"*])\S(?:,? \S(?![^\s,.`\"*])){3,}")
# What a writer puts between the characters of a key, or around it.
_SEPARATORS = re.compile(r"""[\s,.\-\u2010-\u2015`"'\u2018-\u201d\\]+""")
_SYMBOLS = re.compile(r"[\W_]+")
_INNER_SYMBOL = re.compile(r"\w[!#$%&*+=?@^_|~]+\w")
_ASCII_RUN = re.compile(r"[!-~]+")


def folded(text: str) -> str:
    """Without case or accents, and with the digits of any script as 0 to 9."""
    text = fold(text)
    if text.isascii():
        return text
    return _FOREIGN_DIGIT.sub(lambda digit: str(unicodedata.digit(digit[0])), text)


def squeezed(text: str) -> str:
    """Its letters and digits, end to end."""
    if text.isascii():
        return text.encode().translate(None, _NOT_ALPHANUMERIC).decode()
    return _SYMBOLS.sub("", text)


def may_have_codes(text: str) -> bool:
    """A quick test, which most folded chat fails."""
    return bool(text.encode(errors="replace").translate(None, _PROSE)) or not text.isascii()


class Codes:
    """Those of one folded text."""

    def __init__(self, text: str) -> None:
        self._letters = squeezed(text)
        self._characters = _SEPARATORS.sub("", text)
        chunks = _odd_chunks(text)
        self.numbers = set(_numbers(text))
        self.keys = _keys(chunks)
        self.passwords = _passwords(chunks)

    def shared_with(self, text: str) -> bool:
        """Either text may be the one that writes a key in one piece."""
        letters = squeezed(text) if self.keys or self.numbers else ""
        if _any_in(self.keys, letters):
            return True
        if self.passwords and _any_in(self.passwords, _SEPARATORS.sub("", text)):
            return True
        if not may_have_codes(text):
            return False
        # The plain search rules most texts out, many times faster than reading their numbers.
        if _any_in(self.numbers, letters) and not self.numbers.isdisjoint(_numbers(text)):
            return True
        chunks = _odd_chunks(text)
        return _any_in(_keys(chunks), self._letters) or _any_in(
            _passwords(chunks), self._characters
        )


def _any_in(codes: set[str], text: str) -> bool:
    return any(map(text.__contains__, codes))


def _numbers(text: str) -> Iterator[str]:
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
    return passwords
