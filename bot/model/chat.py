"""A chat model as the bot sees it: visible text, a bounded answer and plain errors."""

import asyncio
import logging
from collections.abc import AsyncGenerator, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, aclosing, nullcontext
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from bot.model.errors import CUT_OFF, EMPTY, Failure
from bot.model.events import (
    AnswerEvent,
    End,
    Event,
    Reasoning,
    Retraction,
    Text,
    TokenCount,
    ToolRequest,
)
from bot.model.negotiation import DEFAULT_CONTEXT_TOKENS, Abilities, Negotiation, Request
from bot.model.providers import RequestOptions
from bot.model.thinking import LIKELY_TO_OMIT_OPENING, ThinkFilter
from bot.model.tool_text import ToolSyntaxFilter, for_last_round
from bot.settings import Settings
from memory.model import SMALLEST_WINDOW, ModelError, ModelUnavailable, Tool, Turn
from memory.tokens import clip, count_tokens

if TYPE_CHECKING:
    from bot.model.backend import Backend

logger = logging.getLogger(__name__)

# Our count can be twice a model's own, so only past that has a server ignored the cap.
CAP_SLACK = 2

# A whole answer may take this many timeouts, so a server that drips cannot hold a thread.
_TIMEOUTS_PER_ANSWER = 10
# Starting a request takes a millisecond or two, so a burst is spread over turns of the loop.
_STARTS_AT_ONCE = 8


@dataclass(slots=True)
class Usage:
    """Filled in as an answer streams, so it also covers one that fails or is cancelled."""

    tokens: int | None = None
    """Prompt and answer together, if the server reported them."""
    received_tokens: int = 0
    """Our estimate of all that arrived, hidden reasoning included."""
    cut_short: bool = False
    """The cap ended the answer."""


class _TokenCounter:
    """Counts text in runs, since rounding up every small chunk would overcharge."""

    def __init__(self, settled: int) -> None:
        self._settled = settled
        self._run = ""

    def add(self, text: str) -> int:
        self._run += text
        self._settled += not text
        total = self._settled + count_tokens(self._run)
        if len(self._run) > 200:
            self._settled, self._run = total, ""
        return total


class _UnusableCall(ModelError):
    """The model called a tool that was not on offer, or the server left the call as text."""


class ChatModel:
    """`backend` is the loaded model, or else the line that says why there is none."""

    def __init__(self, name: str, settings: Settings, backend: "Backend | str") -> None:
        self.name = name
        self.configured = not isinstance(backend, str)
        self._settings = settings
        self._abilities = backend if isinstance(backend, str) else Abilities(backend, settings)
        self._omits_think_opening = bool(LIKELY_TO_OMIT_OPENING.search(name))
        self._starting = asyncio.Semaphore(_STARTS_AT_ONCE)

    @property
    def context_tokens(self) -> int:
        if isinstance(self._abilities, str):
            return self._settings.context_tokens or DEFAULT_CONTEXT_TOKENS
        return self._abilities.context_tokens

    @property
    def takes_tools(self) -> bool:
        """True until the model's profile or its server says otherwise."""
        return not isinstance(self._abilities, str) and self._abilities.takes_tools

    @property
    def thinking_tokens(self) -> int:
        """What a `brief` call may spend beyond its `max_tokens`. The window must have room."""
        return 0 if isinstance(self._abilities, str) else self._abilities.thinking_tokens

    @property
    def ignores_temperature(self) -> bool:
        """The operator set one, but the model does not take it."""
        return not isinstance(self._abilities, str) and self._abilities.ignores_temperature

    async def stream(
        self,
        turns: Sequence[Turn],
        max_tokens: int,
        usage: Usage,
        schema: Mapping[str, object] | None = None,
        *,
        tools: Sequence[Tool] = (),
        must_answer: bool = False,
        brief: bool = False,
        paid_for: Callable[[Request], AbstractAsyncContextManager[Request]] = nullcontext,
    ) -> AsyncGenerator[AnswerEvent]:
        """The answer's visible text, or else a `ToolRequest`. Closing this ends the request.

        With `must_answer`, no tool can be called. A `brief` call asks for the least reasoning,
        and has `thinking_tokens` more for it. An answer may take two requests. Each is made inside
        `paid_for`, which may lower its `max_tokens`.
        """
        if isinstance(self._abilities, str):
            raise ModelUnavailable(self._abilities)
        names = {tool.name for tool in tools} | {call.name for t in turns for call in t.calls}
        request = Request(turns, max_tokens, schema, tools, brief)
        last_round = replace(request, turns=for_last_round(turns), tools=())
        for attempt in (last_round if must_answer else request, last_round):
            try:
                async with (
                    paid_for(attempt) as allowed,
                    aclosing(self._answer(self._abilities, allowed, names, usage)) as events,
                ):
                    async for event in events:
                        yield event
                return
            except _UnusableCall:
                logger.debug("%s made a tool call that cannot be run.", self.name)
        raise ModelError(EMPTY)

    async def close(self) -> None:
        if not isinstance(self._abilities, str):
            await self._abilities.backend.close()

    async def _answer(
        self, abilities: Abilities, request: Request, tool_names: set[str], usage: Usage
    ) -> AsyncGenerator[AnswerEvent]:
        thoughts = ThinkFilter(presume_open=self._omits_think_opening)
        syntax = ToolSyntaxFilter(tool_names)
        counter, counted = _TokenCounter(usage.received_tokens), usage.tokens or 0
        allowed = request.max_tokens + request.brief * self.thinking_tokens
        limit = usage.received_tokens + CAP_SLACK * allowed
        shown, ending, called = "", None, None
        async with aclosing(self._negotiate(abilities, request)) as events:
            async for event in events:
                if isinstance(event, TokenCount):
                    usage.tokens = counted + event.tokens
                elif isinstance(event, End):
                    ending = event.reason
                    abilities.note_server(event.served_by)
                elif isinstance(event, ToolRequest):
                    called = event.turn
                else:
                    room = limit - usage.received_tokens
                    usage.received_tokens = counter.add(event.text)
                    overran = usage.received_tokens > limit
                    was_closed = thoughts.closed_unopened
                    text = "" if isinstance(event, Reasoning) else event.text
                    text = thoughts.feed(clip(text, room) if overran else text)
                    if thoughts.closed_unopened and not was_closed:
                        syntax, self._omits_think_opening = ToolSyntaxFilter(tool_names), True
                        if shown:
                            shown = ""
                            yield Retraction()
                    if text := syntax.feed(text):
                        shown += text
                        yield Text(text)
                    if overran:
                        ending = "out of tokens"
                        break

        if ending == "error" or (ending is None and (shown or called)):
            raise ModelError(CUT_OFF)
        if ending == "withheld":
            raise ModelError("The model's provider blocked this answer. Try other words.")
        rest = syntax.feed(thoughts.finish()) if ending == "finished" else ""
        if called or syntax.holds_a_call:
            if shown:
                yield Retraction()
            if called and request.tools and self.takes_tools:
                abilities.has_called_tools = True
                yield ToolRequest(replace(called, text=shown))
                return
            if request.tools and not (shown or abilities.has_called_tools):
                abilities.refuse({"tools"})
            raise _UnusableCall
        usage.cut_short = ending == "out of tokens"
        if ending == "finished":
            self._omits_think_opening = thoughts.closed_unopened
        if rest := rest + syntax.finish():
            yield Text(rest)
        elif not shown:
            raise _no_answer(request, usage)

    async def _negotiate(self, abilities: Abilities, request: Request) -> AsyncGenerator[Event]:
        """Ask again without whatever the server refuses, and remember it if that works."""
        negotiation = Negotiation(abilities, request)
        while True:
            turns, options = negotiation.offer()
            answering = False
            try:
                async with aclosing(self._request(abilities.backend, turns, options)) as events:
                    async for event in events:
                        if not answering and event != Reasoning(""):
                            answering = True
                            negotiation.succeeded()
                        yield event
                return
            except Exception as exception:
                failure = Failure.of(exception)
                logger.debug("%s failed: %s, HTTP %s", self.name, type(exception), failure.status)
            # The error is raised outside the handler, so no traceback holds the server's words.
            if final := failure if answering else negotiation.concede(failure):
                raise final.explain(
                    had_images=any(turn.images for turn in turns),
                    answering=answering,
                    could_shrink=request.prompt_tokens + request.max_tokens > SMALLEST_WINDOW,
                )

    async def _request(
        self, backend: "Backend", turns: Sequence[Turn], options: RequestOptions
    ) -> AsyncGenerator[Event]:
        async with self._starting:
            await asyncio.sleep(0)
        now, timeout = asyncio.get_running_loop().time, self._settings.model_timeout
        deadline = now() + _TIMEOUTS_PER_ANSWER * timeout
        async with aclosing(backend.stream(turns, options)) as events:
            while True:
                async with asyncio.timeout_at(min(now() + timeout, deadline)):
                    event = await anext(events, None)
                if event is None:
                    return
                yield event


def _no_answer(request: Request, usage: Usage) -> ModelError:
    if not usage.cut_short:
        return ModelError(EMPTY)
    fix = (
        "Raise BACKSCROLL_CONTEXT_TOKENS, or choose a model that thinks less."
        if request.brief
        else "Raise BACKSCROLL_REPLY_TOKENS."
    )
    return ModelError(f"The model spent all its tokens on reasoning. {fix}")
