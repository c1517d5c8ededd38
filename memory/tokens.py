"""Token estimates that need no tokenizer.

Every model splits text differently, and a reply weighs hundreds of lines, so each UTF-8 byte is
priced by its kind in a few passes that run in C. English comes out near four characters a token.
Other text is priced nearer to what a small open model needs, whose window is easiest to overflow.
"""

from bisect import bisect_right

ELLIPSIS = "…"


def count_tokens(text: str) -> int:
    return -(-len(text.encode(errors="surrogatepass")) // 4)


def clip(text: str, tokens: int) -> str:
    """The start of `text` that fits in `tokens`, ending in an ellipsis if any was cut."""
    text = text[: (max(tokens, 0) + 1) * 8]
    if count_tokens(text) <= tokens:
        return text
    fitting = bisect_right(
        range(len(text)), tokens, key=lambda length: count_tokens(text[:length] + ELLIPSIS)
    )
    return text[: fitting - 1] + ELLIPSIS if fitting else ""
