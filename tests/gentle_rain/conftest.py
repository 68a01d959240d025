import pytest

from gentle_rain.database.connection import execute_sql
from tests.service_harness import FastServiceHarness


@pytest.fixture
async def harness(database):
    """Return a `FastServiceHarness` with fsync off, since no test here simulates power loss."""
    async with database.acquire_writer() as db:
        await execute_sql(db, "PRAGMA synchronous = OFF")
    return FastServiceHarness(database)
