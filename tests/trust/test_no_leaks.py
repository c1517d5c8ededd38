import os

import pytest

from tests.trust.story import Story

SEEDS = range(int(os.environ.get("BACKSCROLL_TEST_SEEDS", 10 if os.environ.get("CI") else 1)))


@pytest.mark.parametrize("seed", SEEDS)
async def test_nothing_crosses_a_border_or_comes_back(bot, handled, seed, monkeypatch):
    # A story reads more threads in seconds than Slack allows in a minute, and the bot would wait.
    monkeypatch.setattr("adapters.slack.pacing._WINDOW", 0.1)
    story = Story(bot, handled, seed)
    await story.play(steps=70)
    print(f"{story.checked_prompts} prompts, {len(story.erased_words)} erased:", dict(story.seen))
    assert story.checked_prompts > 20
    assert story.erased_words
