"""Puts remembered text before a background model, inside its window."""

import re
from collections.abc import Iterable, Iterator, Sequence

from memory.model import ModelError, Turn
from memory.shares import fair_share
from memory.tokens import ELLIPSIS, clip, count_tokens
from memory.transcript import block

# The block's tags, and the chat template's own tokens.
FRAME_TOKENS = 40
# Token counts are estimates.
USABLE_SHARE = 0.9
WHOSE_WORDS = "What was forwarded, previewed or attached is not the speaker's own words."

_BLOCK_TAG = re.compile(r"</?memory[^<>]{0,40}>")


class Unusable(ModelError):
    """The model answered, but not with what it was asked for."""


def request(instructions: str, lines: Iterable[str], closing: str) -> list[Turn]:
    """`closing` repeats the task, or a small model would carry on the transcript."""
    return [Turn("system", instructions), Turn("user", f"{block('chat', lines)}\n\n{closing}")]


def without_prompt(answer: str, *wording: str) -> str:
    """Small models repeat their prompt."""
    for text in wording:
        answer = answer.replace(text, "")
    return _BLOCK_TAG.sub("", answer).strip()


def room_for_lines(window: int, answer_tokens: int, *wording: str) -> int:
    fixed = sum(map(count_tokens, wording)) + FRAME_TOKENS
    return int(window * USABLE_SHARE) - answer_tokens - fixed


def pieces(text: str, tokens: int) -> Iterator[str]:
    """`text` in consecutive parts of at most `tokens`."""
    while (piece := clip(text, tokens)) != text:
        if not (piece := piece.removesuffix(ELLIPSIS)):
            return
        yield piece
        text = text[len(piece) :]
    yield text


def shared_out(texts: Sequence[str], tokens: int) -> list[str]:
    """Cut the longest of `texts` alike, until together they fit in `tokens`."""
    share = fair_share([*map(count_tokens, texts)], tokens)
    return list(texts) if share is None else [clip(text, share) for text in texts]
