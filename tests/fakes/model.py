"""An OpenAI-compatible server on loopback, as strict as the strictest real ones."""

import asyncio
import json
import zlib
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import cycle
from time import perf_counter

from aiohttp import web

PARAMETERS = {"model", "messages", "stream", "stream_options", "temperature", "response_format"}
CAPS = {"max_tokens", "max_completion_tokens"}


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


class Request(dict):
    """A request's body, and in `time` the `perf_counter` at which it arrived."""

    time: float


def text_of(message):
    content = message["content"]
    if isinstance(content, str):
        return content
    return "".join(part.get("text", "") for part in content)


def prompt_of(body):
    return "\n".join(map(text_of, body["messages"]))


def _tokens(text):
    return -(-len(text) // 4)


def _event(payload):
    return f"data: {json.dumps(payload)}\n\n".encode()


def _chunk(choices, **extra):
    return _event({"id": "c1", "object": "chat.completion.chunk", "choices": choices, **extra})


def _delta(finish_reason=None, **delta):
    return _chunk([{"index": 0, "delta": delta, "finish_reason": finish_reason}])


class FakeModel:
    """Each request gets the next reply of `script`, or else `respond(body)`.

    A reply is a text, a list of chunks, an `Answer` or a `Failure`. Like Ollama, it does not
    shorten replies to the output cap. A malformed request gets a 400 and is noted in `violations`.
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

    async def __aenter__(self):
        app = web.Application(client_max_size=64 << 20)
        app.router.add_post("/v1/chat/completions", self._chat)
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
        return {"OPENAI_BASE_URL": self.url, "OPENAI_API_KEY": "sk-fake"}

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
        async with asyncio.timeout(30):
            while len(self.requests) < count:  # noqa: ASYNC110
                await asyncio.sleep(0.002)

    async def _chat(self, request):
        body = Request(await request.json())
        body.time = perf_counter()
        self.requests.append(body)
        if violation := self._violation(body):
            self.violations.append(violation)
            return Failure(400, violation).response()
        if refusal := self._refusal(body):
            return refusal.response()
        if self.truncate_at:
            kept = prompt_of(body)[-4 * self.truncate_at :]
            body = {**body, "messages": [{"role": "user", "content": kept}]}
        reply = self.script.popleft() if self.script else self.respond(body)
        if isinstance(reply, Failure):
            return reply.response()
        answer = reply if isinstance(reply, Answer) else Answer(reply)
        text = self.respond(body) if answer.text is None else answer.text
        self.active += 1
        try:
            return await self._answer(request, body, answer, text)
        finally:
            self.active -= 1

    def _violation(self, body):
        if unknown := body.keys() - PARAMETERS - CAPS - self.extra_parameters:
            return f"Unrecognized request argument supplied: {min(unknown)}"
        if any(message.keys() != {"role", "content"} for message in body["messages"]):
            return "A message holds more than a role and content."
        roles = [message["role"] for message in body["messages"]]
        if roles[:1] == ["system"]:
            del roles[0]
        if "system" in roles:
            return "System message must be at the beginning."
        if len(roles) % 2 == 0 or not all(map(str.__eq__, roles, cycle(["user", "assistant"]))):
            return "Conversation roles must alternate, starting and ending with user."
        return None

    def _refusal(self, body):
        if rejected := body.keys() & self.rejected_parameters:
            return Failure(400, f"Unsupported parameter: '{min(rejected)}' is not supported.")
        if "response_format" in body and not self.structured_output:
            return Failure(400, "This response_format type is unavailable now.")
        if not self.vision and any(isinstance(m["content"], list) for m in body["messages"]):
            return Failure(400, "Invalid content type. image_url is only supported by some models.")
        if self.overflow_at and _tokens(prompt_of(body)) > self.overflow_at:
            return OVERFLOWS["openai"]
        return None

    async def _answer(self, request, body, answer, text):
        chunks = [text] if isinstance(text, str) else text
        sent, written = _tokens(prompt_of(body)), _tokens("".join(chunks))
        counts = {"prompt_tokens": sent, "completion_tokens": written}
        usage = {**counts, "total_tokens": sent + written} if self.reports_usage else None
        if answer.gate and not (answer.gate_after and body.get("stream")):
            await answer.gate.wait()
        if not body.get("stream"):
            message = {"role": "assistant", "content": "".join(chunks)}
            choice = {"index": 0, "message": message, "finish_reason": answer.finish_reason}
            return web.json_response({"id": "c1", "choices": [choice], "usage": usage})

        ending = b""
        if answer.error:
            ending = _event({"error": answer.error})
        elif answer.finish_reason:
            ending = _delta(refusal=answer.refusal) if answer.refusal else b""
            ending += _delta(answer.finish_reason)
            if usage and body.get("stream_options", {}).get("include_usage"):
                ending += _chunk([], usage=usage)
            ending += b"data: [DONE]\n\n"

        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        with suppress(ConnectionError):
            await response.prepare(request)
            for count, chunk in enumerate(chunks, 1):
                if answer.delay:
                    await asyncio.sleep(answer.delay)
                await response.write(_delta(role="assistant", content=chunk))
                if answer.gate and count == answer.gate_after:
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
