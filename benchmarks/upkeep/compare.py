"""Upkeep calls and tokens on one LoCoMo conversation, beside langchain-classic.

python -m benchmarks.upkeep.compare PATH/locomo.json
"""

import asyncio
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from langchain_classic.memory import (
    ConversationEntityMemory,
    ConversationSummaryBufferMemory,
    ConversationSummaryMemory,
)
from langchain_community.memory.kg import ConversationKGMemory
from langchain_core.language_models import LLM

from benchmarks.recall.datasets import Line
from benchmarks.upkeep.fake import FakeModel
from benchmarks.upkeep.rig import TYPES, first_conversation, rig_for
from memory.tokens import count_tokens
from storage import clock
from storage.messages.appending import NewMessage

CLASSES = (
    ConversationSummaryMemory,
    ConversationSummaryBufferMemory,
    ConversationEntityMemory,
    ConversationKGMemory,
)

Exchanges = Sequence[tuple[Line, Line]]


class Cost(NamedTuple):
    awaited: int
    """Calls that the answering code has to wait for."""
    calls: int
    tokens: int


class FakeLlm(LLM):
    fake: FakeModel

    @property
    def _llm_type(self) -> str:
        return "fake"

    def _call(self, prompt: str, *args: Any, **kwargs: Any) -> str:
        return self.fake.answer(prompt)

    def get_num_tokens(self, text: str) -> int:
        return count_tokens(text)


def langchain(memory_class: type, exchanges: Exchanges) -> Cost:
    """A chain makes both of these calls before it returns."""
    model = FakeModel()
    memory = memory_class(llm=FakeLlm(fake=model))
    for question, reply in exchanges:
        memory.load_memory_variables({"input": question.text})
        memory.save_context({"input": question.text}, {"output": reply.text})
    return Cost(model.calls, model.calls, model.tokens)


async def backscroll(type_name: str, exchanges: Exchanges) -> Cost:
    """Upkeep finishes after every exchange, which makes its batches the smallest they can be."""
    awaited = 0
    model = FakeModel()
    async with rig_for(type_name, model) as rig:
        for question, reply in exchanges:
            time, before = clock.from_datetime(question.time), model.calls
            asked = NewMessage(
                question.id, time, "1", "Ada", "person", question.text, addressed=True
            )
            await rig.add([asked])
            await rig.gather()
            await rig.add(
                [NewMessage(reply.id, time + 1, "0", "Bot", "bot", reply.text, addressed=True)]
            )
            awaited += model.calls - before
            await rig.keep_up()
        return Cost(awaited, model.calls, model.tokens)


async def main(lines: Sequence[Line]) -> None:
    exchanges = list(zip(lines[::2], lines[1::2], strict=False))
    print(f"{len(exchanges)} exchanges; Backscroll / LangChain")
    print("| Type | Calls waited for | Calls | Tokens |\n|---|---|---|---|")
    for type_name, memory_class in zip(TYPES, CLASSES, strict=True):
        ours, theirs = await backscroll(type_name, exchanges), langchain(memory_class, exchanges)
        print(
            f"| `{type_name}` | {ours.awaited} / {theirs.awaited} "
            f"| {ours.calls} / {theirs.calls} ({ours.calls / theirs.calls:.0%}) "
            f"| {ours.tokens:,} / {theirs.tokens:,} ({ours.tokens / theirs.tokens:.0%}) |"
        )


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    warnings.simplefilter("ignore", DeprecationWarning)
    asyncio.run(main(first_conversation(Path(sys.argv[1]))))
