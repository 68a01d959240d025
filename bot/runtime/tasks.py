"""The registry of running tasks, and the scheduler of periodic jobs."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from itertools import islice
from typing import Any

from gentle_rain.base_service import Clock
from gentle_rain.database.connection import StorageError

log = logging.getLogger(__name__)


class TaskRegistry:
    """Tracks interaction handlers and background tasks, for overload checks and shutdown."""

    def __init__(self) -> None:
        self.is_stopping = False
        self._interactions: dict[asyncio.Task[Any], float] = {}
        """The start time of each interaction's task, oldest first."""
        self._background: set[asyncio.Task[Any]] = set()

    @property
    def interaction_count(self) -> int:
        return len(self._interactions)

    def has_backlog(self, count: int, seconds: float) -> bool:
        """Return whether at least `count` interactions have each run for `seconds` or longer."""
        started_at = next(islice(self._interactions.values(), count - 1, None), None)
        return started_at is not None and time.monotonic() - started_at >= seconds

    def protect_current_task(self) -> None:
        """Register the current task as an interaction handler, so that shutdown waits for it to
        finish.
        """
        if (task := asyncio.current_task()) and task not in self._interactions:
            self._interactions[task] = time.monotonic()
            task.add_done_callback(self._interactions.pop)

    def spawn_task[T](self, coroutine: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """Run `coroutine` in a task that `stop` may cancel. Log any exception that it raises."""
        task = asyncio.create_task(coroutine)
        self._background.add(task)
        task.add_done_callback(self._on_task_done)
        return task

    def _on_task_done(self, task: asyncio.Task[Any]) -> None:
        self._background.discard(task)
        if not task.cancelled() and (error := task.exception()):
            log.error("background task failed", exc_info=error)

    async def wait_until_idle(
        self, max_seconds: float, ignored: Iterable[asyncio.Task[Any]] = ()
    ) -> None:
        """Wait up to `max_seconds` for a moment when no interaction is running, except `ignored`.

        Interactions that start during the wait are waited for too.
        """
        with suppress(TimeoutError):
            async with asyncio.timeout(max_seconds):
                while pending := self._interactions.keys() - ignored:
                    await asyncio.wait(pending)

    async def stop(self, grace: float) -> None:
        """Wait up to `grace` seconds for interactions to finish, and then cancel every task."""
        self.is_stopping = True
        await self.wait_until_idle(grace)
        remaining = {*self._interactions, *self._background}
        for task in remaining:
            task.cancel()
        await asyncio.gather(*remaining, return_exceptions=True)


TICK_INTERVAL = timedelta(seconds=15)


@dataclass(frozen=True, slots=True)
class Job:
    """A coroutine function, `run`, that the scheduler calls once per `interval`."""

    name: str
    interval: timedelta
    run: Callable[[], Awaitable[None]]


class Scheduler:
    """Runs each job once at start-up, and then repeatedly at the job's interval.

    Two runs of the same job never overlap, and a slow job never delays another job.
    """

    def __init__(self, jobs: Iterable[Job], clock: Clock, tasks: TaskRegistry) -> None:
        self._jobs = list(jobs)
        self._clock = clock
        self._tasks = tasks
        self._last_runs: dict[str, tuple[datetime, asyncio.Task[None]]] = {}

    @cached_property
    def running_since(self) -> datetime:
        """The time at which the scheduler is considered to have started.

        It is recorded at first access instead of at construction, because the clock may be wrong
        before login.
        """
        return self._clock()

    def add_jobs(self, jobs: Iterable[Job]) -> None:
        self._jobs += jobs

    def remove_jobs(self, jobs: Iterable[Job]) -> None:
        """Stop scheduling `jobs`. A run that has started is not cancelled."""
        for job in jobs:
            self._jobs.remove(job)

    def start_due_jobs(self) -> list[asyncio.Task[None]]:
        """Start the jobs that are due, and return their tasks."""
        now = self._clock()
        due = [job for job in self._jobs if self._is_due(job, now)]
        for job in due:
            self._last_runs[job.name] = now, self._tasks.spawn_task(_run_job(job))
        return [self._last_runs[job.name][1] for job in due]

    def _is_due(self, job: Job, now: datetime) -> bool:
        if self._tasks.is_stopping:
            return False
        if job.name not in self._last_runs:
            return True
        started_at, task = self._last_runs[job.name]
        # The lower bound makes a job due if the clock has stepped back.
        return task.done() and not started_at <= now < started_at + job.interval


async def _run_job(job: Job) -> None:
    try:
        await job.run()
    except StorageError as error:
        log.error("job failed, retrying at the next interval: name=%s error=%r", job.name, error)
