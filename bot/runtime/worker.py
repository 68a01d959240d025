"""A low-priority process for CPU-bound jobs, which would hold the GIL on a thread."""

import asyncio
import ctypes
import multiprocessing
import platform
import signal
import sys
from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from contextlib import contextmanager, suppress
from enum import Enum, auto
from functools import partial
from multiprocessing.connection import Connection

from cachetools import LRUCache

from bot.runtime.admission import AdmissionQueue
from bot.runtime.tasks import TaskRegistry
from bot.runtime.worker_setup import prepare_worker

JOB_TIMEOUT_SECONDS = 60


class Priority(Enum):
    """The priorities of jobs in the worker process, from highest to lowest."""

    HINT = auto()
    REVIEW = auto()
    TIMELAPSE = auto()
    PAR = auto()
    POND = auto()


MAX_WAITING = {
    Priority.HINT: 50,
    Priority.REVIEW: 10,
    Priority.TIMELAPSE: 5,
    Priority.PAR: 200,
    Priority.POND: 20,
}


class OverloadedError(Exception):
    """A queue is full, so the request is rejected."""


class WorkerLostError(Exception):
    """The worker process died or timed out. The next job starts a new process."""


class WorkerUnavailableError(WorkerLostError):
    """The worker can't be started on this machine."""


class Worker:
    """Runs jobs by priority in one child process, which starts on demand."""

    def __init__(self) -> None:
        self._process: tuple[ProcessPoolExecutor, Connection] | None = None
        # One job at a time, so that only one job is lost if the process dies.
        self._queue = AdmissionQueue(limit=1)

    async def run[T](self, priority: Priority, job: Callable[[], T]) -> T:
        """Call the picklable `job` in the worker process, and return its result.

        Raise `OverloadedError` if too many jobs of that `priority` are queued, and
        `WorkerLostError` if the process dies or the job times out.
        """
        if self._queue.count_tasks(priority.value) >= MAX_WAITING[priority]:
            raise OverloadedError
        async with self._queue.acquire_slot(priority.value):
            if priority is not Priority.TIMELAPSE:
                return await self._run_job(job)
            release_free_memory()
            try:
                return await self._run_job(job)
            finally:
                self.stop()  # a time-lapse allocates 45 MiB, which only exiting releases

    async def _run_job[T](self, job: Callable[[], T]) -> T:
        try:
            async with asyncio.timeout(JOB_TIMEOUT_SECONDS):
                return await asyncio.wrap_future(await self._submit_job(job))
        except (BrokenExecutor, OSError) as error:
            self.stop()
            raise WorkerLostError(repr(error)) from None

    async def _submit_job[T](self, job: Callable[[], T]) -> Future[T]:
        if self._process:
            with suppress(BrokenExecutor):  # if the worker died while idle, just start another
                return self._process[0].submit(job)
            self.stop()
        try:
            context = multiprocessing.get_context("spawn")
            child_pipe, parent_pipe = context.Pipe(duplex=False)
            with _block_sighup():
                pool = ProcessPoolExecutor(1, context, prepare_worker, (child_pipe,))
                self._process = pool, parent_pipe
                # Run a no-op first, to distinguish a failed start from a crash caused by `job`.
                started = pool.submit(int)
            await asyncio.wrap_future(started)
        except (RuntimeError, OSError) as error:
            self.stop()
            raise WorkerUnavailableError(repr(error)) from None
        return pool.submit(job)

    def stop(self) -> None:
        """Terminate the worker process, if there is one. The next job starts a new process."""
        if self._process:
            (pool, liveness_pipe), self._process = self._process, None
            liveness_pipe.close()
            # The event loop awaits this as it closes. Python's exit can fail on a closing pool.
            close = partial(pool.shutdown, cancel_futures=True)
            asyncio.get_running_loop().run_in_executor(None, close)


@contextmanager
def _block_sighup() -> Iterator[None]:
    """Block SIGHUP, so that a worker process started now inherits the blocked signal.

    The worker then survives its terminal closing, and the bot stops it during shutdown.
    """
    if sys.platform == "win32":
        yield
        return
    previous_mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGHUP])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous_mask)


class JobCache[T]:
    """Runs jobs in the worker process, and caches their results by key.

    Concurrent callers with the same key share one run.
    """

    def __init__(
        self, worker: Worker, tasks: TaskRegistry, priority: Priority, max_size: int
    ) -> None:
        self._worker = worker
        self._tasks = tasks
        self._priority = priority
        self._jobs = LRUCache[Hashable, asyncio.Task[T | Exception]](max_size)

    def __contains__(self, key: Hashable) -> bool:
        """Return whether the job for `key` is running or cached, so that `run` adds no work."""
        return key in self._jobs

    async def run(self, key: Hashable, job: Callable[[], T]) -> T:
        """Return the result for `key`, and run `job` only if that is neither running nor cached.

        An exception is raised to every waiting caller, and is not cached.
        """
        if key not in self._jobs:
            self._jobs[key] = self._tasks.spawn_task(self._run_uncached(key, job))
        outcome = await asyncio.shield(self._jobs[key])
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    async def _run_uncached(self, key: Hashable, job: Callable[[], T]) -> T | Exception:
        try:
            return await self._worker.run(self._priority, job)
        except Exception as error:
            self._jobs.pop(key, None)
            return error


# glibc keeps memory that the bot has freed. Other systems are left as they are.
_glibc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_M_ARENA_MAX = -8  # from malloc.h


def limit_malloc_arenas() -> None:
    """Limit glibc to one arena. By default, a thread can't reuse another thread's free memory."""
    if _glibc:
        _glibc.mallopt(_M_ARENA_MAX, 1)


def release_free_memory() -> None:
    """Return free heap memory to the system: about 20 MiB after many images."""
    if _glibc:
        _glibc.malloc_trim(0)
