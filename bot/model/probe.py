"""The model's part of `backscroll doctor`."""

from adapters.platform import Finding
from bot.model.chat import ChatModel, Usage
from bot.model.events import Text, ToolRequest
from memory.model import ContextOverflow, ModelError, Tool, Turn
from memory.tokens import count_tokens

# Past the windows that local servers default to at the low end, and still cheap on a paid one.
MAX_PROBE_TOKENS = 16_000
_ANSWER_TOKENS = 256
_WORD = "marzipan"
_FILLER = "The harbour was quiet, and the boats rested on the water until morning.\n"
# The smallest cap that a summary or an image's description is given.
_SUMMARY_TOKENS = 180
_CHAT_TO_SUMMARIZE = """Summarize this chat in two sentences.
Ada: Can we move the launch from Tuesday to Friday?
Bo: Only if the invoices are fixed first. Cy, is that still yours?
Cy: Yes. It needs one more day, so Friday works."""
_LOOK_UP = Tool(
    "look_up",
    "Look up what was said about a topic.",
    {"type": "object", "properties": {"topic": {"type": "string"}}, "required": ["topic"]},
)
_FIX = (
    "Raise the server's window (OLLAMA_CONTEXT_LENGTH on Ollama) "
    "or lower BACKSCROLL_CONTEXT_TOKENS."
)


async def check_model(model: ChatModel, *, searches: bool = True) -> list[Finding]:
    """Whether the model answers, summarizes, searches and reads a full prompt. Never raises."""
    try:
        knows_short, _ = await _recalls(model, 0)
    except ModelError as error:
        return [Finding("failure", f"{model.name}: {error}")]
    findings = [Finding("ok", f"{model.name} answers."), await _check_summary(model)]
    if model.ignores_temperature:
        unused = "does not take BACKSCROLL_TEMPERATURE, so its own temperature is used."
        findings.append(Finding("warning", f"{model.name} {unused}"))
    if searches:
        findings.append(await _check_tools(model))
    return [*findings, await _check_window(model, knows_short)]


async def _check_summary(model: ChatModel) -> Finding:
    try:
        await _answer(model, _CHAT_TO_SUMMARIZE, _SUMMARY_TOKENS, Usage())
    except ModelError as error:
        return Finding("failure", f"{model.name} cannot finish a summary: {error}")
    return Finding("ok", f"{model.name} finishes a summary.")


async def _check_tools(model: ChatModel) -> Finding:
    """Two rounds, because some servers refuse only the one that carries a tool's result."""
    turns = [Turn("user", "Use your tool to look up the secret word, and tell me what it is.")]
    try:
        for _ in range(2):
            stream = model.stream(turns, _ANSWER_TOKENS, Usage(), tools=[_LOOK_UP], brief=True)
            *_earlier, last = [event async for event in stream]
            if not isinstance(last, ToolRequest):
                break
            turns += [last.turn, *(Turn("tool", _WORD, call_id=c.id) for c in last.turn.calls)]
    except ModelError as error:
        return Finding("warning", f"{model.name}, given a tool: {error}")
    if not model.takes_tools:
        return Finding(
            "warning",
            f"{model.name} or its server takes no tools, so it answers without searching for "
            "itself. llama.cpp needs --jinja for tools, and vLLM --enable-auto-tool-choice.",
        )
    if len(turns) == 1:
        unused = "takes tools but did not call one when asked, so it may seldom search."
        return Finding("warning", f"{model.name} {unused}")
    return Finding("ok", f"{model.name} calls tools, so it can search for itself.")


async def _check_window(model: ChatModel, knows_short: bool) -> Finding:
    window = model.context_tokens
    size = min(window, MAX_PROBE_TOKENS) - _ANSWER_TOKENS
    prompt = f"a prompt of about {size:,} tokens"
    try:
        knows_long, read = await _recalls(model, size)
        if knows_long:
            return Finding("ok", f"{model.name} reads the start of {prompt}.")
        _, read_of_less = await _recalls(model, size * 7 // 8)
    except ContextOverflow:
        if model.context_tokens < window:
            return await _check_window(model, knows_short)
        return Finding("failure", f"{model.name} refuses {prompt}. {_FIX}")
    except ModelError as error:
        return Finding("failure", f"{model.name}, given {prompt}: {error}")

    # A weak model misses the word too, but only truncation keeps the server's count from growing
    # with the prompt. The larger prompt is a seventh longer.
    if read and read_of_less:
        if read < read_of_less * 1.1:
            return Finding("failure", f"{model.name}'s server silently cuts {prompt}. {_FIX}")
        return Finding(
            "warning",
            f"{model.name} was given all of {prompt} but missed a word at its start. "
            "A stronger model will remember better.",
        )
    if knows_short:
        return Finding(
            "failure", f"{model.name} lost the start of {prompt}; it was probably cut. {_FIX}"
        )
    return Finding(
        "warning",
        f"{model.name} missed a word even in a short prompt, so its window could not be checked. "
        "Try a stronger model.",
    )


async def _recalls(model: ChatModel, size: int) -> tuple[bool, int | None]:
    """Whether the planted word came back, and how many tokens the server says that it read."""
    opening = f"The secret word is {_WORD}.\n"
    question = "What is the secret word? Answer with that word alone."
    lines = (size - count_tokens(opening + question)) // count_tokens(_FILLER)
    usage = Usage()
    try:
        answer = await _answer(model, opening + _FILLER * lines + question, _ANSWER_TOKENS, usage)
    except ModelError:
        if not usage.cut_short:
            raise
        answer = ""  # It reasoned for longer than this small cap, which is no fault.
    return _WORD in answer.lower(), usage.tokens and usage.tokens - usage.received_tokens


async def _answer(model: ChatModel, prompt: str, max_tokens: int, usage: Usage) -> str:
    answer = ""
    async for event in model.stream([Turn("user", prompt)], max_tokens, usage, brief=True):
        answer = answer + event.text if isinstance(event, Text) else ""
    return answer
