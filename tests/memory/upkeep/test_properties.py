import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memory.asking import pieces, shared_out
from memory.context import Quote
from memory.prompts.prompt import build_prompt, fixed_cost
from memory.summaries.tree import FAN_OUT, next_family
from memory.tokens import count_tokens
from storage.derived.segments import Segment, Stretch
from storage.messages.spans import holding
from tests.memory.upkeep.channel import codes, faithful, one_engine


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("choice", [("summary", 4000), ("summary-buffer", 30), ("graph", 8000)])
async def test_all_that_stands_is_remembered_and_nothing_that_went(channel, choice, seed):
    await channel.choose(*choice)
    rng, standing = random.Random(seed), {}
    for step in range(22):
        text, action = f"Ada leads k{step}", rng.random()
        old = rng.choice(list(standing)) if standing else None
        if old and action < 0.15:
            await channel.erase(old)
            del standing[old]
        elif old and action < 0.3:
            await channel.edit(old, text)
            standing[old] = f"k{step}"
        elif old and action < 0.5:
            (late,) = await channel.add(channel.new(text, time=old.time + rng.randint(-2, 2)))
            standing[late] = f"k{step}"
        else:
            standing[await channel.say(text, settle=rng.random() < 0.7)] = f"k{step}"
        context = await channel.gather(room=8000)
        parts = [*context.quotes(), *context.summary, *context.facts]
        assert set(codes(" ".join(part.text for part in parts))) == set(standing.values())
        for item in (*context.summary, *context.facts):
            sources = [new for new, code in standing.items() if code in codes(item.text)]
            assert all(holding(item.spans, [source.time]) for source in sources)


@pytest.mark.parametrize("name", ["summary", "summary-buffer", "entity", "graph"])
@one_engine
async def test_a_prompt_fits_any_room_whether_or_not_upkeep_lags(channel, name):
    rng = random.Random(name)
    await channel.choose(name)
    channel.model.context_tokens = 1024
    channel.model.script = lambda text, schema: faithful(text, schema) if schema else "Ada " * 999
    for settle in (False, True, False):
        texts = [f"Ada leads k{n}. " + "很长 long " * rng.choice([0, 3, 200]) for n in range(25)]
        await channel.overhear(texts)
        await channel.say("hello", settle=settle)
        question = Quote(channel.question("Ada?", "Ada"), "Ada?")
        for room in (0, 7, *rng.sample(range(4000), 4)):
            prompt = build_prompt(await channel.gather("Ada?", room=room), question, None)
            assert prompt.tokens <= fixed_cost(question, None) + room


@given(st.permutations(range(70)))
def test_leaves_in_any_order_make_a_small_shallow_forest(order):
    roots = []
    for leaf in order:
        roots.append(Segment(0, 0, Stretch((leaf, 0), (leaf + 1, 0)), None, 1))
        while family := next_family(roots := sorted(roots, key=lambda root: root.stretch)):
            assert len(family) < 2 * FAN_OUT
            whole = Stretch(family[0].stretch.after, family[-1].stretch.until)
            roots = [root for root in roots if root not in family]
            roots.append(Segment(0, family[0].level + 1, whole, None, 1))
    assert max(root.level for root in roots) <= 4
    assert len(roots) <= 15


@given(st.text(), st.integers(10, 50))
def test_pieces_fit_and_lose_nothing(text, tokens):
    parts = list(pieces(text, tokens))
    assert "".join(parts) == text
    assert all(count_tokens(part) <= tokens for part in parts)


@given(st.lists(st.text()), st.integers(0, 100))
def test_sharing_out_keeps_to_the_budget(texts, tokens):
    assert sum(map(count_tokens, shared_out(texts, tokens))) <= tokens
