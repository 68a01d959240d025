import logging
import math
import pickle
from functools import cache, partial

import pytest
import simcord

from bot.messaging import rate_limiter, renderer, updater
from bot.runtime.worker import Worker
from render.picture import draw_lake
from render.pond.scene import draw_pond
from render.timelapse import draw_timelapse_low_memory
from tests.bot.simcord_driver import LAZY_IMAGE_PREFIX, SimcordDriver, draw_lazy_image
from tests.limits import find_message_violations
from tests.query_plans import find_unbounded_scans, record_interaction_statements


@cache
def _run_cached_job(pickled_job):
    return pickle.loads(pickled_job)()


async def _run_job_inline(_, job):
    """Run `job` in this process. Rendering and worker jobs are pure, so results are cached."""
    if getattr(job, "func", None) is draw_timelapse_low_memory:
        game, postcard = job.args
        job = partial(job.func, game, draw_lazy_image(postcard))
    try:
        pickled_job = pickle.dumps(job)
    except AttributeError, pickle.PicklingError:  # a lambda, or a test's own function
        return job()
    if getattr(job, "func", None) in (draw_lake, draw_pond):  # most images are never downloaded
        return LAZY_IMAGE_PREFIX + pickled_job
    return _run_cached_job(pickled_job)


@pytest.fixture
async def driver(database, caplog, monkeypatch, tmp_path):
    """Yield a `SimcordDriver` with the real bot in a simulated Discord.

    Teardown checks every message against Discord's limits, and that no interaction scanned other
    guilds' rows.
    """
    monkeypatch.setattr(Worker, "_run_job", _run_job_inline)
    monkeypatch.setattr(renderer.AttachmentRenderer, "run_in_executor", _run_job_inline)
    # The simulator waits for short sleeps in real time.
    monkeypatch.setattr(updater, "SUGGESTION_EDIT_INTERVAL_SECONDS", 0)
    monkeypatch.setattr(rate_limiter, "BACKGROUND_CALLS_PER_SECOND", math.inf)
    statements = record_interaction_statements(monkeypatch)
    driver = SimcordDriver(database)
    env = driver.env = simcord.Env(driver.create_bot(), shard_count=1, settle_timeout=30)
    await env.start()
    try:
        await driver.create_guild()
        yield driver
    finally:
        await env.bot.stop_services(grace=0)
        await env.shutdown()
    env.raise_errors()
    assert find_unbounded_scans(tmp_path / "rain.db", statements) == {}
    for payload in driver.get_sent_messages():
        assert find_message_violations(payload) == [], payload
    assert not env.bot._connection._view_store._views
    unexpected_errors = [
        r for r in caplog.get_records("call") if r.levelno >= logging.ERROR and r.exc_info
    ]
    assert not unexpected_errors or driver.expects_tracebacks
