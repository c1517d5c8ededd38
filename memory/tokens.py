"""Token estimates that need no tokenizer.

Every model splits text differently, and a reply weighs hundreds of lines, so each UTF-8 byte is
priced by its kind in a few passes that run in C. English comes out near four characters a token.
Other text is priced nearer to what a small open model needs, whose window is easiest to overflow.
"""

import zlib
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from string import ascii_lowercase, ascii_uppercase, digits

import numpy as np

ELLIPSIS = "…"

_EIGHTHS = 8
_PRICES: tuple[tuple[Iterable[int], int], ...] = (
    # Eighths of a token. A later row overrides an earlier one.
    (range(0x80), 5),  # punctuation
    (b"()[]{}<>=+%;&|^$", 10),  # code, for the short names between them as well
    (ascii_lowercase.encode(), 2),
    (b"jqxz", 6),  # rare in English, so a sign of another language or of random text
    (ascii_uppercase.encode(), 5),
    (b" ", 1),
    (digits.encode() + b"\n", 8),
    # Any other character is priced by its first byte, which tells its script.
    (range(0xC0, 0xCE), 20),  # accented Latin, for the word that it breaks up as well
    (range(0xCE, 0xE0), 9),  # Greek, Hebrew, Arabic
    (range(0xD0, 0xD4), 5),  # Cyrillic
    (range(0xE0, 0xF0), 13),  # the scripts of South and East Asia
    (b"\xe2", 10),  # curly quotes, dashes and symbols
    (range(0xEA, 0xEE), 16),  # Korean
    (range(0xF0, 0x100), 30),  # emoji
)
_PRICE_OF = {byte: price for group, price in _PRICES for byte in group}
_PRICE_TABLE = bytes(_PRICE_OF.get(byte, 0) for byte in range(256))

# In base64, hashes and identifiers, a token ends wherever a small letter meets a capital or digit.
_SHAPE_TABLE = bytes.maketrans(
    (ascii_lowercase + ascii_uppercase + digits).encode(), b"a" * 26 + b"A" * 36
)
_BREAK_PRICE = 10
# Below this many bytes, setting up arrays takes longer than they save, and a checksum can add.
_LONG = 2_000


def count_tokens(text: str) -> int:
    encoded = text.encode(errors="surrogatepass")
    if len(encoded) > _LONG:
        return _count_encoded([encoded])
    # Adler-32's low half is the sum of the bytes while that is under 65,521, and is much quicker.
    price = zlib.adler32(encoded.translate(_PRICE_TABLE), 0) & 0xFFFF
    price += _BREAK_PRICE * encoded.translate(_SHAPE_TABLE).count(b"aA")
    return -(-price // _EIGHTHS)


def count_all(texts: Sequence[str]) -> int:
    """The sum of the texts' own counts."""
    if sum(map(len, texts)) <= _LONG:
        return sum(map(count_tokens, texts))
    return _count_encoded([text.encode(errors="surrogatepass") for text in texts])


def _count_encoded(texts: Sequence[bytes]) -> int:
    # 0x80 costs nothing and breaks no word, and it keeps an empty text from vanishing.
    joined = b"\x80".join([*texts, b""])
    prices = np.frombuffer(bytearray(joined.translate(_PRICE_TABLE)), np.uint8)
    shapes = np.frombuffer(joined.translate(_SHAPE_TABLE), np.uint8)
    prices[1:] += ((shapes[:-1] == ord("a")) & (shapes[1:] == ord("A"))) * np.uint8(_BREAK_PRICE)
    starts = np.cumsum([0, *(len(text) + 1 for text in texts[:-1])])
    each = np.add.reduceat(prices, starts, dtype=np.int32)
    return int((-(-each // _EIGHTHS)).sum())


def clip(text: str, tokens: int) -> str:
    """The start of `text` that fits in `tokens`, ending in an ellipsis if any was cut."""
    # No character costs less than an eighth, so the rest of a huge text need not be read.
    text = text[: (max(tokens, 0) + 1) * _EIGHTHS]
    if count_tokens(text) <= tokens:
        return text
    fitting = bisect_right(
        range(len(text)), tokens, key=lambda length: count_tokens(text[:length] + ELLIPSIS)
    )
    return text[: fitting - 1] + ELLIPSIS if fitting else ""
