"""Reads LoCoMo, REALTALK and FriendsQA from their publishers' formats.

The product is shown author, time and text, and nothing else.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, Literal


@dataclass(frozen=True)
class Line:
    id: str
    author: str
    time: datetime
    text: str
    channel: str = ""
    """Empty in a chat that is one channel."""
    role: Literal["overheard", "to bot", "bot"] = "overheard"


@dataclass(frozen=True)
class Question:
    text: str
    evidence: frozenset[str]
    # What cross-validation leaves out together: a conversation, or half of FriendsQA.
    fold: str
    asker: str | None = None


@dataclass(frozen=True)
class Chat:
    dataset: str
    name: str
    lines: list[Line]
    questions: list[Question]


def read_chats(folder: Path) -> list[Chat]:
    """Every chat in `locomo*.json`, `realtalk/*.json` and `friendsqa*.json`."""
    chats: list[Chat] = []
    for path in sorted(folder.glob("locomo*.json")):
        chats += map(_locomo, json.loads(path.read_bytes()))
    chats += map(_realtalk, sorted(folder.glob("realtalk/*.json")))
    chats += map(_friendsqa, sorted(folder.glob("friendsqa*.json")))
    if not chats:
        raise SystemExit(f"{folder} has no locomo*.json, realtalk/*.json or friendsqa*.json.")
    return chats


def _locomo(sample: dict[str, Any]) -> Chat:
    lines = []
    for key, turns in _sessions(sample["conversation"]):
        start = _time(sample["conversation"][f"{key}_date_time"], "%I:%M %p on %d %B, %Y")
        lines += [
            _line(turn, turn["text"], start + timedelta(seconds=30 * number))
            for number, turn in enumerate(turns)
        ]
    answerable = [qa for qa in sample["qa"] if qa["category"] != 5]
    return _chat("LoCoMo", sample["sample_id"], lines, answerable)


def _realtalk(path: Path) -> Chat:
    chat = json.loads(path.read_bytes())
    lines = [
        _line(turn, turn["clean_text"], _time(turn["date_time"], "%d.%m.%Y, %H:%M:%S"))
        for _, turns in _sessions(chat)
        for turn in turns
    ]
    return _chat("REALTALK", path.stem, lines, chat["qa"])


def _friendsqa(path: Path) -> Chat:
    scenes = sorted(json.loads(path.read_bytes())["data"], key=lambda scene: scene["title"])
    lines, questions = [], []
    for day, scene in enumerate(scenes):
        title, (paragraph,) = scene["title"], scene["paragraphs"]
        start = datetime(2020, 1, 1, 12, tzinfo=UTC) + timedelta(days=day)
        for number, said in enumerate(paragraph["utterances:"]):
            time = start + timedelta(seconds=20 * number)
            author, text = ", ".join(said["speakers"]), _detokenize(said["utterance"])
            lines.append(Line(f"{title}:{said['uid']}", author, time, text))
        for qa in paragraph["qas"]:
            evidence = frozenset(f"{title}:{answer['utterance_id']}" for answer in qa["answers"])
            if len(evidence) == 1 and "Paraphrased" not in qa["id"]:
                half = f"{path.stem}:{2 * day // len(scenes)}"
                questions.append(Question(_detokenize(qa["question"]), evidence, half))
    return Chat("FriendsQA", path.stem, lines, questions)


def _sessions(chat: dict[str, Any]) -> Iterator[tuple[str, list[dict[str, Any]]]]:
    return ((key, turns) for key, turns in chat.items() if re.fullmatch(r"session_\d+", key))


def _line(turn: dict[str, Any], text: str, time: datetime) -> Line:
    if caption := turn.get("blip_caption"):
        text += f" [image: {caption}]"
    return Line(turn["dia_id"], turn["speaker"], time, text)


def _chat(dataset: str, name: str, lines: list[Line], qas: list[dict[str, Any]]) -> Chat:
    known = frozenset(line.id for line in lines)
    questions = [Question(qa["question"], known & set(qa["evidence"]), name) for qa in qas]
    return Chat(dataset, name, lines, [question for question in questions if question.evidence])


def _time(text: str, layout: str) -> datetime:
    return datetime.strptime(text, layout).replace(tzinfo=UTC)


def _detokenize(text: str) -> str:
    return re.sub(r" (?=n't|'(?:s|m|d|re|ve|ll)\b|[.,!?;:)])|(?<=\() |(?<=\bgon) (?=na)", "", text)
