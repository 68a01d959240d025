"""The base class of every Cog, which registers its component handlers and scheduled jobs."""

import inspect
from collections.abc import Awaitable, Callable
from datetime import timedelta
from typing import Any

from discord.ext import commands

from bot.bot import GentleRainBot
from bot.interactions.router import ROUTE_ATTRIBUTE
from bot.runtime.tasks import Job

INTERVAL_ATTRIBUTE = "__job_interval__"
"""The attribute in which `scheduled_job` stores a method's interval."""


def scheduled_job[F: Callable[[Any], Awaitable[None]]](*, every: timedelta) -> Callable[[F], F]:
    """Mark a Cog's method as a job that runs at start-up, and then at the interval `every`."""

    def decorate(method: F) -> F:
        setattr(method, INTERVAL_ATTRIBUTE, every)
        return method

    return decorate


class BaseCog(commands.Cog):
    """A Cog whose `@button` and `@scheduled_job` methods are active while it is loaded."""

    def __init__(self, bot: GentleRainBot) -> None:
        self.bot = bot

    async def cog_load(self) -> None:
        """Add the Cog's handlers to the router, and its jobs to the scheduler."""
        for handler, route in self._list_marked_methods(ROUTE_ATTRIBUTE):
            self.bot.router.add_handler(route, handler)
        self.bot.scheduler.add_jobs(self._list_jobs())

    async def cog_unload(self) -> None:
        """Remove the Cog's button handlers from the router, and its jobs from the scheduler."""
        for _, route in self._list_marked_methods(ROUTE_ATTRIBUTE):
            self.bot.router.remove_handler(route)
        self.bot.scheduler.remove_jobs(self._list_jobs())

    def _list_jobs(self) -> list[Job]:
        marked = self._list_marked_methods(INTERVAL_ATTRIBUTE)
        return [Job(method.__name__, interval, method) for method, interval in marked]

    def _list_marked_methods(self, attribute: str) -> list[tuple[Any, Any]]:
        """Return a (method, attribute value) pair for each method that has `attribute`."""
        return [
            (method, getattr(method, attribute))
            for _, method in inspect.getmembers(self, inspect.ismethod)
            if hasattr(method, attribute)
        ]
