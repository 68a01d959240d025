"""Tests of cooldowns, the scheduler, the worker process and the task registry."""

import asyncio
import os
import sys
import threading
import time
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

import pytest

from bot.runtime.cooldowns import USES_PER_WINDOW, Cooldowns
from bot.runtime.tasks import Job, Scheduler, TaskRegistry
from bot.runtime.worker import MAX_WAITING, OverloadedError, Priority, Worker


def test_cooldown_expires_on_monotonic_clock(monkeypatch):
    cooldowns, started_at = Cooldowns(), time.monotonic()
    for _ in range(USES_PER_WINDOW["show"]):
        assert cooldowns.record_use(1, "show") is None
    assert 0 < cooldowns.record_use(1, "show") <= 60
    assert cooldowns.record_use(2, "show") is None
    monkeypatch.setattr(time, "time", lambda: 0)
    monkeypatch.setattr(time, "monotonic", lambda: started_at + 90)
    assert cooldowns.record_use(1, "show") is None


async def test_scheduler_runs_due_job_without_overlap_and_after_clock_steps_back():
    now, runs, gate = datetime(2026, 1, 1, tzinfo=UTC), [], asyncio.Event()

    async def record_run():
        runs.append(now.hour)
        await gate.wait()

    scheduler = Scheduler(
        [Job("work", timedelta(hours=2), record_run)], lambda: now, TaskRegistry()
    )
    first = scheduler.start_due_jobs()
    await asyncio.sleep(0)
    now += timedelta(hours=5)
    assert scheduler.start_due_jobs() == []
    gate.set()
    await asyncio.gather(*first)
    for hours in (0, 1, 1, -4):
        now += timedelta(hours=hours)
        await asyncio.gather(*scheduler.start_due_jobs())
    assert runs == [0, 5, 7, 3]


async def test_worker_prioritises_hints_and_rejects_when_queue_is_full():
    worker, done = Worker(), []

    async def submit_job(priority):
        done.append(await worker.run(priority, partial(str, priority.name)))

    priorities = [Priority.TIMELAPSE] * (MAX_WAITING[Priority.TIMELAPSE] + 1) + [
        Priority.PAR,
        Priority.HINT,
        Priority.HINT,
    ]
    try:
        outcomes = await asyncio.gather(*map(submit_job, priorities), return_exceptions=True)
    finally:
        worker.stop()
    assert done == ["TIMELAPSE", "HINT", "HINT", *["TIMELAPSE"] * 4, "PAR"]
    assert sum(isinstance(outcome, OverloadedError) for outcome in outcomes) == 1


async def test_worker_process_is_replaced_only_after_timelapse():
    worker = Worker()
    try:
        priorities = Priority.HINT, Priority.REVIEW, Priority.PAR, Priority.TIMELAPSE, Priority.HINT
        *earlier_pids, next_pid = [await worker.run(priority, os.getpid) for priority in priorities]
    finally:
        worker.stop()
    assert len(set(earlier_pids)) == 1 and next_pid not in earlier_pids


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux chooses a process to kill")
async def test_worker_has_higher_oom_score_than_bot():
    worker, score = Worker(), Path("/proc/self/oom_score_adj")
    try:
        assert (
            int(await worker.run(Priority.HINT, score.read_text)) == 1000 > int(score.read_text())
        )
    finally:
        worker.stop()


async def test_has_backlog_requires_enough_overdue_tasks():
    tasks, served = TaskRegistry(), asyncio.Event()

    async def handle_click():
        tasks.protect_current_task()
        await served.wait()

    clicks = [asyncio.create_task(handle_click()) for _ in range(3)]
    await asyncio.sleep(0)
    assert tasks.has_backlog(3, seconds=0)
    assert not tasks.has_backlog(4, seconds=0)
    assert not tasks.has_backlog(3, seconds=600)
    served.set()
    await asyncio.wait(clicks)
    assert not tasks.has_backlog(1, seconds=0)


def test_worker_stop_leaves_no_thread():
    async def run_and_stop_worker():
        await (worker := Worker()).run(Priority.HINT, int)
        worker.stop()

    before = set(threading.enumerate())
    asyncio.run(run_and_stop_worker())
    assert set(threading.enumerate()) <= before
