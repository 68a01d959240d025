"""The base class of every service."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta

from gentle_rain.database.connection import Database

Clock = Callable[[], datetime]
"""Returns the current time in UTC. Tests inject their own."""
DAY = timedelta(days=1)


@dataclass(frozen=True)
class BaseService:
    """Holds a service's dependencies: the database and the clock."""

    database: Database
    clock: Clock
