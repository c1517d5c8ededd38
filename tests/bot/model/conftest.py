import gc

import pytest

from bot.model.registry import Models
from bot.settings import Settings, variable_name
from tests.fakes.model import FakeModel


def pytest_runtest_logfinish(location):
    """Providers' clients close on whichever loop collects them, which would fail a later test."""
    if location[0].endswith(("test_dialects.py", "test_extras.py")):
        gc.collect()


@pytest.fixture
async def server():
    async with FakeModel() as fake:
        yield fake
    assert not fake.violations


@pytest.fixture
async def models(server, monkeypatch):
    """Makes a `Models` on the fake server from the given settings."""
    for field in Settings.model_fields:
        monkeypatch.delenv(variable_name(field), raising=False)
    made = []

    def make(**settings):
        made.append(Models(Settings(**{"openai_base_url": server.url, **settings})))
        return made[-1]

    yield make
    for registry in made:
        await registry.close()


@pytest.fixture
async def model(models):
    return await models().get()
