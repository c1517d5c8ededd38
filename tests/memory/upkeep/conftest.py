import logging

import pytest

from tests.memory.upkeep.channel import opened


@pytest.fixture
async def channel(database):
    async with opened(database) as channel:
        yield channel


@pytest.fixture(autouse=True)
def no_crash_in_the_background(caplog):
    yield
    assert not [record for record in caplog.get_records("call") if record.levelno >= logging.ERROR]
