import io
from collections import deque

import pytest
from PIL import Image

from tests.fakes.discord import FakeDiscord
from tests.fakes.model import FakeModel
from tests.fakes.slack import FakeSlack
from tests.harness import UPKEEP_MODEL, Bot

FAKES = {"discord": FakeDiscord, "slack": FakeSlack}


@pytest.fixture
async def model():
    """Replies come from `replies` and upkeep's answers from `upkeep`, apart from each other."""
    async with FakeModel() as model:
        model.replies, model.upkeep = deque(), lambda body: "They talked."

        def respond(body):
            if body["model"] == UPKEEP_MODEL:
                return model.upkeep(body)
            return model.replies.popleft() if model.replies else "OK"

        model.respond = respond
        yield model
    assert model.violations == []


async def _bot(platform, model, location):
    async with FAKES[platform](rate_limits=False) as chat:
        bot = Bot(chat, model, location)
        await bot.start()
        try:
            yield bot
        finally:
            await bot.stop()
    assert chat.pings == []
    assert chat.violations == []


@pytest.fixture(params=FAKES)
async def bot(request, model, tmp_path):
    """On each platform."""
    async for bot in _bot(request.param, model, str(tmp_path / "backscroll.db")):
        yield bot


@pytest.fixture
async def discord(model, location):
    """On each database engine, for what no platform changes."""
    async for bot in _bot("discord", model, location):
        yield bot


@pytest.fixture
async def slack(model, tmp_path):
    async for bot in _bot("slack", model, str(tmp_path / "backscroll.db")):
        yield bot


@pytest.fixture
def png():
    output = io.BytesIO()
    Image.new("RGB", (8, 8), "red").save(output, "PNG")
    return output.getvalue()
