"""Turns a model's `[m1]` markers into links as its text streams past."""

import re
from collections.abc import Mapping
from datetime import UTC, tzinfo

from bot.output.wording import in_channel, literal, url_of
from memory.scope import Scope
from storage import clock
from storage.messages.message import Message

_MARKER = r" ?[\[【]\^?[mM]\d{1,6}(?:[,; –-]{1,3}[mM]?\d{1,6}){0,20}[\]】]"
_TOKEN = re.compile(rf"(?P<marker>{_MARKER})|(?P<ticks>`+)|(?P<newline>\n)")
# An ending that the next chunk could turn into a marker, or into a longer run of backticks.
_UNDECIDED = re.compile(r"(?: ?[\[【]\^?(?:[mM](?:\d[\dmM,; –-]{0,160})?)?| |`{1,12})\Z")
_LONGEST_UNDECIDED = 170
_FENCE = 3


class Citations:
    def __init__(self, scope: Scope, citable: Mapping[int, Message], zone: tzinfo = UTC) -> None:
        self._zone = zone
        self._scope = scope
        self._citable = citable
        self._held = ""
        self._open_ticks = 0
        self._plain: list[str] = []
        self.cited: list[Message] = []

    @property
    def plain_text(self) -> str:
        """All that has been let through, without its markers."""
        return "".join(self._plain).strip()

    @property
    def inside_fence(self) -> bool:
        return self._open_ticks >= _FENCE

    def feed(self, chunk: str) -> str:
        text = self._held + chunk
        undecided = _UNDECIDED.search(text, max(0, len(text) - _LONGEST_UNDECIDED))
        end = undecided.start() if undecided else len(text)
        self._held = text[end:]
        return self._render(text[:end])

    def flush(self) -> str:
        held, self._held = self._held, ""
        is_cut_marker = not self._open_ticks and any(map(str.isdigit, held))
        return "" if is_cut_marker else self._render(held)

    def _render(self, text: str) -> str:
        shown, start = [], 0
        for token in _TOKEN.finditer(text):
            if token.lastgroup == "marker" and not self._open_ticks:
                before = text[start : token.start()]
                self._plain.append(before)
                shown += [before, self._links(token[0])]
                start = token.end()
            else:
                self._track_code(token)
        self._plain.append(text[start:])
        return "".join(shown) + text[start:]

    def _track_code(self, token: re.Match[str]) -> None:
        """In code, `row[m1]` is just code."""
        if token.lastgroup == "ticks" and self._open_ticks in (0, len(token[0])):
            self._open_ticks = len(token[0]) - self._open_ticks
        elif token.lastgroup == "newline" and self._open_ticks < _FENCE:
            self._open_ticks = 0

    def _links(self, marker: str) -> str:
        """A number that the prompt did not hold is dropped."""
        numbers = dict.fromkeys(map(int, re.findall(r"\d+", marker)))
        return "".join(self._link(self._citable[n]) for n in numbers if n in self._citable)

    def _link(self, message: Message) -> str:
        if message not in self.cited:
            self.cited.append(message)
        if url := url_of(self._scope[message.conversation], message):
            return f" [[{self.cited.index(message) + 1}]]({url})"
        who = literal(message.label) + in_channel(self._scope, message)
        return f" ({who}, {clock.day_of(message.time, self._zone)})"
