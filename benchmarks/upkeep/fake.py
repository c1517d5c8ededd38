"""One fake model for both sides: the same rules give its summaries, names and facts."""

import json
import re
from collections.abc import Mapping, Sequence

from memory.model import Turn
from memory.tokens import count_tokens

SUMMARY_WORDS = 80
ENTITY_WORDS = 20

_NAME = re.compile(r"(?<=[a-z,] )[A-Z][a-z]{2,}")
_NUMBERED = re.compile(r"^(\d+)\. (.*)", re.MULTILINE)
_FACT = re.compile(r"\bI (\w+) ((?:\w+ ){0,2}\w+)")


class FakeModel:
    context_tokens = 4096

    def __init__(self) -> None:
        self.calls = self.tokens = 0

    async def complete(
        self, turns: Sequence[Turn], max_tokens: int, schema: Mapping[str, object] | None = None
    ) -> str:
        """Answers Backscroll."""
        chat = turns[-1].text.partition("\n")[2].rpartition("</memory>")[0]
        answer = _last_words(chat, SUMMARY_WORDS)
        if schema:
            facts = [
                {"subject": "I", "relation": verb, "object": to, "attribute": ""}
                | {"quote": f"I {verb} {to}", "lines": [int(number)], "conflicts": []}
                for number, line in _NUMBERED.findall(chat.partition("New lines:")[2])
                for verb, to in _FACT.findall(line)
            ]
            answer = json.dumps({"facts": facts})
        return self._charge("\n".join(turn.text for turn in turns), answer)

    def answer(self, prompt: str) -> str:
        """Answers LangChain, whose prompts end with the line to work on."""
        said = prompt.rpartition("Human:")[2]
        if "knowledge triples" in prompt:
            triples = [f"(Human, {verb}, {to})" for verb, to in _FACT.findall(said)]
            answer = "<|>".join(triples) or "NONE"
        elif "Extract all of the proper nouns" in prompt:
            answer = ", ".join(dict.fromkeys(_NAME.findall(said))) or "NONE"
        elif "Entity to summarize" in prompt:
            answer = _last_words(said, ENTITY_WORDS)
        else:
            answer = _last_words(prompt.rpartition("Current summary:")[2], SUMMARY_WORDS)
        return self._charge(prompt, answer)

    def _charge(self, prompt: str, answer: str) -> str:
        self.calls += 1
        self.tokens += count_tokens(prompt) + count_tokens(answer)
        return answer


def _last_words(text: str, count: int) -> str:
    return " ".join(text.split()[-count:])
