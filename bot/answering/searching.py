"""The rounds in which a model searches for itself before it answers, and what bounds them."""

from dataclasses import dataclass, field

from bot.tools.definitions import TOOLS
from bot.tools.toolbox import Toolbox
from memory.model import Tool, ToolCall, Turn
from memory.prompts.prompt import tokens_of
from memory.search.errors import SearchError

# In tokens. Each round sends all that came before again, so results are kept small.
ROUND_TOKENS = 2_600
SMALLEST_RESULT = 300
SHORTEST_ANSWER = 400
MOST_CALLS_A_ROUND = 4

_TOOL_TOKENS = sum(tool.tokens for tool in TOOLS)


@dataclass(slots=True)
class Searching:
    """The turns of one attempt at an answer, which grow with each round."""

    turns: list[Turn]
    toolbox: Toolbox
    window: int
    """The most that one request and its answer may take."""
    rounds_left: int
    tokens: int
    """Those of the turns so far."""
    has_searched: bool = field(default=False, init=False)

    @property
    def tools(self) -> tuple[Tool, ...]:
        """None unless there is a round left, and room for its results."""
        return TOOLS if self.rounds_left > 0 and self._room >= SMALLEST_RESULT else ()

    @property
    def answer_room(self) -> int:
        return self.window - self.tokens - _TOOL_TOKENS * bool(self.tools)

    @property
    def _room(self) -> int:
        return self.window - self.tokens - _TOOL_TOKENS - SHORTEST_ANSWER

    async def run(self, request: Turn, left_today: int | None) -> None:
        """Add the model's calls and their results."""
        self.rounds_left, self.has_searched = self.rounds_left - 1, True
        self._add(request)
        self.tokens += sum(len(str(call.arguments)) // 3 for call in request.calls)
        room = min(self._room, ROUND_TOKENS)
        if left_today is not None:
            room = min(room, left_today - self.tokens - SHORTEST_ANSWER)
        runs = min(len(request.calls), MOST_CALLS_A_ROUND, room // SMALLEST_RESULT)
        for number, call in enumerate(request.calls):
            if number < runs:
                result = await self._result(call, room // (runs - number))
            else:
                result = "There was no room to run this call."
            room -= self._add(Turn("tool", result, call_id=call.id))
        # A further round would take two more requests, each longer than the next one.
        if left_today is not None and left_today < 2 * (self.tokens + ROUND_TOKENS):
            self.rounds_left = 0

    async def _result(self, call: ToolCall, tokens: int) -> str:
        try:
            return await self.toolbox.run(call, tokens)
        except SearchError as error:
            return f"Error: {error}"

    def _add(self, turn: Turn) -> int:
        self.turns.append(turn)
        self.tokens += (cost := tokens_of([turn]))
        return cost
