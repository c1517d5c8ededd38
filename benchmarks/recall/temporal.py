"""Reads the TemporalMemoryDataset, whose questions are about days."""

import json
from datetime import UTC, datetime
from pathlib import Path

from benchmarks.recall.datasets import Chat, Line, Question

KINDS = {
    "a day": "time_qs/test_dates.json",
    "a run of days": "time_qs/test_date_span.json",
    "a day and a topic": "content_time_qs/content_time_qs.json",
}


def read_temporal(folder: Path, wording: int = 0) -> list[Chat]:
    """Each chat once for each kind of question. Those name no year, so no chat may span one."""
    chats = []
    for path in sorted(folder.glob("ConversationData/*.json")):
        lines = _lines(path)
        if (lines[-1].time - lines[0].time).days >= 365:
            continue
        for kind, file in KINDS.items():
            cases = json.loads((folder / "TestData" / file).read_bytes())
            questions = [
                Question(
                    case["questions"][wording % len(case["questions"])],
                    frozenset(map(str, case["relevant_docs"])),
                    path.stem,
                )
                for case in cases.get(f"file_{path.stem}", ())
            ]
            chats.append(Chat(f"Temporal, {kind}", path.stem, lines, questions))
    return chats


def _lines(path: Path) -> list[Line]:
    sessions = (turns for turns in json.loads(path.read_bytes()).values() if type(turns) is list)
    return [
        Line(str(turn["response_number"]), turn["speaker"], _time(turn["date_time"]), turn["text"])
        for turns in sessions
        for turn in turns
    ]


def _time(text: str) -> datetime:
    return datetime.strptime(text, "%I:%M:%S %p on %A %d %B, %Y").replace(tzinfo=UTC)
