"""The model's part of `backscroll doctor`."""

from adapters.platform import Finding
from bot.model.chat import ChatModel, Usage
from bot.model.events import Text
from memory.model import ContextOverflow, ModelError, Turn
from memory.tokens import count_tokens

# Past the windows that local servers default to at the low end, and still cheap on a paid one.
MAX_PROBE_TOKENS = 16_000
_ANSWER_TOKENS = 256
_WORD = "marzipan"
_FILLER = "The harbour was quiet, and the boats rested on the water until morning.\n"
_FIX = (
    "Raise the server's window (OLLAMA_CONTEXT_LENGTH on Ollama) "
    "or lower BACKSCROLL_CONTEXT_TOKENS."
)


async def check_model(model: ChatModel) -> list[Finding]:
    """Whether the model answers, and reads the start of a full-size prompt. Never raises."""
    try:
        knows_short, _ = await _recalls(model, 0)
    except ModelError as error:
        return [Finding("failure", f"{model.name}: {error}")]
    return [Finding("ok", f"{model.name} answers."), await _check_window(model, knows_short)]


async def _check_window(model: ChatModel, knows_short: bool) -> Finding:
    size = min(model.context_tokens, MAX_PROBE_TOKENS) - _ANSWER_TOKENS
    prompt = f"a prompt of about {size:,} tokens"
    try:
        knows_long, read = await _recalls(model, size)
        if knows_long:
            return Finding("ok", f"{model.name} reads the start of {prompt}.")
        _, read_of_less = await _recalls(model, size * 7 // 8)
    except ContextOverflow:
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
    turns = [Turn("user", opening + _FILLER * lines + question)]
    try:
        events = model.stream(turns, _ANSWER_TOKENS, usage)
        answer = "".join([event.text async for event in events if isinstance(event, Text)])
    except ModelError:
        if not usage.cut_short:
            raise
        answer = ""  # It reasoned for longer than this small cap, which is no fault.
    return _WORD in answer.lower(), usage.tokens and usage.tokens - usage.received_tokens
