from collections import Counter

import pytest

from bot.ingest.events import Events
from tests.dialogues.conftest import bot, discord, model, slack  # noqa: F401
from tests.harness import until


class Handled(Counter):
    """How many events of each kind the bot has finished with, whatever it made of them."""

    async def after(self, kind, action):
        before = self[kind]
        result = await action
        await until(lambda: self[kind] > before)
        return result


@pytest.fixture(autouse=True)
def handled(monkeypatch):
    counts = Handled()

    def counting(kind, handler):
        async def handle(*arguments):
            await handler(*arguments)
            counts[kind] += 1

        return handle

    for name, handler in list(vars(Events).items()):
        if name.startswith("on_"):
            monkeypatch.setattr(Events, name, counting(name.removeprefix("on_"), handler))
    return counts
