"""What a model can be asked for: first by its profile, then by what its server refuses."""

import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from bot.model.errors import Failure
from bot.model.providers import OLLAMA, OPENAI, SHOW_REASONING, RequestOptions
from bot.model.tool_text import without_tool_turns
from bot.settings import DEFAULT_MODEL, Settings
from memory.model import Tool, Turn
from memory.tokens import count_tokens

if TYPE_CHECKING:
    from langchain_core.language_models import ModelProfile

    from bot.model.backend import Backend

logger = logging.getLogger(__name__)

DEFAULT_CONTEXT_TOKENS = 4_096
MAX_THINKING_TOKENS = 4_096

# What a request can do without, in the order that it is given up, and the words that point to it.
# The words only save requests: most features are also tried without when a refusal names none.
_FEATURES = {
    "usual API": r"/responses|responses api|tools.*reasoning_effort",
    "tool turns": r"tool|function|signature|think|reasoning|\brole",
    "tools": r"\btool|function.call|jinja",
    "max_tokens": r"max_tokens",
    "stream_options": r"stream_options",
    "temperature": r"temperature",
    "effort": r"effort|think|reasoning|budget",
    "system role": r"system role",
    "structured output": r"response_format|schema",
}
# Doing without these changes too much to be tried on a guess.
_ONLY_IF_NAMED = ("usual API", "max_tokens", "stream_options", "system role")
# Groq and Ollama fail a request when the model writes a bad call, though they do take tools.
_BAD_CALL = re.compile(r"tool_use_failed|parsing tool call")


@dataclass(frozen=True, slots=True)
class Request:
    turns: Sequence[Turn]
    max_tokens: int
    schema: Mapping[str, object] | None
    tools: Sequence[Tool]
    brief: bool

    @property
    def prompt_tokens(self) -> int:
        return sum(count_tokens(turn.text) for turn in self.turns)


class Abilities:
    """What is known of one model, for the life of the process."""

    def __init__(self, backend: "Backend", settings: Settings) -> None:
        self.backend = backend
        self.settings = settings
        self.profile: ModelProfile = backend.profile
        self.accepted: set[str] = set()
        self.refused: set[str] = set()
        self.has_called_tools = False

    @property
    def context_tokens(self) -> int:
        window = self.profile.get("max_input_tokens")
        return self.settings.context_tokens or window or DEFAULT_CONTEXT_TOKENS

    @property
    def takes_tools(self) -> bool:
        return self.profile.get("tool_calling") is not False and "tools" not in self.refused

    @property
    def ignores_temperature(self) -> bool:
        fixed = self.profile.get("temperature") is False or "temperature" in self.refused
        return fixed and self.settings.temperature is not None

    @property
    def thinking_tokens(self) -> int:
        can_stop = "none" in self._levels and "effort none" not in self.refused
        if can_stop or self.profile.get("reasoning_output") is False:
            return 0
        return min(MAX_THINKING_TOKENS, self.context_tokens // 4)

    @property
    def starts_with_responses_api(self) -> bool:
        # OpenAI's chat completions take tools only from a model that can stop reasoning.
        return self.backend.provider is OPENAI and bool(self._levels) and "none" not in self._levels

    def efforts(self, request: Request) -> Sequence[str]:
        """The levels of reasoning to ask for, each if the one before is refused."""
        provider = self.backend.provider
        if self.profile.get("reasoning_output") is False:
            return ()
        if request.brief:
            return self._levels[:3] or provider.efforts
        if provider is OLLAMA and request.tools and self.takes_tools:
            return (SHOW_REASONING,)
        # Reasoning delays a reply's first word, and OpenAI's models refuse tools along with it.
        return self._levels[:3] if provider is OPENAI else ()

    def refuse(self, features: set[str]) -> None:
        for feature in sorted(features - self.refused):
            logger.info(
                "%s refused this, so it is no longer sent: %s.", self.backend.model, feature
            )
        self.refused |= features

    def note_server(self, served_by: str | None) -> None:
        if served_by and self.backend.model not in served_by:
            self._doubt_profile()

    def note_overflow(self, request: Request) -> None:
        # No error in counting explains an overflow at a quarter of the window.
        if not self.settings.context_tokens and request.prompt_tokens < self.context_tokens // 4:
            self._doubt_profile()

    def _doubt_profile(self) -> None:
        """Behind a custom URL, the default name may reach a local server that takes any name."""
        if self.profile and self.backend.custom_server and self.backend.model == DEFAULT_MODEL:
            self.profile = {}
            logger.warning(
                "The model server does not seem to run %s, so its window is taken to be %s tokens. "
                "Set BACKSCROLL_MODEL and BACKSCROLL_CONTEXT_TOKENS.",
                DEFAULT_MODEL,
                self.context_tokens,
            )

    @property
    def _levels(self) -> Sequence[str]:
        return self.profile.get("reasoning_effort_levels") or ()


class Negotiation:
    """One request's search for a form that the server takes."""

    def __init__(self, abilities: Abilities, request: Request) -> None:
        self._abilities = abilities
        self._request = request
        self._without = set(abilities.refused)
        self._used: list[str] = []
        self._blamed: set[str] = set()
        self._guess: str | None = None
        self._before_other_api: Failure | None = None
        self._tried_other_api = False

    def offer(self) -> tuple[Sequence[Turn], RequestOptions]:
        """The request, less all that has been refused."""
        abilities, request, backend = self._abilities, self._request, self._abilities.backend
        self._used = []
        tools = self._use("tools", bool(request.tools) and abilities.takes_tools)
        turns = request.turns
        if not self._use("tool turns", tools and any(turn.calls for turn in turns)):
            turns = without_tool_turns(turns)
        if not self._use("system role", True):
            turns = _without_system_role(turns)
        efforts = (each for each in abilities.efforts(request) if self._use(f"effort {each}", True))
        temperature = abilities.settings.temperature
        adjustable = temperature is not None and not abilities.ignores_temperature
        other_api = backend.provider is OPENAI and not self._use("usual API", True)
        responses_api = abilities.starts_with_responses_api != other_api
        completions = backend.provider is OPENAI and not responses_api
        return turns, RequestOptions(
            backend.model,
            request.max_tokens + self._room_to_think(),
            abilities.context_tokens,
            schema=request.schema if self._use("structured output", bool(request.schema)) else None,
            temperature=temperature if self._use("temperature", adjustable) else None,
            reasoning_effort=next(efforts, None),
            # Ollama knows only the old name, and OpenAI's reasoning models only the new.
            old_cap_name=self._use("max_tokens", completions and backend.custom_server),
            ask_for_usage=self._use("stream_options", completions),
            responses_api=responses_api,
            tools=request.tools if tools else (),
        )

    def concede(self, failure: Failure) -> Failure | None:
        """Give up one more feature. If none is left to blame, return the failure to report."""
        if failure.overflowed:
            self._abilities.note_overflow(self._request)
        if self._before_other_api and failure.status in (404, 405, 501):
            # The server has no other API, so its first refusal stands.
            failure = self._before_other_api
            self._without.discard("usual API")
            self._blamed.discard("usual API")
            self.offer()
        self._before_other_api = None
        suspects = [name for name in self._ordered() if self._is_named(name, failure)]
        if suspects:
            if not _BAD_CALL.search(failure.words):
                self._blamed.add(suspects[0])
            self._guess = None
        else:
            suspects = [name for name in self._ordered() if self._may_be(name, failure)]
            if not suspects:
                return failure
            self._guess = suspects[0]
        if suspects[0] == "usual API":
            self._before_other_api, self._tried_other_api = failure, True
        self._without.add(suspects[0])
        return None

    def succeeded(self) -> None:
        """Of the guesses, only the last is shown to be right."""
        abilities = self._abilities
        learned = self._blamed | ({self._guess} if self._guess else set())
        # A server that took tools before has refused this prompt, and not tools as such.
        abilities.refuse(learned - (abilities.accepted & {"tools"}))
        abilities.accepted.update(self._used)

    def _use(self, feature: str, wanted: bool) -> bool:
        if used := wanted and feature not in self._without:
            self._used.append(feature)
        return used

    def _ordered(self) -> list[str]:
        left = [name for name in self._used if name != "usual API" or not self._tried_other_api]
        return sorted(left, key=lambda name: [*_FEATURES].index(_kind(name)))

    def _is_named(self, feature: str, failure: Failure) -> bool:
        # An overflow's wording often mentions the cap.
        if feature == "max_tokens" and feature in self._abilities.accepted:
            return False
        # A model's own name may hold a word such as "tool" or "thinking".
        words = re.sub(
            rf"\b{re.escape(self._abilities.backend.model.lower())}\b", "", failure.words
        )
        # llama.cpp refuses tools with a 500, OpenRouter with a 404, and LangChain before sending.
        return failure.unexplained and bool(re.search(_FEATURES[_kind(feature)], words))

    def _may_be(self, feature: str, failure: Failure) -> bool:
        if feature in self._abilities.accepted:
            return False
        if feature == "usual API" and failure.status in (404, 405, 501):
            return True
        if feature == "tools" and "NotImplementedError" in failure.kinds:
            return True
        return failure.invalid_request and feature not in _ONLY_IF_NAMED

    def _room_to_think(self) -> int:
        abilities, request = self._abilities, self._request
        if not (request.brief and abilities.thinking_tokens):
            return 0
        # Some servers refuse a request whose prompt and cap together exceed the window.
        free = abilities.context_tokens - request.prompt_tokens - request.max_tokens
        return max(min(abilities.thinking_tokens, free), 0)


def _kind(feature: str) -> str:
    """Each level of effort is refused on its own, as in "effort none"."""
    return "effort" if feature.startswith("effort") else feature


def _without_system_role(turns: Sequence[Turn]) -> Sequence[Turn]:
    if len(turns) < 2 or turns[0].role != "system":
        return turns
    system, first, *rest = turns
    return [replace(first, text=f"{system.text}\n\n{first.text}"), *rest]
