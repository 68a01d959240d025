import shutil
import signal

import pytest
from hypothesis import settings

from gentle_rain.database.connection import Database
from gentle_rain.database.files import load_migrations, migrate_database
from gentle_rain.sessions import attempts
from tests.process.launcher import create_seeded_secrets
from tests.service_harness import ServiceHarness

pytest_plugins = ["tests.process.fixtures"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

if hasattr(signal, "SIGHUP"):  # under nohup, the bots that tests start would inherit SIG_IGN
    signal.signal(signal.SIGHUP, signal.SIG_DFL)


@pytest.fixture(autouse=True)
def seeded_dailies(monkeypatch):
    monkeypatch.setattr(attempts, "secrets", create_seeded_secrets())


@pytest.fixture(scope="session")
def empty_database(tmp_path_factory):
    path = tmp_path_factory.mktemp("empty") / "rain.db"
    migrate_database(path, load_migrations())
    return path


@pytest.fixture
async def database(tmp_path, empty_database):
    """Yield a copy of the empty database, which is faster than migrating for each test."""
    async with Database.open(shutil.copy(empty_database, tmp_path / "rain.db")) as opened:
        yield opened


@pytest.fixture
def harness(database):
    """Return the services on a real database, without Discord."""
    return ServiceHarness(database)
