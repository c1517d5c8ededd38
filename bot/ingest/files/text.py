"""Plain text and code, in whichever encoding it was saved."""

import re

from bot.ingest.files.reading import MAX_CHARACTERS, UNREADABLE_KIND, Reading

# The colours in a terminal's log are noise to a model, and make the log look like a binary file.
_COLOUR = re.compile(rb"\x1b\[[0-9;?]{0,32}[A-Za-z]")
# Some bytes of GBK or Shift JIS pass for UTF-8 by chance, but seldom this many.
_INTACT_PER_STRAY_BYTE = 3


def read_text(content: bytes) -> Reading:
    import chardet

    # A character is at most four bytes, so this much fills the allowance.
    start = content[: 4 * (MAX_CHARACTERS + 1)]
    plain = _COLOUR.sub(b"", start)
    encoding = chardet.detect(plain, encoding_era=chardet.EncodingEra.MODERN_WEB)["encoding"]
    if encoding is None:
        return UNREADABLE_KIND
    text = plain.decode("utf-8-sig" if _is_mostly_utf8(plain) else encoding, errors="replace")
    return Reading(text.replace("\r\n", "\n").rstrip(), cut=len(start) < len(content))


def _is_mostly_utf8(content: bytes) -> bool:
    """The detector rules UTF-8 out for one stray byte, and then garbles all the rest."""
    intact = len(content.decode(errors="ignore").encode())
    multibyte = intact - len(content.decode("ascii", errors="ignore"))
    return multibyte > _INTACT_PER_STRAY_BYTE * (len(content) - intact) > 0
