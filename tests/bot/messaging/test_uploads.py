"""Tests of `UploadLimiter` on a fake clock."""

import asyncio
from types import SimpleNamespace

import pytest

from bot.messaging import uploads
from bot.messaging.uploads import (
    MAX_CONCURRENT_UPLOADS,
    MAX_WAIT_SECONDS,
    MIN_CONCURRENT_UPLOADS,
    UploadLimiter,
)
from bot.runtime import admission


class FakeUplink:
    def __init__(self):
        self.now = 0
        self.queue = UploadLimiter()
        self.running, self.started_indexes, self.tasks = [], [], []

    async def enqueue_uploads(self, count):
        for _ in range(count):
            self.tasks.append(asyncio.create_task(self._run_upload(len(self.tasks))))
        await self.settle()

    async def finish_running_uploads(self, after):
        self.now += after
        for done in list(self.running):
            done.set()
        await self.settle()

    async def settle(self):
        for _ in range(3):
            await asyncio.sleep(0)

    async def _run_upload(self, number):
        async with self.queue.acquire_slot():
            self.started_indexes.append(number)
            self.running.append(done := asyncio.Event())
            try:
                await done.wait()
            finally:
                self.running.remove(done)


@pytest.fixture
async def link(monkeypatch):
    link = FakeUplink()
    for module in uploads, admission:
        monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: link.now))
    yield link
    for task in link.tasks:
        task.cancel()
    await asyncio.gather(*link.tasks, return_exceptions=True)


async def test_limiter_concurrency_rises_on_fast_link_and_falls_on_slow_link(link):
    await link.enqueue_uploads(300)
    assert len(link.running) == MIN_CONCURRENT_UPLOADS
    for _ in range(4):
        await link.finish_running_uploads(after=0.1)
    assert len(link.running) == MAX_CONCURRENT_UPLOADS
    await link.finish_running_uploads(after=5)
    assert len(link.running) == MIN_CONCURRENT_UPLOADS
    assert link.started_indexes == sorted(link.started_indexes)


async def test_limiter_is_full_while_an_upload_exceeds_max_wait(link):
    await link.enqueue_uploads(MIN_CONCURRENT_UPLOADS + 1)
    link.now += MAX_WAIT_SECONDS - 1
    assert not link.queue.is_full
    link.now += 1
    assert link.queue.is_full
    await link.finish_running_uploads(after=0)
    assert not link.queue.is_full


async def test_cancelled_upload_releases_slot(link):
    await link.enqueue_uploads(MIN_CONCURRENT_UPLOADS + 3)
    link.now += 2  # neither quick nor slow
    link.tasks[MIN_CONCURRENT_UPLOADS].cancel()
    link.tasks[0].cancel()
    await link.settle()
    assert link.started_indexes[MIN_CONCURRENT_UPLOADS:] == [MIN_CONCURRENT_UPLOADS + 1]
    assert len(link.running) == MIN_CONCURRENT_UPLOADS
