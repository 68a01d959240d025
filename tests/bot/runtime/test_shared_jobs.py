"""Tests of `JobCache`, which shares one worker job between concurrent callers."""

import asyncio

from bot.runtime.tasks import TaskRegistry
from bot.runtime.worker import JobCache, OverloadedError, Priority


class SlowWorker:
    def __init__(self):
        self.jobs, self.busy = 0, False

    async def run(self, priority, job):
        self.jobs += 1
        await asyncio.sleep(0)
        if self.busy:
            raise OverloadedError
        return job()


async def test_job_cache_shares_job_after_first_caller_cancels():
    jobs = JobCache(worker := SlowWorker(), TaskRegistry(), Priority.REVIEW, max_size=2)
    first, *others = (asyncio.create_task(jobs.run("a", lambda: 7)) for _ in range(8))
    await asyncio.sleep(0)
    first.cancel()
    assert await asyncio.gather(*others, jobs.run("a", lambda: 8)) == [7] * 8
    assert worker.jobs == 1


async def test_job_cache_propagates_failure_without_caching_it():
    jobs = JobCache(worker := SlowWorker(), TaskRegistry(), Priority.REVIEW, max_size=2)
    worker.busy = True
    failed = await asyncio.gather(jobs.run("a", int), jobs.run("a", int), return_exceptions=True)
    assert [type(error) for error in failed] == [OverloadedError, OverloadedError]
    worker.busy = False
    assert await jobs.run("a", int) == 0
    assert worker.jobs == 2


async def test_job_cache_evicts_oldest_result():
    jobs = JobCache(SlowWorker(), TaskRegistry(), Priority.REVIEW, max_size=2)
    for key in "abc":
        await jobs.run(key, int)
    assert [key in jobs for key in "abc"] == [False, True, True]
