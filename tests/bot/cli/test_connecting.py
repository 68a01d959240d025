"""Connecting to Discord: a blocked address, gateway failures, and removals while offline."""

import asyncio

import pytest

from bot.exits import EXIT_FAILURE
from tests.process.fake.faults import ALWAYS, Fault
from tests.process.fake.gateway import NO_HELLO, UNAVAILABLE
from tests.process.game_driver import GameDriver
from tests.process.host import wait_until


@pytest.mark.parametrize(
    ("fault", "length"),
    [
        (Fault("login", ALWAYS, blocked=True, retry_after=0), "a while"),
        (Fault("gateway", ALWAYS, blocked=True, retry_after=1800), "another 30 min"),
        (Fault("gateway", ALWAYS, status=429, retry_after=45_000), "another 12 h 30 min"),
    ],
    ids=["a page at login", "a page", "hours"],
)
async def test_run_and_doctor_report_blocked_address_with_duration(host, fault, length):
    expected = f"Discord has blocked this machine's address for {length} "
    host.fake.faults.append(fault)
    code, lines = await host.run_cli("doctor")
    [failed] = [line for line in lines if line.startswith("FAIL")]
    assert code == EXIT_FAILURE and expected in failed
    bot = await host.launch_process("run")
    await wait_until(lambda: bot.find_log_lines(expected) or not bot.running)
    assert bot.running and not bot.find_log_lines("network")
    assert await bot.stop() == 0
    assert fault.count == 2, "each asked once"


async def test_run_connects_after_address_block_expires(host):
    host.fake.faults += [Fault(call, blocked=True, retry_after=1) for call in ("login", "gateway")]
    starting = asyncio.create_task(host.start_bot())
    for blocks in (1, 2):
        await wait_until(
            lambda n=blocks: host.bot and len(host.bot.find_log_lines("has blocked")) >= n
        )
        host.advance_loop_clock(1)
    await starting
    await (await GameDriver.create_with_game(host)).assert_playable()


async def test_run_survives_consecutive_gateway_failures(host):
    bot, gateway = await host.start_bot(), host.fake.gateway
    driver = await GameDriver.create_with_game(host)
    for failures in ([UNAVAILABLE, NO_HELLO], [NO_HELLO, NO_HELLO, UNAVAILABLE]):
        logins = host.fake.logins
        gateway.failures += failures
        gateway.abort_connections()
        await wait_until(lambda: not bot.running or (not gateway.failures and gateway.connected))
        assert bot.running and host.fake.logins == logins + 1
        await driver.assert_playable()


async def test_repeated_session_invalidation_does_not_exhaust_logins(host):
    bot = await host.start_bot(FAKE_FREE_LOGINS="3")
    host.fake.gateway.invalidates_sessions = True
    host.fake.gateway.failures += [None] * 10  # each new socket takes one
    host.fake.gateway.abort_connections(resumable=False)
    await wait_until(lambda: bot.find_log_lines("keeps restarting or reconnecting"))
    assert host.fake.logins == 3
    sockets = 10 - len(host.fake.gateway.failures)
    assert sockets == 3, "one to resume and two to log in; a socket that waited would time out"
    assert await bot.stop() == 0


async def test_guild_removal_while_offline_is_recorded_on_connect(host):
    gateway = host.fake.gateway
    gateway.shards = 2
    guild_ids = [host.fake.add_guild() for _ in range(3)]
    await host.start_bot()
    removed_driver, *kept_drivers = [
        await GameDriver.create_with_game(host, guild_id=guild_id) for guild_id in guild_ids
    ]
    gateway.abort_connections(resumable=False)
    removed_driver.channel.guild.remove_bot()

    def fetch_removed_guilds():
        return host.query_database("SELECT id FROM communities WHERE removed_at NOT NULL")

    await wait_until(lambda: fetch_removed_guilds() and gateway.connected)
    for driver in kept_drivers:
        await driver.assert_playable()
    assert fetch_removed_guilds() == [(guild_ids[0],)]


async def test_resume_delay_grows_and_resets_after_a_stable_connection(host):
    bot, gateway = await host.start_bot(), host.fake.gateway

    def get_delays():
        return [int(line.rpartition("=")[2]) for line in bot.find_log_lines("resume delayed")]

    gateway.resume_close_code = 4000
    gateway.abort_connections()
    expected_delays = [1, 2, 4, 8, 16, 30, 30]
    for count, delay in enumerate(expected_delays, 1):
        await wait_until(lambda n=count: len(get_delays()) >= n or gateway.resumes > n)
        assert gateway.resumes == len(get_delays()) >= count
        if count == len(expected_delays):
            gateway.resume_close_code = None
        if len(get_delays()) == count:
            host.advance_loop_clock(delay)
    await wait_until(lambda: len(bot.find_log_lines("gateway connected")) == 2)
    host.advance_loop_clock(60)
    gateway.abort_connections()
    await wait_until(lambda: len(bot.find_log_lines("gateway connected")) == 3)
    assert get_delays() == expected_delays
    await (await GameDriver.create_with_game(host)).assert_playable()
