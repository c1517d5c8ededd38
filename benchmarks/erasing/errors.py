"""Both errors of the rule that finds a reply's sources, on LoCoMo with one speaker as the bot.

python -m benchmarks.erasing.errors locomo10.json [TYPE ...]
"""

import asyncio
import json
import sys
from collections import Counter
from collections.abc import Iterator
from itertools import groupby, islice
from pathlib import Path
from statistics import mean, median
from typing import Any

from benchmarks.recall.datasets import Line, _locomo
from benchmarks.upkeep.fake import FakeModel
from benchmarks.upkeep.rig import ADDRESS, Rig, rig_for
from memory.context import Context
from memory.erasure.forgetting import Forgetting
from memory.erasure.recording import sources_of
from memory.recall.words import content_words
from memory.scope import Scope
from memory.types import TYPES
from storage import clock
from storage.messages import log, replies
from storage.messages.appending import NewMessage
from storage.messages.erasing import Selection
from storage.messages.message import StoredMessage
from storage.messages.replies import NewReply
from storage.messages.reports import Report

EXCHANGES = 200
ROOM = 100_000
# The second is wordier than most answers, which makes what it took harder to see.
ANSWERS = {"bare": "{}", "in a sentence": "Going by what was said here a while ago, I believe {}."}
REPORT = Report("", "", "", [], [], 0, 0, 0)


class Channel:
    def __init__(self, rig: Rig) -> None:
        self.rig, self.forgetting = rig, Forgetting(rig.database)

    async def ask(self, line: Line) -> tuple[StoredMessage, Context]:
        time = clock.from_datetime(line.time)
        new = NewMessage(line.id, time, line.author, line.author, "person", line.text)
        await self.rig.add([new._replace(addressed=True)])
        conversation = await self.rig.conversation()
        (question,) = await self.rig.database.read(log.by_ids, conversation, [line.id])
        return question, await self.rig.manager.gather(Scope(conversation), question, ROOM)

    async def answer(self, question: StoredMessage, context: Context, line: Line) -> None:
        """It cites nothing."""
        quotes = list(context.quotes())
        taken, leads = sources_of(line.text, question, quotes, context)
        reply = NewMessage(line.id, question.time + 1, "bot", line.author, "bot", line.text)
        reply = reply._replace(reply_to=question.id, addressed=True)
        record = NewReply(reply, REPORT, [], {}, {question.key, *taken}, leads=leads)
        await self.rig.database.write(replies.store, question.conversation, record)

    async def replies_lost_with(self, message_id: str) -> int:
        conversation = await self.rig.conversation()
        return (await self.forgetting.preview(conversation, Selection(ids=[message_id]))).replies

    async def erase(self, message_id: str) -> None:
        await self.forgetting.erase(ADDRESS, Selection(ids=[message_id]))


def exchanges(lines: list[Line]) -> Iterator[tuple[Line, Line]]:
    """Where one speaker has two turns in a row, only the first is used."""
    turns = (next(run) for _, run in groupby(lines, key=lambda line: line.author))
    return islice(zip(turns, turns, strict=False), EXCHANGES)


def answers(sample: dict[str, Any], said: dict[str, Line]) -> Iterator[tuple[str, str, str]]:
    """The questions, answers and sources of those answers that are in their source's words."""
    for qa in sample["qa"]:
        answer, evidence = str(qa.get("answer", "")), qa["evidence"]
        words = content_words(answer)
        source = said.get(evidence[0]) if len(evidence) == 1 else None
        if words and source and words <= content_words(source.text):
            yield qa["question"], answer, source.id


async def measure(sample: dict[str, Any], type_name: str, caught: Counter[str]) -> list[int]:
    """Returns how many other replies the deletion of each question would take."""
    pairs = list(exchanges(_locomo(sample).lines))
    async with rig_for(type_name, FakeModel()) as rig:
        channel = Channel(rig)
        for asked, answered in pairs:
            await channel.answer(*await channel.ask(asked), answered)
            await rig.keep_up()
        lost = [await channel.replies_lost_with(asked.id) - 1 for asked, _ in pairs]

        said, (person, bot) = {line.id: line for pair in pairs for line in pair}, pairs[-1]
        for number, (text, answer, source) in enumerate(answers(sample, said)):
            for style, template in ANSWERS.items():
                asked = Line(f"{number} {style}", person.author, bot.time, text)
                question, context = await channel.ask(asked)
                if holds(context, source, answer):
                    before = await channel.replies_lost_with(source)
                    reply = Line(f"to {asked.id}", bot.author, bot.time, template.format(answer))
                    await channel.answer(question, context, reply)
                    caught[style] += await channel.replies_lost_with(source) > before
                    caught[f"{style} asked"] += 1
                await channel.erase(asked.id)
    return lost


def holds(context: Context, source: str, answer: str) -> bool:
    """Whether the prompt had the answer's words from that source, quoted or as a fact."""
    given = [(quote.message, quote.text) for quote in context.quotes()]
    given += [(fact.source, fact.text) for fact in context.facts if fact.source]
    return any(m.id == source and content_words(answer) <= content_words(text) for m, text in given)


async def main(samples: list[dict[str, Any]], type_names: list[str]) -> None:
    print("| Type | Other replies lost: mean, median, most |", " | ".join(ANSWERS), "|")
    for name in type_names or [kind.name for kind in TYPES]:
        caught: Counter[str] = Counter()
        lost = [count for sample in samples for count in await measure(sample, name, caught)]
        shares = (f"{caught[style]} of {caught[f'{style} asked']}" for style in ANSWERS)
        figures = f"{mean(lost):.2f}, {median(lost):.0f}, {max(lost)}"
        print(f"| `{name}` | {figures} |", " | ".join(shares), "|", flush=True)


if __name__ == "__main__":
    asyncio.run(main(json.loads(Path(sys.argv[1]).read_bytes()), sys.argv[2:]))
