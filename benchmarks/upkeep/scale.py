"""What a gather and an erasure cost as history grows, with a LoCoMo conversation on repeat.

python -m benchmarks.upkeep.scale PATH/locomo.json
"""

import asyncio
import sys
import time
from collections.abc import Awaitable, Callable, Sequence
from itertools import cycle
from pathlib import Path
from statistics import median

from benchmarks.recall.datasets import Line
from benchmarks.upkeep.fake import FakeModel
from benchmarks.upkeep.rig import ADDRESS, first_conversation, rig_for
from memory.erasure.forgetting import Forgetting
from storage import clock
from storage.messages.appending import NewMessage
from storage.messages.erasing import Selection

SIZES = (100, 10_000, 100_000)
QUESTION = "When did Melanie paint a sunrise?"


async def milliseconds(work: Callable[[], Awaitable[object]]) -> float:
    """Processor time, which a busy machine disturbs least."""
    times = []
    for _ in range(15):
        started = time.process_time()
        await work()
        times.append(time.process_time() - started)
    return median(times) * 1000


async def measure(type_name: str, size: int, lines: Sequence[Line]) -> str:
    start = clock.now() - (size + 1) * clock.MINUTE
    new_messages = [
        NewMessage(str(n), start + n * clock.MINUTE, line.author, line.author, "person", line.text)
        for n, line in zip(range(size), cycle(lines))
    ]
    new_messages[-1] = new_messages[-1]._replace(text=QUESTION, addressed=True)
    model = FakeModel()
    async with rig_for(type_name, model) as rig:
        await rig.add(new_messages)
        conversation = await rig.conversation()
        choice = rig.manager.choice(conversation)
        owed = await rig.upkeep.owed(conversation, choice)
        estimating = await milliseconds(lambda: rig.upkeep.owed(conversation, choice))
        await rig.keep_up()
        calls, tokens = model.calls, model.tokens
        gathering = await milliseconds(rig.gather)
        await Forgetting(rig.database).erase(ADDRESS, Selection(ids=[str(size // 2)]))
        await rig.keep_up()
        return (
            f"| `{type_name}` | {size:,} | {calls:,} ({owed.calls:,}) "
            f"| {tokens:,} ({owed.tokens:,}) | {estimating:.0f} ms | {gathering:.1f} ms "
            f"| {model.calls - calls} |"
        )


async def main(lines: Sequence[Line]) -> None:
    print("| Type | Messages | Calls (estimate) | Tokens (estimate) ", end="")
    print("| Estimating | Gather | Calls after an erasure |\n|---|---|---|---|---|---|---|")
    for type_name in ("summary", "graph"):
        for size in SIZES:
            print(await measure(type_name, size, lines), flush=True)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    asyncio.run(main(first_conversation(Path(sys.argv[1]))))
