"""Numbers, keys and passwords, which are the same however they are spaced or punctuated.

"$85,000" has the number of "85000", and "AB 12 CD" has the key of "ab-12-cd".
"""

import re
import unicodedata
from functools import cached_property

from memory.recall.words import fold

SHORTEST_NUMBER = 3
SHORTEST_KEY = 4
# Longer numbers match by any run of this many digits, as a phone number may gain a prefix.
DIGITS_THAT_MATCH = 7
# This keeps the comparing quick beside a file that is all keys.
LONGEST_COMPARED = 64

_FOREIGN_DIGIT = re.compile(r"[^\D0-9]")
_GROUPS = re.compile(r"[0-9]+(?:[\W_]{1,3}[0-9]+)*")
_DIGITS = re.compile("[0-9]+")
_SPELLED_OUT = re.compile(r"(?<!\S)\S(?:,? \S(?![^\s,.])){3,}")
# What a writer puts between the characters of a key, or around it.
_SEPARATORS = re.compile(r"""[\s,.\-‐-―`"'‘-”\\]+""")
_SYMBOLS = re.compile(r"[\W_]+")
_ODD_CHARACTER = re.compile(r"""[^\sa-z,.!?:;'"()\-]|[!?:;()][^\s,.!?)]|[a-z][.\-][a-z]""")
_INNER_SYMBOL = re.compile(r"\w[!#$%&*+=?@^_|~]+\w")
_ASCII_RUN = re.compile(r"[!-~]+")


class Codes:
    """Those of one text."""

    def __init__(self, text: str) -> None:
        folded = fold(text)
        if not folded.isascii():
            folded = _FOREIGN_DIGIT.sub(lambda digit: str(unicodedata.digit(digit[0])), folded)
        self.folded = folded

    def are_in_both(self, other: "Codes") -> bool:
        return not self.numbers.isdisjoint(other.numbers) or self._in(other) or other._in(self)

    def _in(self, other: "Codes") -> bool:
        return any(key in other.letters for key in self.keys) or any(
            password in other._characters for password in self.passwords
        )

    @cached_property
    def numbers(self) -> set[str]:
        numbers = set()
        for run in _GROUPS.findall(self.folded):
            groups = _DIGITS.findall(run)
            for first in range(len(groups)):
                joined = ""
                for group in groups[first : first + DIGITS_THAT_MATCH]:
                    joined += group
                    if len(joined) >= DIGITS_THAT_MATCH:
                        break
                    # The thousands of "85,000" are in countless other numbers.
                    if len(joined) >= SHORTEST_NUMBER and (not first or joined.strip("0")):
                        numbers.add(joined)
            digits = "".join(groups)
            starts = range(len(digits) - DIGITS_THAT_MATCH + 1)
            numbers.update(digits[at : at + DIGITS_THAT_MATCH] for at in starts)
        return numbers

    @cached_property
    def keys(self) -> set[str]:
        """Letters and digits together, or letters that are joined or spelled out."""
        keys: set[str] = set()
        for chunk in self._odd_chunks:
            mixed = [part for part in _SYMBOLS.split(chunk) if not part.isalpha()]
            keys.update(mixed, [_SYMBOLS.sub("", chunk)] if _is_key(chunk) else ())
        return {k[-LONGEST_COMPARED:] for k in keys if len(k) >= SHORTEST_KEY and not k.isdigit()}

    @cached_property
    def passwords(self) -> set[str]:
        """Chunks that are mostly symbols, so that their letters alone say too little."""
        chunks = (_SEPARATORS.sub("", chunk).strip("*_") for chunk in self._odd_chunks)
        return {chunk[:LONGEST_COMPARED] for chunk in chunks if _is_mostly_symbols(chunk)}

    @cached_property
    def letters(self) -> str:
        """The text's letters and digits, end to end."""
        return _SYMBOLS.sub("", self.folded)

    @cached_property
    def _characters(self) -> str:
        return _SEPARATORS.sub("", self.folded)

    @cached_property
    def _odd_chunks(self) -> list[str]:
        spelled_out = ["-".join(run.split()) for run in _SPELLED_OUT.findall(self.folded)]
        if not _ODD_CHARACTER.search(self.folded):
            return spelled_out
        chunks = [chunk for chunk in self.folded.split() if not chunk.isalpha()]
        # In a script without spaces, a key runs straight on from the words around it.
        inner = [
            run for chunk in chunks if not chunk.isascii() for run in _ASCII_RUN.findall(chunk)
        ]
        return [*chunks, *inner, *spelled_out]


def _is_key(chunk: str) -> bool:
    """Not "well-known" or "don't", which are only words."""
    parts = [part for part in _SYMBOLS.split(chunk) if part]
    return len(parts) > 3 or any(map(str.isdigit, chunk)) or bool(_INNER_SYMBOL.search(chunk))


def _is_mostly_symbols(chunk: str) -> bool:
    """Not "you?!" or "(C++)"."""
    symbols = set("".join(_SYMBOLS.findall(chunk)))
    is_odd = len(symbols) >= SHORTEST_KEY or len(symbols.difference("!?:;()[]")) > 1
    return is_odd and len(chunk) >= SHORTEST_KEY > len(_SYMBOLS.sub("", chunk))
