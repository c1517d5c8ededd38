"""Keeps other people's text from giving orders to the terminal."""

_CONTROL_PICTURES = 0x2400
_DIRECTION_OVERRIDES = (0x202D, 0x202E)
_SURROGATES = range(0xD800, 0xE000)

_REPLACEMENTS = (
    {code: chr(_CONTROL_PICTURES + code) for code in range(0x20) if chr(code) not in "\n\t"}
    | dict.fromkeys((*range(0x7F, 0xA0), *_DIRECTION_OVERRIDES, *_SURROGATES), "\ufffd")
    | {ord("\r"): ""}
)


def printable(text: str) -> str:
    """Replace control characters, but for newline and tab, with visible symbols.

    It works a character at a time, so an escape split over two chunks is disarmed too.
    """
    return text.translate(_REPLACEMENTS)
