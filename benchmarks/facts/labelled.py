"""Plays the labelled chats through upkeep, with a model that answers by the labels.

Run it with `python -m benchmarks.facts.labelled`.
"""

import asyncio
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

from benchmarks.upkeep.rig import rig_for
from memory.facts import known_facts
from memory.model import Turn
from memory.upkeep import planning
from storage import clock
from storage.messages.appending import NewMessage

ORDERS = ("in one batch", "line by line", "newest first")


class Label(NamedTuple):
    mark: str
    subject: str
    relation: str
    object: str
    attribute: str
    lines: list[int]
    quote: str
    corrects: int | None

    def __str__(self) -> str:
        return f"{self.subject} {self.relation} {self.object}"


class Chat(NamedTuple):
    title: str
    lines: list[str]
    labels: list[Label]

    def conflict(self, one: Label, other: Label) -> bool:
        marks = {one.mark, other.mark} == {"~", "+"}
        old, new = (one, other) if one.mark == "~" else (other, one)
        return marks and new.corrects == old.lines[-1]


@dataclass
class Score:
    true: int = 0
    invented: int = 0
    corrected: int = 0
    lost: list[str] = field(default_factory=list)
    let_in: list[str] = field(default_factory=list)
    stale: list[str] = field(default_factory=list)


def read_chats() -> Iterator[Chat]:
    for section in Path(__file__).with_name("chats.txt").read_text("utf-8").split("\n# ")[1:]:
        title, *rows = section.strip().splitlines()
        labels = [_label(row) for row in rows if row[0] in "+~-"]
        yield Chat(title, [row for row in rows if row[0] not in "+~-"], labels)


def _label(row: str) -> Label:
    subject, relation, target, attribute, lines, quote, *old = map(str.strip, row[1:].split("|"))
    numbers, corrects = [*map(int, lines.split())], int(old[0]) if old else None
    return Label(row[0], subject, relation, target, attribute, numbers, quote, corrects)


class LabelledModel:
    """Gives each new line's labels, citing only what its prompt shows."""

    context_tokens = 8192

    def __init__(self, chat: Chat, marks: str) -> None:
        self._chat = chat
        self._labels = [label for label in chat.labels if label.mark in marks]

    async def complete(
        self, turns: Sequence[Turn], max_tokens: int, schema: Mapping[str, object] | None = None
    ) -> str:
        prompt = turns[-1].text
        shown = {text: int(number) for number, text in re.findall(r"(?m)^(\d+)\. (.*)", prompt)}
        new = prompt.partition("New lines:\n")[2]
        stated = [it for it in self._labels if f". {self._chat.lines[it.lines[-1] - 1]}\n" in new]
        return json.dumps({"facts": [self._fact(label, shown) for label in stated]})

    def _fact(self, label: Label, shown: Mapping[str, int]) -> dict[str, object]:
        cited = [self._chat.lines[number - 1] for number in label.lines]
        rivals = [str(other) for other in self._labels if self._chat.conflict(label, other)]
        if label.corrects:
            rivals.append(self._chat.lines[label.corrects - 1])
        return {
            **{name: getattr(label, name) for name in ("subject", "relation", "object")},
            "attribute": label.attribute,
            "quote": label.quote,
            "lines": [shown[text] for text in cited if text in shown],
            "conflicts": [shown[text] for text in rivals if text in shown],
        }


async def facts_from(chat: Chat, marks: str, order: str) -> set[str]:
    start = clock.now() - clock.DAY
    messages = [
        NewMessage(str(number), start + number * clock.MINUTE, name, name, "person", text)
        for number, (name, _, text) in enumerate(line.partition(": ") for line in chat.lines)
    ]
    async with rig_for("graph", LabelledModel(chat, marks)) as rig:
        with patch.object(planning, "MOST_MESSAGES", 1 if order == "newest first" else 1000):
            for arriving in [[it] for it in messages] if order == "line by line" else [messages]:
                await rig.add(arriving)
                await rig.keep_up()
        return {_spelling(it) for it in await known_facts(rig.database, await rig.conversation())}


def _spelling(fact: object) -> str:
    """The graph gives each thing one spelling, which may be another fact's."""
    return " ".join(word for word in str(fact).lower().split() if word != "the")


async def score(chats: Sequence[Chat], order: str) -> Score:
    """The invented facts are played apart, so that none hides behind a true one."""
    total = Score()
    for chat in chats:
        standing, invented = await facts_from(chat, "+~", order), await facts_from(chat, "-", order)
        uncorrected = await facts_from(chat, "~", order)
        for label in chat.labels:
            text = _spelling(label)
            if label.mark == "-":
                total.invented += 1
                total.let_in += [str(label)] * (text in invented)
                continue
            total.true += 1
            total.corrected += label.mark == "~"
            total.stale += [str(label)] * (label.mark == "~" and text in standing)
            total.lost += [str(label)] * (text not in standing | uncorrected)
    return total


async def main() -> None:
    chats = list(read_chats())
    labels = [label for chat in chats if "(en)" not in chat.title for label in chat.labels]
    foreign = sum(label.mark != "-" for label in labels)
    print(f"{len(chats)} chats; {foreign} true facts are not in English.")
    for order in ORDERS:
        found = await score(chats, order)
        print(f"\n{order}")
        print(f"  true facts lost: {len(found.lost)} of {found.true} {found.lost}")
        print(f"  invented facts kept: {len(found.let_in)} of {found.invented} {found.let_in}")
        print(f"  corrected facts kept: {len(found.stale)} of {found.corrected} {found.stale}")


if __name__ == "__main__":
    asyncio.run(main())
