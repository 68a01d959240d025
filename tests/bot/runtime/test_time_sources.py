"""A wrong `Date` header, a step of the host clock and system sleep, through the real process."""

from datetime import UTC, datetime, timedelta
from email.utils import formatdate

import pytest

from gentle_rain.database import backups
from tests.process.fake.faults import ALWAYS, Fault
from tests.process.game_driver import GameDriver
from tests.process.host import wait_until

DAY_SECONDS = 86_400


def get_discord_time(host):
    return datetime.fromtimestamp(host.fake.timestamp, UTC)


def get_backup_times(host):
    return list(backups.list_daily_backups(host.database, host.directory / "backups").values())


def count_daily_posts(driver):
    return sum(
        "Today's lake is ready" in message.text for message in driver.channel.public_messages
    )


async def schedule_daily_post(host):
    """Return a driver with an open game, whose guild's next daily post is due in 5 to 6 hours."""
    host.advance_clock(hours=(2 - get_discord_time(host).hour) % 24)
    driver = await GameDriver.create_with_game(host)
    driver.channel.set_permissions(driver.members[0], manage_guild=True)
    await driver.run_interaction(
        driver.invoke_command("settings", daily_channel=driver.channel, daily_hour=8)
    )
    await host.run_due_jobs()
    return driver


async def assert_time_is_unchanged(host, driver, dm_driver, post_count):
    await host.run_due_jobs()
    assert host.query_database("SELECT count(*) FROM games") == [(2,)]
    assert count_daily_posts(driver) == post_count
    [page] = (
        await driver.run_interaction(driver.invoke_command("start", dm_driver.members[0]))
    ).ephemeral_messages
    assert "Start a new lake" not in page.buttons
    await dm_driver.assert_playable()
    started_at = get_discord_time(host)
    assert await host.bot.stop() == 0
    assert abs(get_backup_times(host)[0] - started_at) < timedelta(minutes=1)
    code, lines = await host.run_cli("restore")
    assert code == 0, lines
    assert dm_driver.stored_tile_count == 2, "the newest backup has the last move"


@pytest.mark.parametrize("skew", [400, 10, -2, "yesterday", "Fri, 99 Jan 2027 25:00:00 GMT"])
async def test_one_wrong_date_header_changes_nothing(host, skew):
    await host.start_bot()
    driver = await schedule_daily_post(host)
    dm_driver = await GameDriver.create_in_dm(host, 2).start_game()
    post_count = count_daily_posts(driver)
    if isinstance(skew, int):
        skew = formatdate(host.fake.timestamp + skew * DAY_SECONDS, usegmt=True)
    host.fake.date_overrides.append(skew)
    # Autocomplete makes exactly one call, so no later header corrects the wrong one.
    await host.fake.request_autocomplete(
        driver.channel, driver.members[0], "settings", timezone="Ber"
    )
    await wait_until(lambda: not host.fake.date_overrides)
    await assert_time_is_unchanged(host, driver, dm_driver, post_count)
    assert not host.bot.find_log_lines("clock set")


@pytest.mark.parametrize("restart", [False, True], ids=["while running", "from login"])
async def test_persistently_wrong_date_header_changes_nothing(host, restart):
    await host.start_bot()
    driver = await schedule_daily_post(host)
    dm_driver = await GameDriver.create_in_dm(host, 2).start_game()
    post_count = count_daily_posts(driver)
    host.fake.date_skew = 400 * DAY_SECONDS
    await (
        host.restart_bot() if restart else driver.run_interaction(driver.invoke_command("privacy"))
    )
    await assert_time_is_unchanged(host, driver, dm_driver, post_count)


async def test_jobs_wait_for_an_interaction_if_the_probe_fails(host):
    host.fake.date_skew = 400 * DAY_SECONDS
    host.fake.faults.append(Fault("upload", ALWAYS, code=50013))
    host.bot = await host.launch_process("run")
    await wait_until(lambda: host.bot.find_log_lines(" ready: "))
    (job_request := host.directory / "run the jobs").touch()
    await wait_until(
        lambda: len(host.bot.find_log_lines("clock not confirmed")) > 1 or not job_request.exists()
    )
    assert job_request.exists() and not get_backup_times(host)
    await GameDriver.create_with_game(host)
    [backup_time] = await wait_until(lambda: get_backup_times(host))
    assert abs(backup_time - get_discord_time(host)) < timedelta(minutes=2)


async def test_probe_corrects_the_host_clock_and_leaves_no_emoji(host):
    host.set_clock_skew(days=400)
    host.fake.emojis.append({"id": "1", "name": "clock_probe"})  # left by a killed process
    await host.start_bot()
    [backup_time] = get_backup_times(host)
    assert abs(backup_time - get_discord_time(host)) < timedelta(minutes=2)
    assert all(emoji["name"].startswith("lily_") for emoji in host.fake.emojis)


@pytest.mark.parametrize("wall_clock_stops", [False, True], ids=["laptop", "paused VM"])
async def test_daily_post_and_reminder_follow_sleep_without_interaction(host, wall_clock_stops):
    host.set_clock_skew(days=0)
    await host.start_bot()
    driver = await schedule_daily_post(host)
    slow_driver = await GameDriver.create_with_game(host, pace="slow")
    await slow_driver.play_turn()
    host.set_clock_skew(days=0)
    await host.run_due_jobs()
    post_count, ping_count = count_daily_posts(driver), len(slow_driver.channel.pings)
    connection_count = len(host.bot.find_log_lines("gateway connected"))

    host.simulate_suspend(hours=13)
    if not wall_clock_stops:
        host.set_clock_skew(days=0)
    await wait_until(lambda: len(host.bot.find_log_lines("gateway connected")) > connection_count)
    await host.run_due_jobs()
    assert count_daily_posts(driver) == post_count + 1
    assert len(slow_driver.channel.pings) == ping_count + 1


async def test_jobs_continue_after_the_host_clock_steps_back(host):
    host.set_clock_skew(days=0)
    await host.start_bot()
    driver = await schedule_daily_post(host)
    post_count = count_daily_posts(driver)
    host.set_clock_skew(days=-400)
    for _ in range(3):  # each waits for a tick
        await host.run_due_jobs()
    host.advance_clock(hours=7)
    await wait_until(lambda: count_daily_posts(driver) == post_count + 1)
