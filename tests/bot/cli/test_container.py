"""The Dockerfile's command and health check, run as processes, and the log levels."""

import json
import os
import re
import signal
import time
from pathlib import Path

import pytest

from bot.exits import EXIT_CONFIG, EXIT_FAILURE
from tests.process.game_driver import GameDriver
from tests.process.host import wait_until

DOCKERFILE = (Path(__file__).parents[3] / "Dockerfile").read_text()
HEALTH_FILE_NAME = "gentle-rain.health"


def read_arguments(host, pattern):
    """Return the Dockerfile's JSON array after `pattern`, with /tmp moved to `host.directory`."""
    [array] = re.findall(rf"(?ms)^{pattern} (\[.*?\])", DOCKERFILE)
    return json.loads(array.replace("/tmp", str(host.directory)))


async def launch_container_command(host, **settings):
    host.bot = await host.launch_process(*read_arguments(host, "CMD"), **settings)
    return host.bot


async def run_health_check(host):
    program, *arguments = read_arguments(host, "HEALTHCHECK .*?CMD")
    assert program == "gentle-rain"
    code, [line] = await host.run_cli(*arguments)
    return code, line


async def wait_for_status(host, text):
    file = host.directory / HEALTH_FILE_NAME
    await wait_until(lambda: not host.bot.running or (file.exists() and text in file.read_text()))
    assert host.bot.running, host.bot.lines


@pytest.mark.parametrize(
    ("settings", "cause", "login_count"),
    [
        ({"DISCORD_TOKEN": "a-token-that.discord.rejects"}, "rejected DISCORD_TOKEN", 1),
        ({"RAIN_LOG_LEVEL": "loud"}, "RAIN_LOG_LEVEL must be", 0),
        ({"RAIN_DATABASE": "no/directory.db"}, "RAIN_DATABASE", 0),
    ],
)
async def test_config_error_idles_and_fails_health_check(host, settings, cause, login_count):
    bot = await launch_container_command(host, **settings)
    await wait_for_status(host, cause)
    host.advance_loop_clock(86_400)
    code, line = await run_health_check(host)
    assert code == EXIT_FAILURE and cause in line
    assert bot.running and host.fake.calls["login"] == login_count
    assert await bot.stop() == EXIT_CONFIG
    assert len(bot.find_log_lines(cause)) == 1


async def test_health_check_follows_hang_disconnect_and_token_reset(host):
    assert (await run_health_check(host))[0] == EXIT_FAILURE
    bot = await launch_container_command(host)
    await wait_for_status(host, "ok")
    assert await run_health_check(host) == (0, "ok")

    os.kill(bot.pid, signal.SIGSTOP)
    file, stale_time = host.directory / HEALTH_FILE_NAME, time.time() - 61
    os.utime(file, (stale_time, stale_time))
    code, line = await run_health_check(host)
    assert code == EXIT_FAILURE and "not responding" in line
    os.kill(bot.pid, signal.SIGCONT)
    host.advance_loop_clock(10)
    await wait_until(lambda: file.stat().st_mtime > stale_time + 1)
    assert await run_health_check(host) == (0, "ok")

    host.fake.gateway.down = True
    host.fake.gateway.abort_connections()
    await wait_for_status(host, "not connected")
    assert (await run_health_check(host))[0] == EXIT_FAILURE
    host.fake.gateway.down = False
    await wait_until(lambda: host.advance_loop_clock(0.1) or file.read_text() == "ok")

    await host.fake.gateway.reset_token()
    await wait_for_status(host, "rejected DISCORD_TOKEN")
    assert (await run_health_check(host))[0] == EXIT_FAILURE
    assert await bot.stop() == EXIT_CONFIG


async def test_debug_level_logs_calls_without_tokens(host):
    bot = await host.start_bot(RAIN_LOG_LEVEL="debug")
    await GameDriver.create_with_game(host)
    assert any("/[token]/callback status=200" in line for line in bot.find_log_lines(" DEBUG "))


async def test_warn_level_logs_warnings_only(host):
    bot = await host.start_bot(RAIN_LOG_LEVEL="WARN")
    assert await bot.stop() == 0
    assert {line.split()[1] for line in bot.lines} == {"WARNING"}
