"""A priority queue that limits how many tasks run at once."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from heapq import heapify, heappop, heappush
from itertools import count


@dataclass(frozen=True, order=True, slots=True)
class _Waiter:
    priority: int
    sequence_number: int
    queued_at: float = field(compare=False)
    admitted: asyncio.Event = field(compare=False, default_factory=asyncio.Event)


class AdmissionQueue:
    """A semaphore with priorities, which lets up to `limit` tasks run at once.

    Waiting tasks are admitted by lowest `priority` value, and then in order of arrival. Any number
    of tasks may wait, so the caller must reject new work when the queue is too long.
    """

    def __init__(self, limit: int) -> None:
        self.limit = limit
        """A new value takes effect when a task next enters or leaves the queue."""
        self._sequence_numbers = count()
        self._waiting: list[_Waiter] = []
        self._running: list[_Waiter] = []

    @property
    def waiting_count(self) -> int:
        return len(self._waiting)

    @property
    def has_free_slot(self) -> bool:
        return len(self._running) + len(self._waiting) < self.limit

    @property
    def wait_seconds(self) -> float:
        """How long the next task to be admitted has waited, or 0 if no task is waiting."""
        return time.monotonic() - self._waiting[0].queued_at if self._waiting else 0

    def count_tasks(self, priority: int) -> int:
        """Return the number of waiting and running tasks that have `priority`."""
        return sum(waiter.priority == priority for waiter in self._waiting + self._running)

    @asynccontextmanager
    async def acquire_slot(self, priority: int = 0) -> AsyncIterator[bool]:
        """Wait until the queue admits this task, and hold its slot during the `async with` block.

        A lower `priority` value is admitted first. Yield whether the task had to wait.
        """
        waiter = _Waiter(priority, next(self._sequence_numbers), time.monotonic())
        heappush(self._waiting, waiter)
        self._admit_waiters()
        had_to_wait = not waiter.admitted.is_set()
        try:
            await waiter.admitted.wait()
            yield had_to_wait
        finally:
            if waiter.admitted.is_set():
                self._running.remove(waiter)
            else:
                self._waiting.remove(waiter)
                heapify(self._waiting)
            self._admit_waiters()

    def _admit_waiters(self) -> None:
        while self._waiting and len(self._running) < self.limit:
            waiter = heappop(self._waiting)
            self._running.append(waiter)
            waiter.admitted.set()
