"""Reads HERB, QMSum, BEAM and XQuAD from their publishers' formats."""

import json
import re
from bisect import bisect_right
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

from benchmarks.recall.datasets import Chat, Line, Question, read_chats

START = datetime(2020, 1, 1, 12, tzinfo=UTC)
BEAM_KINDS = (
    "information_extraction",
    "knowledge_update",
    "contradiction_resolution",
    "multi_session_reasoning",
    "temporal_reasoning",
)
_SENTENCE_END = re.compile(r"[.!?।؟]\s+|[。！？]")
# Thai has no full stop.
_THAI_SENTENCE_END = re.compile(r"(?s).{100,}?\s+")


def read_all(folder: Path) -> list[Chat]:
    """The chats of `read_chats`, and whichever of these sets the folder has."""
    chats = read_chats(folder)
    chats += map(_herb, folder.glob("herb"))
    for path in folder.glob("qmsum.jsonl"):
        meetings = map(json.loads, path.read_bytes().splitlines())
        chats += (_qmsum(f"meeting{number}", it) for number, it in enumerate(meetings))
    chats += map(_beam, sorted(folder.glob("beam/*/chat.json")))
    chats += map(_xquad, sorted(folder.glob("xquad/xquad.*.json")))
    return chats


def _herb(folder: Path) -> Chat:
    employees = json.loads((folder / "metadata/employee.json").read_bytes())

    def named(text: str) -> str:
        return re.sub(r"eid_\w{8}", lambda it: employees.get(it[0], {"name": it[0]})["name"], text)

    lines, questions = [], []
    for number, path in enumerate(sorted(folder.glob("products/*.json"))):
        product, known = json.loads(path.read_bytes()), set()
        for message in product["slack"]:
            said = message["Message"]["User"]
            if said["userId"] != "slack_admin_bot":
                time = datetime.fromisoformat(said["timestamp"]).replace(tzinfo=UTC)
                author, text = named(said["userId"]), named(said["text"])
                time, channel = time - timedelta(weeks=104), message["Channel"]["name"]
                lines.append(Line(f"{path.stem}:{message['id']}", author, time, text, channel))
                known.add(lines[-1].id)
        for asked in product["answerable_questions"]:
            evidence = frozenset(f"{path.stem}:{it}" for it in asked["citations"]) & known
            if asked["type"] == "content" and evidence:
                questions.append(Question(asked["question"], evidence, f"herb:{number % 3}"))
    return Chat("HERB", "herb", sorted(lines, key=lambda line: line.time), questions)


def _qmsum(name: str, meeting: dict[str, Any]) -> Chat:
    lines = {
        number: Line(str(number), turn["speaker"], START + timedelta(seconds=10 * number), text)
        for number, turn in enumerate(meeting["meeting_transcripts"])
        if (text := " ".join(re.sub(r"\{\w+\}", "", turn["content"]).split()))
    }
    questions = []
    for query in meeting["specific_query_list"]:
        spans = (range(int(first), int(last) + 1) for first, last in query["relevant_text_span"])
        if evidence := frozenset(str(it) for it in chain(*spans) if it in lines):
            questions.append(Question(query["query"], evidence, name))
    return Chat("QMSum", name, list(lines.values()), questions)


def _beam(path: Path) -> Chat:
    name, lines = f"beam{path.parent.name}", []
    for week, batch in enumerate(json.loads(path.read_bytes())):
        for number, turn in enumerate(chain(*batch["turns"])):
            time = START + timedelta(weeks=week, minutes=number)
            text = turn["content"].partition("->->")[0].strip()
            author, role = ("User", "to bot") if turn["role"] == "user" else ("Bot", "bot")
            lines.append(Line(str(turn["id"]), author, time, text, role=role))
    probes = json.loads((path.parent / "probing_questions/probing_questions.json").read_bytes())
    known = frozenset(line.id for line in lines)
    questions = [
        Question(probe["question"], evidence, name, asker="User")
        for kind in BEAM_KINDS
        for probe in probes[kind]
        if (evidence := known & set(_ids(probe.get("source_chat_ids", []))))
    ]
    return Chat("BEAM", name, lines, questions)


def _ids(nested: Any) -> Iterator[str]:
    if isinstance(nested, dict | list):
        for item in nested.values() if isinstance(nested, dict) else nested:
            yield from _ids(item)
    else:
        yield str(nested)


def _xquad(path: Path) -> Chat:
    language = path.stem.removeprefix("xquad.")
    sentence_end = _THAI_SENTENCE_END if language == "th" else _SENTENCE_END
    articles = json.loads(path.read_bytes())["data"]
    lines, questions = [], []
    for day, paragraph in enumerate(chain(*(article["paragraphs"] for article in articles))):
        text = paragraph["context"]
        cuts = sorted({0, len(text), *(it.end() for it in sentence_end.finditer(text))})
        for number, (start, end) in enumerate(pairwise(cuts)):
            time = START + timedelta(days=day, seconds=20 * number)
            lines.append(Line(f"{day}:{number}", "Reader", time, text[start:end].strip()))
        for qa in paragraph["qas"]:
            number = bisect_right(cuts, qa["answers"][0]["answer_start"]) - 1
            # The languages are translations of one text, so they are left out together.
            fold = f"xquad:{day // 80}"
            questions.append(Question(qa["question"], frozenset([f"{day}:{number}"]), fold))
    return Chat(f"XQuAD {language}", path.stem, lines, questions)
