"""How much of the TemporalMemoryDataset's evidence is in the prompt, for questions about days."""

import argparse
import asyncio
import json
from datetime import UTC, datetime
from pathlib import Path
from statistics import fmean

from benchmarks.recall.corpus import opened, store
from benchmarks.recall.datasets import Line
from memory.context import Quote
from memory.manager import MemoryManager
from memory.prompts.prompt import build_prompt
from memory.scope import Scope
from memory.transcript import contained
from memory.types import auto
from storage import clock
from storage.messages import appending
from storage.messages.appending import NewMessage

ROOM = 28_000
KINDS = {
    "a day": "time_qs/test_dates.json",
    "a run of days": "time_qs/test_date_span.json",
    "a day and a topic": "content_time_qs/content_time_qs.json",
}


def read_lines(path: Path) -> list[Line]:
    """In the order of their numbers, by which the evidence is given."""
    sessions = (turns for turns in json.loads(path.read_bytes()).values() if type(turns) is list)
    return [
        Line(turn["response_number"], turn["speaker"], _time(turn["date_time"]), turn["text"])
        for turns in sessions
        for turn in turns
    ]


def _time(text: str) -> datetime:
    return datetime.strptime(text, "%I:%M:%S %p on %A %d %B, %Y").replace(tzinfo=UTC)


def read_chats(data: Path) -> dict[str, list[Line]]:
    """The questions name no year, so chats that span one are left out."""
    chats = {path.stem: read_lines(path) for path in sorted(data.glob("ConversationData/*.json"))}
    return {name: it for name, it in chats.items() if (it[-1].time - it[0].time).days < 365}


async def measure(data: Path, wording: int) -> None:
    chats = read_chats(data)
    async with opened() as (database, recall):
        memory = MemoryManager(database, recall, auto.TYPE)
        stored = {name: await store(database, name, lines) for name, lines in chats.items()}
        for kind, file in KINDS.items():
            cases = json.loads((data / "TestData" / file).read_bytes())
            lengths, shares = [], []
            for name, lines in chats.items():
                texts = {int(line.id): contained(line.text) for line in lines}
                for case in cases.get(f"file_{name}", ()):
                    text = case["questions"][wording % len(case["questions"])]
                    new = NewMessage("question", clock.now(), "asker", "Asker", "person", text)
                    (asked,) = await database.read(appending.unstored, stored[name], [new])
                    context = await memory.gather(Scope(stored[name]), asked, ROOM)
                    prompt = build_prompt(context, Quote(asked, text), None)
                    sent = "".join(turn.text for turn in prompt.turns)
                    lengths.append(len(sent))
                    shares.append(fmean(texts[it] in sent for it in case["relevant_docs"]))
            print(
                f"{kind}: {fmean(shares):.1%} of {len(shares)}, in {fmean(lengths):,.0f} characters"
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with ConversationData and TestData")
    parser.add_argument("--wording", type=int, default=0, help="which wording of each question")
    asyncio.run(measure(**vars(parser.parse_args())))
