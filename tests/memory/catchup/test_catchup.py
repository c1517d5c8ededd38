import re
from dataclasses import replace

import pytest

from memory.catchup import Recipient, catch_up
from memory.catchup.writing import MOST_PARTS
from memory.erasure.forgetting import Forgetting
from memory.model import ContextOverflow, ModelError
from memory.scope import Scope
from memory.tokens import clip, count_tokens
from tests.memory.upkeep.channel import filler, one_engine


def citing(prompt, schema):
    """Keeps the lines that hold a code, with their markers."""
    points = []
    for line in prompt.splitlines():
        if (code := re.search(r"\bk\d+", line)) and "Write short" not in line:
            points.append(f"- {code[0]} {''.join(re.findall(r'.m[0-9]+.', line))}")
    return "\n".join(points) or "Nothing of note."


def unstored(channel, texts):
    return [replace(channel.question(text, "Bo"), id=str(n)) for n, text in enumerate(texts)]


async def catch(channel, messages, steps=None, left=None):
    async def progress(done, total):
        if steps is not None:
            steps.append((done, total))

    scope, model = Scope(await channel.conversation()), channel.model
    messages = [replace(message, conversation=scope.home.key) for message in messages]
    found = await catch_up(
        channel.database,
        Forgetting(channel.database),
        scope,
        messages,
        Recipient(["Cy"]),
        lambda _: model,
        progress,
        left,
    )
    assert not model.overflows
    if found.error:
        raise found.error
    return found.text, found.citable


@pytest.mark.parametrize("window", [700, 4096, 200_000])
@pytest.mark.parametrize("left", [3_000, 9_000, 40_000])
@one_engine
async def test_it_spends_at_most_half_of_what_is_left_of_the_day(channel, window, left):
    spent = 0

    async def complete(turns, max_tokens, schema=None):
        nonlocal spent
        spent += sum(count_tokens(turn.text) + 4 for turn in turns) + max_tokens
        return clip(citing(turns[-1].text, None) + " and so on" * 999, max_tokens)

    channel.model.complete, channel.model.context_tokens = complete, window
    messages = unstored(channel, ["Cy, please see k1", *filler(2000)])
    text, _ = await catch(channel, messages, left=left)
    assert "k1 [m1]" in text
    assert "today's token limit, I skipped" in text
    assert left / 6 < spent <= left / 2


@one_engine
async def test_five_thousand_messages_on_a_small_window(channel):
    channel.model.script = citing
    texts, steps = filler(5000, words=15), []
    texts[3], texts[2500], texts[4990] = "we decided on k1", "Cy, please see k2", "is k3 ready?"
    text, citable = await catch(channel, unstored(channel, texts), steps)
    assert [message.id for message in citable.values()] == ["3", "2500", "4990"]
    assert "k2 [m2501]" in text
    assert "skipped" not in text
    assert len(channel.model.prompts) <= MOST_PARTS + 1
    assert steps[-1] == (len(channel.model.prompts),) * 2
    assert await channel.messages() == []


@one_engine
async def test_past_the_limit_it_keeps_what_matters_and_says_so(channel):
    channel.model.script, channel.model.context_tokens = citing, 700
    texts = ["Cy, please see k1", *filler(2000)]
    text, _ = await catch(channel, unstored(channel, texts))
    assert "k1 [m1]" in text
    assert "I skipped" in text


async def test_stored_summaries_stand_in_for_what_they_cover(channel):
    await channel.choose("summary")
    await channel.overhear(["before k1", *filler(300), "here is k2", *filler(700)])
    await channel.say("hello")
    channel.model.script = citing
    channel.model.prompts.clear()
    text, _ = await catch(channel, (await channel.messages())[1:])
    assert len(channel.model.prompts) <= 3
    assert "k2" in text
    assert "k1" not in "".join(channel.model.prompts)


@pytest.mark.parametrize(
    ("answer", "cited"),
    [
        ("- The launch moves to Friday", ["1"]),
        ("- Plenty happened [m99]", ["0", "1"]),
        ("- Two things [m1, m2]", ["0", "1"]),
    ],
)
@one_engine
async def test_there_are_links_whatever_the_model_cites(channel, answer, cited):
    channel.model.script = lambda prompt, schema: answer
    messages = unstored(channel, ["lunch was late", "we agreed to move the launch to Friday", "ok"])
    text, citable = await catch(channel, messages)
    assert [message.id for message in citable.values()] == cited
    assert set(re.findall(r"\[m(\d+)\]", text)) == set(map(str, citable))


async def test_a_message_erased_meanwhile_is_left_out(channel):
    secret, _ = await channel.overhear(["the code is k4821", "the door is k2"])

    async def erasing(prompt, schema):
        await channel.erase(secret)
        return citing(prompt, schema)

    channel.model.script = erasing
    text, _ = await catch(channel, await channel.messages())
    assert re.findall(r"k\d+", text) == ["k2"]


@one_engine
async def test_an_erasure_near_the_end_has_only_the_last_parts_read_again(channel):
    said = await channel.overhear([*filler(1200), "we decided on k1", "we decided on k2"])
    channel.model.script = citing
    await catch(channel, await channel.messages())
    usual = len(channel.model.prompts)

    async def erasing(prompt, schema):
        if "k1" in prompt:
            await channel.erase(said[-2])
        return citing(prompt, schema)

    channel.model.script = erasing
    text, _ = await catch(channel, await channel.messages())
    assert re.findall(r"k\d+", text) == ["k2"]
    assert 5 < usual < len(channel.model.prompts) - usual <= usual + 2


@one_engine
async def test_it_gives_up_on_messages_that_keep_changing(channel):
    said = list(await channel.overhear(filler(20)))

    async def erasing(prompt, schema):
        await channel.erase(said.pop())
        return citing(prompt, schema)

    channel.model.script = erasing
    with pytest.raises(ModelError, match="kept being edited"):
        await catch(channel, await channel.messages())
    assert len(channel.model.prompts) == 4


@one_engine
async def test_an_overflow_is_retried_smaller_and_other_failures_are_raised(channel):
    def script(prompt, schema):
        if "broken" in prompt:
            raise ModelError("It failed.")
        if count_tokens(prompt) > 1500:
            raise ContextOverflow("Too long.")
        return citing(prompt, schema)

    channel.model.script = script
    assert "k1" in (await catch(channel, unstored(channel, ["see k1", *filler(200)])))[0]
    with pytest.raises(ModelError, match="It failed"):
        await catch(channel, unstored(channel, ["broken", *filler(200)]))
