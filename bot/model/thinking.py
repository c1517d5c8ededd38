"""Keeps a model's inline reasoning out of its streamed answer."""

import re
from collections.abc import Collection

# Markers that only ever mean reasoning, each with the one that closes it.
_MARKERS = {
    "<think>": "</think>",
    "<|channel>thought": "<channel|>",  # Gemma
    "<unused94>": "<unused95>",  # MedGemma
    "[THINK]": "[/THINK]",  # Mistral
    "<|channel|>analysis<|message|>": "<|channel|>final<|message|>",  # gpt-oss
    "<|START_THINKING|>": "<|END_THINKING|>",  # Command
    "<|begin_of_thought|>": "<|end_of_thought|>",
    "<seed:think>": "</seed:think>",
    "<mm:think>": "</mm:think>",  # MiniMax
    "◁think▷": "◁/think▷",  # Kimi
}
# An answer may well hold these as XML, so they mean reasoning only at its very start.
_LEADING_MARKERS = {f"<{word}>": f"</{word}>" for word in ("thinking", "thought", "reasoning")}
_CLOSING = _MARKERS | _LEADING_MARKERS
# Names of models whose chat templates usually put the opening tag in the prompt.
LIKELY_TO_OMIT_OPENING = re.compile(r"\br1\b|qwq|thinking", re.IGNORECASE)


class Openings:
    """Finds where markers begin, or may be about to."""

    def __init__(self, markers: Collection[str]) -> None:
        self.whole = re.compile("|".join(map(re.escape, markers)) or "(?!)")
        self._starts = {marker[:end] for marker in markers for end in range(1, len(marker) + 1)}
        self._first = re.compile("|".join({re.escape(marker[0]) for marker in markers}) or "(?!)")
        self._longest = max(map(len, markers), default=0)

    def partial(self, text: str, start: int) -> int:
        """Where the text ends in what may be the start of a marker, or else its length."""
        for first in self._first.finditer(text, max(start, len(text) - self._longest)):
            if text[first.start() :] in self._starts:
                return first.start()
        return len(text)


_TAGS = Openings((*_CLOSING, *_CLOSING.values()))


class ThinkFilter:
    """Passes text on at once, holding back only an ending that may be the start of a tag.

    Some chat templates put the opening tag in the prompt, so that only the closing one arrives.
    That sets `closed_unopened`, after the reasoning has been passed on. With `presume_open`, text
    waits for that tag, or for `finish` if none comes.
    """

    def __init__(self, presume_open: bool = False) -> None:
        self.closed_unopened = False
        self._doubtful: list[str] | None = [] if presume_open else None
        self._awaited: str | None = None
        """The tag that will end the reasoning under way."""
        self._started = False
        self._held = ""
        self._previous = ""

    def feed(self, chunk: str) -> str:
        text, visible, position = self._held + chunk, "", 0
        for tag in _TAGS.whole.finditer(text):
            if self._awaited:
                if tag[0] == self._awaited:
                    self._awaited, position = None, tag.end()
                continue
            if (text[tag.start() - 1] if tag.start() else self._previous) == "`":
                continue  # The answer is talking about the tag.
            before = "".join(self._doubtful or ()) + visible + text[position : tag.start()]
            if tag[0] in _MARKERS.values():
                self.closed_unopened, self._started, visible = True, False, ""
            elif tag[0] in _MARKERS or (
                tag[0] in _CLOSING and not (self._started or before.strip())
            ):
                self._awaited, visible = _CLOSING[tag[0]], before
            else:
                continue
            self._doubtful, position = None, tag.end()

        end = _TAGS.partial(text, position)
        self._held = text[end:]
        if end:
            self._previous = text[end - 1]
        if not self._awaited:
            visible += text[position:end]
        if self._doubtful is not None:
            self._doubtful.append(visible)
            return ""
        return self._trim_start(visible)

    def finish(self) -> str:
        """What was held back and turned out to be part of the answer."""
        if self._awaited:
            return ""
        return self._trim_start("".join(self._doubtful or ()) + self._held)

    def _trim_start(self, text: str) -> str:
        if not self._started:
            text = text.lstrip()
            self._started = bool(text)
        return text
