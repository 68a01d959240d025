"""Fixtures for a test that runs the bot as a process, against the fake Discord."""

import sys

import pytest
import pytest_asyncio

from tests.process.forks import start_fork_server
from tests.process.host import Host

RELAXED_RATE_LIMIT = {"bot.messaging.rate_limiter.CALLS_PER_SECOND": 1000}
"""Prevents one test's burst of calls from switching a shared bot to follow-ups in the next test."""


def _assert_clean_run(host):
    assert host.fake.violations == []
    for process in host.processes:
        # The library logs a failed reconnection with its traceback, which is no bug of ours.
        tracebacks = [
            line for line in process.find_log_lines("Traceback") if "discord.shard" not in line
        ]
        assert not tracebacks, "\n".join(process.lines[process.lines.index(tracebacks[0]) :])
        assert process.find_log_lines(host.settings["DISCORD_TOKEN"]) == []
        assert process.find_log_lines("interaction-token") == []


@pytest.fixture(scope="session")
def fork_server():
    if sys.platform != "linux":
        pytest.skip("reads /proc, and sets limits on a running process")
    with start_fork_server() as Host.fork_server:
        yield


@pytest.fixture
async def host(tmp_path, fork_server):
    """Yield a `Host` for one test, with the bot not yet started."""
    async with Host.open_host(tmp_path) as host:
        yield host
    _assert_clean_run(host)


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def shared_host(request, tmp_path_factory, fork_server):
    """Yield a `Host` with one running bot for a whole module. Each test uses its own channels.

    The module's optional `LIMITS` override the bot's constants. Its optional `ROUTE_LIMITS` set the
    fake's rate limits (see fake/buckets.py), and `HAS_CHAT` sets `Host.has_chat`.
    """
    async with Host.open_host(tmp_path_factory.mktemp("host")) as host:
        host.fake.gateway.heartbeat_seconds = 0.1
        host.override_constants(RELAXED_RATE_LIMIT | getattr(request.module, "LIMITS", {}))
        host.has_chat = getattr(request.module, "HAS_CHAT", False)
        await host.start_bot()
        host.fake.route_limits = getattr(request.module, "ROUTE_LIMITS", {})
        yield host
    _assert_clean_run(host)
