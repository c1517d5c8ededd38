"""Plain text and code, in whichever encoding it was saved."""

import re

from bot.ingest.files.reading import MAX_CHARACTERS, UNREADABLE_KIND, Reading

# The colours in a terminal's log are noise to a model, and make the log look like a binary file.
_COLOUR = re.compile(rb"\x1b\[[0-9;?]{0,32}[A-Za-z]")


def read_text(content: bytes) -> Reading:
    import chardet

    # A character is at most four bytes, so this much fills the allowance.
    start = content[: 4 * (MAX_CHARACTERS + 1)]
    plain = _COLOUR.sub(b"", start)
    encoding = chardet.detect(plain, encoding_era=chardet.EncodingEra.MODERN_WEB)["encoding"]
    if encoding is None:
        return UNREADABLE_KIND
    text = plain.decode(encoding, errors="replace")
    return Reading(text.replace("\r\n", "\n").rstrip(), cut=len(start) < len(content))
