import asyncio
import os
from uuid import uuid4

import pytest
from hypothesis import HealthCheck, settings

from storage.database.connect import open_database

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

POSTGRES = os.environ.get("BACKSCROLL_TEST_POSTGRES")


@pytest.fixture
def postgres_url():
    """An empty schema of the test's own, on the server that BACKSCROLL_TEST_POSTGRES names."""
    if not POSTGRES:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("BACKSCROLL_TEST_POSTGRES is unset")
    import psycopg

    schema = f"test_{uuid4().hex}"
    with psycopg.connect(POSTGRES, autocommit=True) as connection:
        connection.execute(f"CREATE SCHEMA {schema}")
        yield f"{POSTGRES}{'&' if '?' in POSTGRES else '?'}options=-csearch_path%3D{schema}"
        connection.execute(f"DROP SCHEMA {schema} CASCADE")


@pytest.fixture(params=["sqlite", "postgres"])
def location(request, tmp_path):
    """Where an empty database is, once for each engine."""
    if request.param == "postgres":
        return request.getfixturevalue("postgres_url")
    return str(tmp_path / "backscroll.db")


@pytest.fixture
async def database(location):
    database = await open_database(location)
    yield database
    await database.close()


@pytest.fixture
def released():
    """A gate for a model's answer, opened at the latest when the test ends."""
    gate = asyncio.Event()
    yield gate
    gate.set()
