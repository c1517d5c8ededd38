"""An OpenAI-compatible server on loopback, as strict as the strictest real ones."""

import asyncio
import json
import zlib
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from time import perf_counter

from aiohttp import web

from tests.fakes import PATIENCE, model_responses

PARAMETERS = {"model", "messages", "stream", "stream_options", "temperature", "response_format"}
PARAMETERS |= {"tools", "tool_choice", "reasoning_effort"}
CAPS = {"max_tokens", "max_completion_tokens"}


_call_numbers = count(1)


@dataclass
class Call:
    """A tool call. Text as `arguments` is sent as it stands, so it may be malformed."""

    name: str
    arguments: dict | str
    id: str = field(default_factory=lambda: f"call_{next(_call_numbers)}")

    @property
    def written(self):
        return self.arguments if isinstance(self.arguments, str) else json.dumps(self.arguments)


@dataclass
class Answer:
    """A scripted 200. With no `text`, `respond` supplies it."""

    text: str | list[str] | None = None
    gate: asyncio.Event | None = None  # Waits for this, after `gate_after` chunks.
    gate_after: int = 0
    delay: float = 0  # Seconds before each chunk.
    finish_reason: str | None = "stop"  # None ends the stream without one.
    error: dict | None = None  # Sent after the text, inside the 200.
    drop: bool = False  # Breaks the connection after the text.
    refusal: str | None = None  # How OpenAI declines: beside the content, with a plain stop.
    calls: list[Call] = field(default_factory=list)  # Made after the text.
    thinks: int = 0  # Tokens of reasoning, which come out of the cap before any text does.


@dataclass
class Chunks:
    """A scripted 200 whose chat completion chunks are sent exactly as they stand."""

    chunks: list[dict]


def call(name, /, **arguments):
    """A reply that calls one tool, as in `model.queue(call("search", query="key"), "Here.")`."""
    return Answer([], calls=[Call(name, arguments)])


@dataclass
class Failure:
    """A scripted HTTP error. 429 and 5xx are retried, so queue several or set `respond`."""

    status: int
    message: str = "Server detail that no user should see"
    fields: dict = field(default_factory=dict)
    wrapped: bool = True

    def response(self):
        error = {"message": self.message, **self.fields}
        return web.json_response(
            {"error": error} if self.wrapped else error,
            status=self.status,
            headers={"retry-after-ms": "1"},
        )


def hang():
    return Answer(gate=asyncio.Event())


EMPTY = Answer([])
CUT = Answer(["Half an", " ans"], finish_reason=None)
ERROR_IN_200 = Answer([], error={"message": "Upstream provider failed", "code": 502})
_VLLM_OVERFLOW = "This model's maximum context length is 4096 tokens. However, you requested 5000."
OVERFLOWS = {
    "openai": Failure(400, "Too many tokens.", {"code": "context_length_exceeded"}),
    "vllm": Failure(400, _VLLM_OVERFLOW, {"type": "BadRequestError"}),
    "old vllm": Failure(400, _VLLM_OVERFLOW, {"type": "BadRequestError"}, wrapped=False),
    "llama.cpp": Failure(400, "Too big.", {"type": "exceed_context_size_error", "n_ctx": 4096}),
}

TOOL_REFUSALS = {
    "groq": Failure(400, "`tool calling` is not supported with this model", {"param": "tools"}),
    "ollama": Failure(400, "registry.ollama.ai/library/gemma3:4b does not support tools"),
    "llama.cpp": Failure(500, "tools param requires --jinja flag"),
    "new llama.cpp": Failure(400, "tools param requires --jinja flag"),
    "vllm": Failure(
        400, '"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser'
    ),
    "openrouter": Failure(404, "No endpoints found that support tool use."),
    "unexplained": Failure(400, "Bad request."),
}
TOOLS_WITH_REASONING = Failure(
    400,
    "Function tools with reasoning_effort are not supported for this model in "
    "/v1/chat/completions. Please use /v1/responses instead.",
    {"param": "reasoning_effort"},
)
RESPONSES_ONLY = Failure(
    404, "This model is only supported in v1/responses and not in v1/chat/completions."
)


class Request(dict):
    """A request's body, and in `time` the `perf_counter` at which it arrived.

    One to the Responses API is translated into a chat completion, with the body in `original`.
    """

    time: float
    original: dict | None = None


def text_of(message):
    content = message.get("content") or ""
    if isinstance(content, str):
        return content
    return "".join(part.get("text", "") for part in content)


def prompt_of(body):
    return "\n".join(map(text_of, body["messages"]))


def tool_results(body):
    """What the tools have returned so far. With no tools on offer, it is in the question."""
    return [text_of(message) for message in body["messages"] if message["role"] == "tool"]


def _order_violation(messages):
    """Turns alternate, and each tool call is answered once, before anything else is said."""
    expected, unanswered = "user", set()
    for message in messages[messages[0]["role"] in ("system", "developer") :]:
        role = message["role"]
        if role == "system":
            return "System message must be at the beginning."
        if role == "tool":
            if message["tool_call_id"] not in unanswered:
                return "A tool message must answer a call of the assistant message before it."
            unanswered.remove(message["tool_call_id"])
        elif unanswered:
            break
        elif role != expected:
            return "Conversation roles must alternate, starting with user."
        else:
            unanswered = {each["id"] for each in message.get("tool_calls", ())}
            expected = "assistant" if role == "user" or unanswered else "user"
    if unanswered:
        return "Each of an assistant message's tool calls must be followed by a tool message."
    return None if expected == "assistant" else "The last message must be a user's or a tool's."


def _tokens(text):
    return -(-len(text) // 4)


def _event(payload):
    return f"data: {json.dumps(payload)}\n\n".encode()


def _chunk(choices, **extra):
    return _event({"id": "c1", "object": "chat.completion.chunk", "choices": choices, **extra})


def _delta(finish_reason=None, model=None, **delta):
    return _chunk([{"index": 0, "delta": delta, "finish_reason": finish_reason}], model=model)


def _call_deltas(calls):
    for index, each in enumerate(calls):
        opening = {"id": each.id, "type": "function", "function": {"name": each.name}}
        yield _delta(role="assistant", tool_calls=[{"index": index, **opening}])
        for start in range(0, len(each.written), 8):
            part = {"arguments": each.written[start : start + 8]}
            yield _delta(tool_calls=[{"index": index, "function": part}])


class FakeModel:
    """Each request gets the next reply of `script`, or else `respond(body)`.

    A reply is a text, a list of chunks, an `Answer`, a `call()`, `Chunks` or a `Failure`. Like
    Ollama, it does not shorten replies to the output cap, and ignores `tool_choice`. A malformed
    request gets a 400 and is noted in `violations`.
    """

    def __init__(self):
        self.respond = lambda body: "OK"
        self.script = deque()
        self.requests = []
        self.embedding_requests = []
        self.violations = []
        self.active = 0  # Requests being answered now.
        self.reports_usage = True
        self.vision = True
        self.structured_output = True
        self.rejected_parameters = set()
        self.extra_parameters = set()
        self.truncate_at = None  # Tokens: silently drops the prompt's start, as Ollama does.
        self.overflow_at = None  # Tokens: refuses a longer prompt.
        self.overflow = OVERFLOWS["openai"]
        self.tool_refusal = None  # One of TOOL_REFUSALS.
        self.needs_signatures = False  # As Gemini does, which ChatOpenAI cannot send them back to.
        self.efforts = None  # The levels of reasoning that it takes, if not all.
        self.apis = {"chat", "responses"}
        self.serves = None  # The model's name in answers.

    async def __aenter__(self):
        app = web.Application(client_max_size=64 << 20)
        app.router.add_post("/v1/chat/completions", self._chat)
        app.router.add_post("/v1/responses", self._responses)
        app.router.add_post("/v1/embeddings", self._embeddings)
        self._runner = web.AppRunner(
            app, access_log=None, handler_cancellation=True, shutdown_timeout=0.01
        )
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, backlog=2048).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}/v1"
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()

    @property
    def env(self):
        """Settings that point the bot here, with the small window that a local server has."""
        access = {"OPENAI_BASE_URL": self.url, "OPENAI_API_KEY": "sk-fake"}
        return access | {"BACKSCROLL_CONTEXT_TOKENS": "4096"}

    @property
    def prompts(self):
        return [prompt_of(body) for body in self.requests]

    def queue(self, *replies):
        self.script.extend(replies)

    def gate(self, text=None, *, after=0):
        """Queue a reply that stops after `after` chunks until the returned event is set."""
        released = asyncio.Event()
        self.queue(Answer(text, gate=released, gate_after=after))
        return released

    async def wait_for_requests(self, count):
        async with asyncio.timeout(PATIENCE):
            while len(self.requests) < count:  # noqa: ASYNC110
                await asyncio.sleep(0.002)

    async def _chat(self, request):
        return await self._serve(request, Request(await request.json()))

    async def _responses(self, request):
        if "responses" not in self.apis:
            raise web.HTTPNotFound
        original = await request.json()
        body = Request(model_responses.as_chat(original))
        body.original = original
        return await self._serve(request, body)

    async def _serve(self, request, body):
        body.time = perf_counter()
        self.requests.append(body)
        if violation := self._violation(body):
            self.violations.append(violation)
            return Failure(400, violation).response()
        if refusal := self._refusal(body):
            return refusal.response()
        if self.truncate_at:
            kept = prompt_of(body)[-4 * self.truncate_at :]
            body = Request(body, messages=[{"role": "user", "content": kept}])
        reply = self.script.popleft() if self.script else self.respond(body)
        if isinstance(reply, Failure):
            return reply.response()
        if isinstance(reply, Chunks):
            stream = b"".join(map(_event, reply.chunks)) + b"data: [DONE]\n\n"
            return web.Response(body=stream, content_type="text/event-stream")
        answer = reply if isinstance(reply, Answer) else Answer(reply)
        text = answer.text
        if text is None:
            text = [] if answer.calls else self.respond(body)
        if answer.thinks >= min((body[cap] for cap in CAPS & body.keys()), default=1e9):
            answer, text = Answer(finish_reason="length", thinks=answer.thinks), []
        self.active += 1
        try:
            return await self._answer(request, body, answer, text)
        finally:
            self.active -= 1

    def _violation(self, body):
        if unknown := body.keys() - PARAMETERS - CAPS - self.extra_parameters:
            return f"Unrecognized request argument supplied: {min(unknown)}"
        if body.original and (violation := model_responses.violation(body.original)):
            return violation
        for message in body["messages"]:
            extra = {"assistant": "tool_calls", "tool": "tool_call_id"}.get(message["role"])
            if message.keys() - {"role", "content", extra}:
                return "A message holds more than its role allows."
        if tool_results(body) and "tools" not in body:
            return "A conversation with tool messages must declare its tools."
        return _order_violation(body["messages"])

    def _refusal(self, body):
        effort = body.get("reasoning_effort")
        if not body.original and "chat" not in self.apis:
            return RESPONSES_ONLY
        if effort and self.efforts is not None and effort not in self.efforts:
            return Failure(400, f"Unsupported value: 'reasoning_effort' cannot be '{effort}'.")
        if "tools" in body:
            if self.tool_refusal:
                return self.tool_refusal
            reasons = body["model"].startswith(("gpt-5.6", "gpt-6")) and effort != "none"
            if reasons and not body.original:
                return TOOLS_WITH_REASONING
        if self.needs_signatures and tool_results(body):
            return Failure(400, "Function call is missing a thought_signature.")
        if rejected := body.keys() & self.rejected_parameters:
            return Failure(400, f"Unsupported parameter: '{min(rejected)}' is not supported.")
        if "response_format" in body and not self.structured_output:
            return Failure(400, "This response_format type is unavailable now.")
        if not self.vision and any(isinstance(m.get("content"), list) for m in body["messages"]):
            return Failure(400, "Invalid content type. image_url is only supported by some models.")
        if self.overflow_at and _tokens(prompt_of(body)) > self.overflow_at:
            return self.overflow
        return None

    async def _answer(self, request, body, answer, text):
        chunks = [text] if isinstance(text, str) else text
        sent, written = _tokens(prompt_of(body)), _tokens("".join(chunks))
        written += answer.thinks + sum(_tokens(each.written) for each in answer.calls)
        counts = {"prompt_tokens": sent, "completion_tokens": written}
        usage = {**counts, "total_tokens": sent + written} if self.reports_usage else None
        if answer.gate and not (answer.gate_after and body.get("stream")):
            await answer.gate.wait()
        if body.original:
            events = model_responses.stream(body.original, answer, chunks, sent, written)
            return web.Response(
                body=b"".join(map(_event, events)), content_type="text/event-stream"
            )
        if not body.get("stream"):
            message = {"role": "assistant", "content": "".join(chunks)}
            choice = {"index": 0, "message": message, "finish_reason": answer.finish_reason}
            return web.json_response({"id": "c1", "choices": [choice], "usage": usage})

        ending = b"".join(_call_deltas(answer.calls))
        if answer.error:
            ending += _event({"error": answer.error})
        elif answer.finish_reason:
            called = answer.calls and answer.finish_reason == "stop"
            ending += _delta(refusal=answer.refusal) if answer.refusal else b""
            ending += _delta("tool_calls" if called else answer.finish_reason, self.serves)
            if usage and body.get("stream_options", {}).get("include_usage"):
                ending += _chunk([], usage=usage)
            ending += b"data: [DONE]\n\n"

        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        with suppress(ConnectionError):
            await response.prepare(request)
            for number, chunk in enumerate(chunks, 1):
                if answer.delay:
                    await asyncio.sleep(answer.delay)
                await response.write(_delta(role="assistant", content=chunk))
                if answer.gate and number == answer.gate_after:
                    await answer.gate.wait()
            if answer.drop:
                request.transport.close()
            else:
                await response.write_eof(ending)
        return response

    async def _embeddings(self, request):
        """Hashed bags of words, so that texts which share words lie close."""
        body = await request.json()
        self.embedding_requests.append(body)
        texts = [body["input"]] if isinstance(body["input"], str) else body["input"]
        if not all(isinstance(text, str) for text in texts):
            return Failure(400, "Input must be text, not tokens.").response()
        rows = []
        for index, text in enumerate(texts):
            vector = [0.0] * 64
            for word in text.lower().split():
                vector[zlib.crc32(word.encode(errors="replace")) % 64] += 1
            rows.append({"object": "embedding", "index": index, "embedding": vector})
        return web.json_response({"object": "list", "model": body["model"], "data": rows})
