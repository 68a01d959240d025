"""Hosting the bot as a process: start, shutdown, backup, restore and `doctor`."""

import asyncio
import re
import socket
import sqlite3
from contextlib import closing

import aiohttp
import pytest

from bot.cli.run import SHUTDOWN_GRACE_SECONDS
from bot.exits import EXIT_CONFIG, EXIT_FAILURE
from bot.runtime.monitoring import LAG_INTERVAL
from tests.process.error_texts import STALE_BUTTON_TEXT
from tests.process.fake.faults import ALWAYS, Fault
from tests.process.game_driver import GameDriver, has_link_to, parse_tile_count
from tests.process.host import wait_until

LOG_LINE = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ (INFO|WARNING|ERROR) [\w.]+ \S.*")
WRONG_TOKEN = "a-token-that.discord.rejects"


async def assert_stops_in_time(host, stopping):
    """Assert a clean stop. The 5-second watchdog would exit without the final log line."""
    assert await stopping == 0
    # SQLite removes the write-ahead log only when the last connection is closed properly.
    assert not host.database.with_name("rain.db-wal").exists()
    assert host.bot.lines[-1].endswith(" stopped")
    assert [line for line in host.bot.lines if not LOG_LINE.fullmatch(line)] == []


async def test_shutdown_finishes_in_flight_clicks_and_rejects_new_ones(host):
    host.has_chat = True
    bot = await host.start_bot()
    in_flight_driver, late_driver = (
        await GameDriver.create_with_game(host),
        await GameDriver.create_with_game(host, 1, mode="zen"),
    )
    await late_driver.run_interaction(late_driver.click_button("Hint"))
    assert bot.worker_pid
    post = in_flight_driver.inject_fault(Fault("send", release_event=asyncio.Event()))
    await in_flight_driver.click_button()
    await wait_until(post.triggered.is_set)
    stopping = asyncio.create_task(bot.stop())
    await wait_until(lambda: bot.find_log_lines("stopping"))
    assert "restarting" in (await late_driver.play_move()).ephemeral_text
    post.release_event.set()
    await assert_stops_in_time(host, stopping)
    assert [parse_tile_count(game_message) for game_message in in_flight_driver.game_messages] == [
        2
    ]
    assert (in_flight_driver.stored_tile_count, late_driver.stored_tile_count) == (2, 1)


async def test_shutdown_meets_deadline_while_discord_fails(host):
    host.has_chat = True
    bot = await host.start_bot()
    driver = await GameDriver.create_with_game(host)
    blocking_fault = driver.inject_fault(Fault("send", release_event=asyncio.Event()))
    await driver.click_button()
    await wait_until(blocking_fault.triggered.is_set)
    stopping = asyncio.create_task(bot.stop())
    await wait_until(lambda: bot.find_log_lines("stopping"))
    assert (
        "restarting" in (await driver.run_interaction(driver.click_button("More"))).ephemeral_text
    )
    host.fake.gateway.stop_reading()
    host.advance_loop_clock(SHUTDOWN_GRACE_SECONDS)
    await assert_stops_in_time(host, stopping)
    assert bot.find_log_lines(" ERROR ") == []


async def test_shutdown_during_login_exits_cleanly(host):
    host.fake.faults.append(login := Fault("login", release_event=asyncio.Event()))
    host.bot = await host.launch_process("run")
    await wait_until(login.triggered.is_set)
    await assert_stops_in_time(host, host.bot.stop())


async def test_backup_during_play_is_restorable(host):
    bot = await host.start_bot()
    driver, busy_driver = (
        await GameDriver.create_with_game(host),
        await GameDriver.create_with_game(host),
    )
    await driver.assert_playable()
    backup = await host.launch_process("backup", "copy.db")
    while backup.running:
        await busy_driver.run_interaction(
            busy_driver.click_button("Play again" if busy_driver.is_game_over else None)
        )
    assert await backup.wait_for_exit() == 0
    assert bot.find_log_lines(" ERROR ") == []
    await driver.assert_playable()
    await driver.assert_playable()
    await bot.kill_process()  # the worst case, since it leaves a write-ahead log behind

    assert (await host.run_cli("restore", "copy.db"))[0] == 0
    assert (await host.run_cli("doctor"))[0] == 0
    await host.start_bot()

    assert (driver.stored_tile_count, parse_tile_count(driver.game_message)) == (2, 4)
    ahead = await driver.play_move()
    assert ahead.ephemeral_text == STALE_BUTTON_TEXT and has_link_to(ahead, driver.game_message)
    assert [parse_tile_count(game_message) for game_message in driver.game_messages] == [2]
    await driver.assert_playable()


async def test_run_rejects_second_process_and_exits_on_token_reset(host):
    bot = await host.start_bot()
    code, [line] = await host.run_cli("run")
    assert code == EXIT_FAILURE  # the lock may pass, so systemd should try again
    assert "RAIN_DATABASE" in line and "another gentle-rain" in line
    assert host.fake.calls["login"] == 1
    await (await GameDriver.create_with_game(host)).assert_playable()

    await host.fake.gateway.reset_token()
    assert await bot.wait_for_exit() == EXIT_CONFIG
    assert "rejected DISCORD_TOKEN" in bot.lines[-1]


@pytest.mark.parametrize(
    ("settings", "code", "expected"),
    [
        ({"DISCORD_TOKEN": ""}, EXIT_CONFIG, "DISCORD_TOKEN is not set"),
        ({"DISCORD_TOKEN": WRONG_TOKEN}, EXIT_CONFIG, "rejected DISCORD_TOKEN"),
        ({"RAIN_DATABASE": "no/directory.db"}, EXIT_CONFIG, "RAIN_DATABASE"),
        ({"RAIN_METRICS_PORT": "{taken}"}, EXIT_CONFIG, "_PORT"),
        ({}, EXIT_FAILURE, "can't log in to Discord"),
    ],
    ids=["no token", "rejected", "unwritable", "port taken", "discord down"],
)
async def test_run_reports_startup_error_in_one_line(host, settings, code, expected):
    host.fake.faults.append(Fault("login", ALWAYS, status=503))
    settings = {name: value.format(taken=host.fake.port) for name, value in settings.items()}
    exit_code, lines = await host.run_cli("run", **settings)
    lines = [line for line in lines if "made a new database" not in line]
    assert (exit_code, len(lines)) == (code, 1), lines
    assert expected in lines[0] and WRONG_TOKEN not in lines[0], lines


async def test_run_reports_empty_login_response_in_one_line(host):
    host.fake.faults.append(Fault("login", ALWAYS, empty=True))
    code, [_, line] = await host.run_cli("run")
    assert code == EXIT_FAILURE
    assert "can't log in to Discord" in line


def leave_commands_unregistered(host):
    return EXIT_FAILURE, {"commands": " run` registers"}


def misspell_setting(host):
    host.settings["RAIN_DATABSE"] = "x"
    return EXIT_CONFIG, {"settings": "did you mean RAIN_DATABASE"}


def break_database_renderer_and_token(host):
    host.database.write_bytes(b"not a database" * 100)
    (host.directory / "broken renderer").touch()
    host.settings["DISCORD_TOKEN"] = WRONG_TOKEN
    remedies = {
        "database": "restore the newest backup",
        "renderer": "Pillow",
        "token": "Reset Token",
    }
    return EXIT_CONFIG, remedies


def set_newer_schema_and_endpoint(host):
    with closing(sqlite3.connect(host.database)) as db:
        db.executescript("PRAGMA application_id = 0x5261696E; PRAGMA user_version = 99")
    host.fake.endpoint = "https://example.invalid/interactions"
    remedies = {"database": "upgrade gentle-rain", "commands": "clear the Interactions Endpoint"}
    return EXIT_CONFIG, remedies


def drop_all_requests(host):
    host.fake.faults.append(Fault(times=ALWAYS, drop=True))
    return EXIT_FAILURE, {"token": "check this machine's network"}


@pytest.mark.parametrize(
    "break_setup",
    [
        leave_commands_unregistered,
        misspell_setting,
        break_database_renderer_and_token,
        set_newer_schema_and_endpoint,
        drop_all_requests,
    ],
)
async def test_doctor_reports_each_failure_with_remedy(host, break_setup):
    code, remedies = break_setup(host)
    exit_code, lines = await host.run_cli("doctor")
    assert (exit_code, len(lines)) == (code, 7), lines
    failed = dict(line[6:].split(": ", 1) for line in lines if line.startswith("FAIL"))
    assert failed.keys() == remedies.keys(), lines
    assert all(remedy in failed[check] for check, remedy in remedies.items()), lines


async def test_emoji_upload_reuses_emoji_after_name_conflict(host):
    host.fake.faults.append(
        Fault("upload", status=502, takes_effect=True)
    )  # the library repeats it
    bot = await host.start_bot()
    await wait_until(lambda: bot.find_log_lines("lily emoji"))
    assert bot.find_log_lines("emoji loaded")
    assert (len(host.fake.emojis), host.fake.calls["upload"]) == (8, 9)


async def test_run_syncs_commands_only_on_change_and_uploads_emoji_once(host):
    fake = host.fake
    fake.faults.append(Fault("sync", status=503))  # the first try fails, and the next is at ready
    await host.start_bot()
    await wait_until(lambda: len(fake.emojis) == 8)
    assert (fake.calls["sync"], len(fake.commands)) == (2, 1)
    await host.bot.stop()

    await host.start_bot()
    await wait_until(lambda: host.bot.find_log_lines("emoji loaded"))
    assert (fake.calls["sync"], fake.calls["upload"]) == (2, 8)
    await host.bot.stop()

    with closing(sqlite3.connect(host.database)) as db, db:
        db.execute("UPDATE metadata SET value = 'another release' WHERE name = 'synced commands'")
    await host.start_bot()
    assert fake.calls["sync"] == 3


async def test_every_shard_serves_and_unavailable_guild_is_not_marked_removed(host):
    fake, gateway = host.fake, host.fake.gateway
    guild_ids = unavailable, removed_offline, briefly_unavailable, removed_online = [
        fake.add_guild() for _ in "1234"
    ]
    await host.start_bot()
    drivers = [await GameDriver.create_with_game(host, guild_id=guild_id) for guild_id in guild_ids]
    await host.bot.stop()
    gateway.shards = 2
    gateway.guild_availability[unavailable] = False
    del gateway.guild_availability[removed_offline]
    bot = await host.start_bot()
    await wait_until(lambda: bot.find_log_lines("ready: guild_count=4 shard_count=2"))

    await gateway.dispatch_event(
        briefly_unavailable, "GUILD_DELETE", {"id": str(briefly_unavailable), "unavailable": True}
    )
    await gateway.dispatch_event(removed_online, "GUILD_DELETE", {"id": str(removed_online)})
    removed_sql = "SELECT id FROM communities WHERE removed_at IS NOT NULL ORDER BY id"
    await wait_until(lambda: len(host.query_database(removed_sql)) >= 2)
    await drivers[0].assert_playable()
    await drivers[2].assert_playable()
    assert host.query_database(removed_sql) == [(removed_offline,), (removed_online,)]
    assert gateway.get_shard_id(host.guild_id) != gateway.get_shard_id(unavailable)
    await (await GameDriver.create_with_game(host)).assert_playable()


async def test_health_metrics_and_logs_report_activity(host):
    host.has_chat = True
    with socket.create_server(("127.0.0.1", 0)) as free_socket:
        port = free_socket.getsockname()[1]
    bot = await host.start_bot(RAIN_METRICS_PORT=str(port))
    driver = await GameDriver.create_with_game(host)
    host.advance_loop_clock(LAG_INTERVAL)
    await driver.assert_playable()
    driver.inject_fault(Fault("delete by id", status=503))  # its answer has several lines
    event = await driver.run_interaction(driver.invoke_command("play", driver.members[1], move="1"))

    async with aiohttp.ClientSession(f"http://127.0.0.1:{port}") as web:

        async def fetch_page(path):
            async with web.get(path) as response:
                return response.status, await response.text()

        await wait_until(lambda: bot.find_log_lines(" ready: "))
        assert (await fetch_page("/health"))[0] == 200
        host.fake.gateway.down = True
        host.fake.gateway.abort_connections()
        await wait_until(lambda: bot.find_log_lines("gateway lost"))
        assert (await fetch_page("/health"))[0] == 503
        _, text = await fetch_page("/metrics")

    metrics = {name: float(n) for name, n in re.findall(r"(?m)^(rain_\S+) (\S+)$", text)}
    assert metrics["rain_turns_total"] == 2
    assert metrics["rain_acknowledge_seconds_count"] == 4
    assert metrics["rain_draw_seconds_count"] == 3, "a Join draws nothing"
    assert metrics['rain_errors_total{kind="discord"}'] == 1
    assert metrics["rain_loop_lag_seconds_count"] > 0

    [line] = bot.find_log_lines(f"interaction={event.id}")
    assert f"server={host.guild_id} channel={driver.channel.id} user={driver.members[1]}" in line
    assert bot.find_log_lines("upstream error")
    await assert_stops_in_time(host, bot.stop())
