"""A chat model as the bot sees it: visible text, a bounded answer and plain errors."""

import asyncio
import logging
from collections.abc import AsyncGenerator, Mapping, Sequence
from contextlib import aclosing
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from bot.model.errors import CUT_OFF, EMPTY, Failure
from bot.model.events import End, Event, Reasoning, Retraction, Text, TokenCount
from bot.model.providers import RequestOptions
from bot.model.thinking import LIKELY_TO_OMIT_OPENING, ThinkFilter
from bot.settings import Settings
from memory.model import ModelError, ModelUnavailable, Turn
from memory.tokens import clip, count_tokens

if TYPE_CHECKING:
    from bot.model.backend import Backend

log = logging.getLogger(__name__)

DEFAULT_CONTEXT_TOKENS = 4_096
# Our count can be twice a model's own, so only past that has a server ignored the cap.
CAP_SLACK = 2

# A whole answer may take this many timeouts, so a server that drips cannot hold a thread.
_TIMEOUTS_PER_ANSWER = 10
# Starting a request takes a millisecond or two, so a burst is spread over turns of the loop.
_STARTS_AT_ONCE = 8
# What a request can do without, by the words that a server refuses it with.
_DISPENSABLE = ("max_tokens", "stream_options", "temperature", "reasoning_effort", "system role")
_SCHEMA = "structured output"
_OUT_OF_TOKENS = ("length", "max_tokens", "context_exceeded")
_WITHHELD = ("content_filter", "refusal")


@dataclass(slots=True)
class Usage:
    """Filled in as an answer streams, so it also covers one that fails or is cancelled."""

    tokens: int | None = None
    """Prompt and answer together, if the server reported them."""
    received_tokens: int = 0
    """Our estimate of all that arrived, hidden reasoning included."""
    cut_short: bool = False
    """The cap ended the answer."""


class _Meter:
    """Counts text in runs, since rounding up every small chunk would overcharge."""

    def __init__(self) -> None:
        self._settled = 0
        self._run = ""

    def add(self, text: str) -> int:
        self._run += text
        self._settled += not text
        total = self._settled + count_tokens(self._run)
        if len(self._run) > 200:
            self._settled, self._run = total, ""
        return total


class ChatModel:
    """`backend` is the loaded model, or else the line that says why there is none."""

    def __init__(self, name: str, settings: Settings, backend: "Backend | str") -> None:
        self.name = name
        self.configured = not isinstance(backend, str)
        window = None if isinstance(backend, str) else backend.window
        self.context_tokens = settings.context_tokens or window or DEFAULT_CONTEXT_TOKENS
        self._settings = settings
        self._backend = backend
        self._refused: set[str] = set()
        self._omits_think_opening = bool(LIKELY_TO_OMIT_OPENING.search(name))
        self._starting = asyncio.Semaphore(_STARTS_AT_ONCE)

    async def stream(
        self,
        turns: Sequence[Turn],
        max_tokens: int,
        usage: Usage,
        schema: Mapping[str, object] | None = None,
    ) -> AsyncGenerator[Text | Retraction]:
        """The answer's visible text, never none at all. Closing this ends the request."""
        thoughts = ThinkFilter(presume_open=self._omits_think_opening)
        meter, finish_reason, answered = _Meter(), None, False
        async with aclosing(self._negotiate(turns, max_tokens, schema)) as events:
            async for event in events:
                if isinstance(event, TokenCount):
                    usage.tokens = (usage.tokens or 0) + event.tokens
                    continue
                if isinstance(event, End):
                    finish_reason = event.reason
                    continue
                room = CAP_SLACK * max_tokens - usage.received_tokens
                usage.received_tokens = meter.add(event.text)
                overran = usage.received_tokens > CAP_SLACK * max_tokens
                was_closed = thoughts.closed_unopened
                text = "" if isinstance(event, Reasoning) else event.text
                text = thoughts.feed(clip(text, room) if overran else text)
                if answered and thoughts.closed_unopened and not was_closed:
                    answered, self._omits_think_opening = False, True
                    yield Retraction()
                if text:
                    answered = True
                    yield Text(text)
                if overran:
                    finish_reason = "length"
                    break

        if finish_reason == "error" or (finish_reason is None and answered):
            raise ModelError(CUT_OFF)
        if finish_reason in _WITHHELD:
            raise ModelError("The model's provider blocked this answer. Try other words.")
        usage.cut_short = finish_reason in _OUT_OF_TOKENS
        if finish_reason and not usage.cut_short:
            self._omits_think_opening = thoughts.closed_unopened
            if text := thoughts.finish():
                answered = True
                yield Text(text)
        if not answered:
            raise ModelError(
                "The model spent all its tokens on reasoning. Raise BACKSCROLL_REPLY_TOKENS."
                if usage.cut_short
                else EMPTY
            )

    async def close(self) -> None:
        if not isinstance(self._backend, str):
            await self._backend.close()

    async def _negotiate(
        self, turns: Sequence[Turn], max_tokens: int, schema: Mapping[str, object] | None
    ) -> AsyncGenerator[Event]:
        """Ask again without whatever the server refuses, and remember it if that works."""
        backend = self._backend
        if isinstance(backend, str):
            raise ModelUnavailable(backend)
        refused = set(self._refused)
        while True:
            call = RequestOptions(
                max_tokens,
                self.context_tokens,
                schema=None if _SCHEMA in refused else schema,
                temperature=None if "temperature" in refused else self._settings.temperature,
                # Reasoning comes out of the cap, and delays the first word.
                reasoning_effort=None if "reasoning_effort" in refused else backend.least_effort,
                # Ollama knows only the old name, and OpenAI's reasoning models only the new.
                old_cap_name=backend.custom_server and "max_tokens" not in refused,
                ask_for_usage="stream_options" not in refused,
            )
            sent = _without_system_role(turns) if "system role" in refused else turns
            answering = False
            try:
                async with aclosing(self._request(backend, sent, call)) as events:
                    async for event in events:
                        answering = True
                        self._refused |= refused
                        yield event
                return
            except Exception as exception:
                failure = Failure.of(exception)
                log.debug("%s failed: %s, HTTP %s", self.name, type(exception), failure.status)
            suspects = [name for name in _DISPENSABLE if name in failure.words]
            suspects += [_SCHEMA] if call.schema else []
            suspect = next((name for name in suspects if name not in refused), None)
            if answering or not failure.invalid_request or suspect is None:
                # Raised outside the handler, so that no traceback holds the server's words.
                had_images = any(turn.images for turn in turns)
                raise failure.explain(had_images=had_images, answering=answering)
            refused.add(suspect)

    async def _request(
        self, backend: "Backend", turns: Sequence[Turn], call: RequestOptions
    ) -> AsyncGenerator[Event]:
        async with self._starting:
            await asyncio.sleep(0)
        now, timeout = asyncio.get_running_loop().time, self._settings.model_timeout
        deadline = now() + _TIMEOUTS_PER_ANSWER * timeout
        async with aclosing(backend.stream(turns, call)) as events:
            while True:
                async with asyncio.timeout_at(min(now() + timeout, deadline)):
                    event = await anext(events, None)
                if event is None:
                    return
                yield event


def _without_system_role(turns: Sequence[Turn]) -> Sequence[Turn]:
    if len(turns) < 2 or turns[0].role != "system":
        return turns
    system, first, *rest = turns
    return [replace(first, text=f"{system.text}\n\n{first.text}"), *rest]
