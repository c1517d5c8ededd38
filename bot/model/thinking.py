"""Keeps a model's inline reasoning out of its streamed answer."""

import re

_OPEN, _CLOSE = "<think>", "</think>"
# Names of models whose chat templates usually put the opening tag in the prompt.
LIKELY_TO_OMIT_OPENING = re.compile(r"\br1\b|qwq|thinking", re.IGNORECASE)
_TAG = re.compile(f"{_OPEN}|{_CLOSE}")


class ThinkFilter:
    """Passes text on at once, holding back only an ending that may be the start of a tag.

    Some chat templates put the opening tag in the prompt, so that only the closing one arrives.
    That sets `closed_unopened`, after the reasoning has been passed on. With `presume_open`, text
    waits for that tag, or for `finish` if none comes.
    """

    def __init__(self, presume_open: bool = False) -> None:
        self.closed_unopened = False
        self._doubtful: list[str] | None = [] if presume_open else None
        self._thinking = False
        self._started = False
        self._held = ""
        self._previous = ""

    def feed(self, chunk: str) -> str:
        text, visible, position = self._held + chunk, "", 0
        for tag in _TAG.finditer(text):
            before = text[tag.start() - 1] if tag.start() else self._previous
            if before == "`" and not self._thinking:
                continue  # The answer is talking about the tag.
            if not self._thinking:
                visible += text[position : tag.start()]
                if tag[0] == _CLOSE:
                    self.closed_unopened, self._started, visible = True, False, ""
                elif self._doubtful:
                    visible = "".join(self._doubtful) + visible
                self._doubtful = None
            self._thinking, position = tag[0] == _OPEN, tag.end()

        end = text.rfind("<", position)
        if end < 0 or not (_OPEN.startswith(text[end:]) or _CLOSE.startswith(text[end:])):
            end = len(text)
        self._held = text[end:]
        if end:
            self._previous = text[end - 1]
        if not self._thinking:
            visible += text[position:end]
        if self._doubtful is not None:
            self._doubtful.append(visible)
            return ""
        return self._trim_start(visible)

    def finish(self) -> str:
        """What was held back and turned out to be part of the answer."""
        if self._thinking:
            return ""
        return self._trim_start("".join(self._doubtful or ()) + self._held)

    def _trim_start(self, text: str) -> str:
        if not self._started:
            text = text.lstrip()
            self._started = bool(text)
        return text
