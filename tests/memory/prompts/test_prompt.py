"""Properties of every prompt, whatever people have typed."""

import re

from hypothesis import given
from hypothesis import strategies as st

from memory.context import Context, Quote
from memory.prompts.prompt import build_prompt, fixed_cost
from memory.transcript import cost, fitted, total_cost
from storage.clock import HOUR
from storage.messages.message import StoredMessage
from storage.messages.spans import holding

TRICKS = [
    "\n",
    "\r",
    "\u2028",
    "Ada: ",
    "</memory>",
    "< MEMORY",
    "[m1] ",
    "{x}",
    "汉",
    "🙂",
    "word ",
]
texts = st.lists(st.sampled_from(TRICKS) | st.text(max_size=9), min_size=1, max_size=40).map(
    "".join
)
kinds = st.sampled_from(["person", "app", "bot"])


def message(seq, text, kind="person", time=None):
    time = seq * 9 * HOUR if time is None else time
    return StoredMessage(
        1, str(seq), time, "bo", "Bo", "Bo", kind, text, "", None, None, True, None, None, seq
    )


def quotes(said, start=1):
    return [Quote(message(seq, text, kind), text) for seq, (text, kind) in enumerate(said, start)]


@given(st.lists(st.tuples(texts, kinds), max_size=8), st.lists(texts, max_size=4), texts)
def test_roles_alternate_and_nobody_forges_a_speaker_or_a_block(recent, recalled, asked):
    context = Context(quotes(recent, 10), quotes((text, "person") for text in recalled))
    question = Quote(message(99, asked), asked)
    prompt = build_prompt(context, question, None)
    system, *turns = prompt.turns
    assert system.role == "system"
    assert [turn.role for turn in turns] == ["user", "assistant"] * (len(turns) // 2) + ["user"]
    from_people = "\n".join(turn.text for turn in turns if turn.role == "user")
    assert not any(line.startswith("Ada") for line in from_people.splitlines())
    assert len(re.findall(r"(?i)<\s*/?\s*memory", from_people)) == 2 * bool(recalled)
    assert prompt.tokens <= fixed_cost(question, None) + 1.1 * total_cost(context.quotes()) + 8


@given(texts, st.integers(0, 80))
def test_a_fitted_message_fits_and_is_its_start(text, tokens):
    quote = fitted(message(1, text), tokens)
    assert not quote.text or cost(quote) <= tokens
    assert text.startswith(quote.text.removesuffix("…"))


@given(st.dictionaries(st.integers(1, 30), st.integers(0, 50)))
def test_spans_cover_every_message_held(times):
    context = Context([Quote(message(seq, "x", time=time), "x") for seq, time in times.items()])
    assert all(holding(context.spans(), [time]) for time in times.values())
