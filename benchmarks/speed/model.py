"""What the fake model says: noise for replies, and for upkeep enough of the prompt to be kept."""

import json
import re
from collections.abc import Mapping
from typing import Any

from benchmarks.speed.talk import Talk
from tests.fakes.model import call, tool_results

END = "Done."
CHUNKS = 10
WORDS_A_CHUNK = 3
SUMMARY_WORDS = 60

_STATEMENT = re.compile(r"^(\d+)\. (\w+): .*?\b([a-z]{5,}) ([a-z]{5,})\b", re.MULTILINE)


def reply(talk: Talk) -> list[str]:
    return [*(" ".join(talk.words(WORDS_A_CHUNK)) + " " for _ in range(CHUNKS - 1)), END]


def searching(talk: Talk, body: Mapping[str, Any]) -> object:
    """One search, and then the reply."""
    if tool_results(body):
        return reply(talk)
    return call("search_messages", query=" ".join(talk.words(5)))


def upkeep(body: Mapping[str, Any]) -> str:
    lines = body["messages"][-1]["content"].partition(">")[2].rpartition("</memory>")[0]
    if "response_format" not in body:
        return " ".join(re.findall(r"[a-z]{4,}", lines)[:SUMMARY_WORDS]) + " was discussed."
    fields = ("line", "subject", "relation", "object")
    facts = [dict(zip(fields, found, strict=True)) for found in _STATEMENT.findall(lines)[::4]]
    return json.dumps({"facts": facts})
