"""Translates our turns into LangChain's messages, and its chunks into our events."""

import json
from base64 import b64encode
from collections.abc import Iterator, Mapping
from typing import Any, Literal
from uuid import uuid4

from langchain_core.messages import (
    AIMessage,
    AIMessageChunk,
    BaseMessage,
    HumanMessage,
    SystemMessage,
    ToolMessage,
)
from langchain_core.messages.ai import add_ai_message_chunks
from langchain_core.messages.tool import ToolCallChunk, tool_call

from bot.model.events import End, Event, Reasoning, Text, TokenCount, ToolRequest
from memory.model import Tool, ToolCall, Turn

# LangChain's common word first. Not every provider has one, and "other" hides an "error".
_FINISH_KEYS = (
    "normalized_finish_reason",
    "finish_reason",
    "done_reason",
    "stop_reason",
    "stopReason",
)
_ENDINGS: dict[str, Literal["out of tokens", "withheld", "error"]] = {
    "length": "out of tokens",
    "max_tokens": "out of tokens",
    "context_exceeded": "out of tokens",
    "content_filter": "withheld",
    "refusal": "withheld",
    "error": "error",
}


def to_function(tool: Tool) -> dict[str, Any]:
    function = {"name": tool.name, "description": tool.description, "parameters": tool.parameters}
    return {"type": "function", "function": function}


def to_message(turn: Turn) -> BaseMessage:
    text = _well_formed(turn.text)
    if turn.role == "tool":
        return ToolMessage(text, tool_call_id=turn.call_id)
    if turn.role == "assistant":
        sent = turn.original if isinstance(turn.original, AIMessage) else AIMessage(text)
        # The calls are ours, because a server refuses to be sent its own malformed arguments.
        calls = [tool_call(id=c.id, name=c.name, args=dict(c.arguments or {})) for c in turn.calls]
        return sent.model_copy(update={"tool_calls": calls}) if calls else sent
    if turn.role == "system":
        return SystemMessage(text)
    urls = (f"data:{i.media_type};base64,{b64encode(i.content).decode()}" for i in turn.images)
    images = [{"type": "image_url", "image_url": {"url": url}} for url in urls]
    return HumanMessage([{"type": "text", "text": text}, *images] if images else text)


class ChunkReader:
    """Reads the chunks of one answer."""

    def __init__(self) -> None:
        self._chunks: list[AIMessageChunk] = []
        self._prompt_tokens = 0
        self._tokens = 0
        self._ending: End | None = None

    def read(self, chunk: AIMessage) -> Iterator[Event]:
        if not isinstance(chunk, AIMessageChunk):
            # LangChain passes an answer on whole where the provider cannot stream it.
            chunk = AIMessageChunk(**chunk.model_dump(exclude={"type"}))
        self._chunks.append(chunk)
        hidden = [chunk.additional_kwargs.get("reasoning_content")]
        if not isinstance(chunk.content, str):
            hidden += [b for b in chunk.content if isinstance(b, dict) and b.get("type") != "text"]
        hidden += [call["args"] for call in chunk.tool_call_chunks]
        if reasoning := _prose(hidden):
            yield Reasoning(reasoning)
        if text := chunk.text:
            yield Text(_well_formed(text))
        if (usage := chunk.usage_metadata) and usage["total_tokens"]:
            # A report that counts the prompt again is a running total. Any other is an increment.
            if usage["input_tokens"] >= self._prompt_tokens:
                self._prompt_tokens, self._tokens = usage["input_tokens"], 0
            self._tokens += usage["total_tokens"]
            yield TokenCount(self._tokens)
        reasons = map(chunk.response_metadata.get, _FINISH_KEYS)
        if reason := next((reason for reason in reasons if reason and reason != "other"), None):
            served_by = chunk.response_metadata.get("model_name")
            self._ending = End(_ENDINGS.get(reason.lower(), "finished"), served_by)
            yield self._ending

    def tool_request(self) -> ToolRequest | None:
        """The calls that the whole answer made, if any."""
        if not any(chunk.tool_call_chunks for chunk in self._chunks):
            return None
        whole = add_ai_message_chunks(*self._chunks)
        written = _joined(whole.tool_call_chunks)
        if self._ending and self._ending.reason == "out of tokens":
            # A call that was cut off before its arguments began would pass for one without any.
            written[-1]["args"] = written[-1]["args"] or "{"
        calls: dict[str, ToolCall] = {}
        for call in written:
            # Some servers give no ID, or the same one to every call.
            key = call["id"] if call["id"] and call["id"] not in calls else uuid4().hex[:9]
            calls[key] = ToolCall(key, call["name"] or "unnamed", _arguments(call["args"]))
        original = AIMessage(
            whole.content,
            additional_kwargs=whole.additional_kwargs,
            response_metadata=whole.response_metadata,
        )
        return ToolRequest(Turn("assistant", "", calls=(*calls.values(),), original=original))


def _joined(parts: list[ToolCallChunk]) -> list[ToolCallChunk]:
    """LangChain joins a call's parts by their index, which not every server sends."""
    calls: list[ToolCallChunk] = []
    for part in parts:
        if part["name"] or not calls:
            calls.append(part.copy())
        else:
            calls[-1]["args"] = (calls[-1]["args"] or "") + (part["args"] or "")
    return calls


def _arguments(written: str | None) -> Mapping[str, object] | None:
    """Parsed here, because LangChain repairs cut-off arguments into a call that looks whole."""
    try:
        parsed = json.loads(written or "{}")
        parsed = json.loads(_well_formed(json.dumps(parsed, ensure_ascii=False)))
    except (ValueError, RecursionError):
        return None
    return parsed if isinstance(parsed, dict) else None


def _prose(value: object) -> str:
    """The words of reasoning, however a provider nests them. Signatures are not words."""
    if isinstance(value, dict):
        value = [value.get(key) for key in ("thinking", "reasoning", "summary", "text")]
    if isinstance(value, list):
        return "".join(map(_prose, value))
    return value if isinstance(value, str) else ""


def _well_formed(text: str) -> str:
    """JSON can carry lone surrogates, but UTF-8 cannot."""
    return text.encode(errors="replace").decode()
