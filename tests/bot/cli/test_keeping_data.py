"""A host's common mistakes lose no game, and restore no forgotten user."""

import base64
import re
import shlex
import shutil
import signal
import sqlite3
import sys
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest

from bot.exits import EXIT_CONFIG
from gentle_rain.database import files
from tests.process.fake.payloads import TOKEN
from tests.process.game_driver import GameDriver
from tests.process.host import LAUNCHER, wait_until
from tests.traces import encode_user_markers

DATA = Path(__file__).parents[2] / "data"
OTHER_TOKEN = base64.b64encode(b"1400000000000000777").decode().rstrip("=") + ".made-up.too"


async def run_suggested_command(host, message, verb):
    """Run the `verb` command that `message` suggests, exactly as it is printed."""
    [printed] = re.findall(rf"`([^`]+ {verb})`", message)
    program, script, *arguments = shlex.split(printed)
    assert (program, script) == (sys.executable, str(LAUNCHER))
    code, lines = await host.run_cli(*arguments)
    assert code == 0, lines


async def get_startup_error(host, **settings):
    code, lines = await host.run_cli("run", **settings)
    assert code == EXIT_CONFIG, lines
    return lines[-1]


def remove_database(host):
    for file in host.directory.glob(f"{host.database.name}*"):
        file.unlink()


def list_backups(host):
    return sorted((host.directory / "backups").glob("*.db"))


async def advance_days(host, log_text="backed up", days=1):
    before = len(host.bot.find_log_lines(log_text))
    host.advance_clock(days=days, minutes=11)
    await wait_until(lambda: len(host.bot.find_log_lines(log_text)) > before)


def is_user_stored(host, user_id):
    user = SimpleNamespace(user_id=user_id, name=f"m{user_id}")
    parts = [Path(f"{host.database}{suffix}") for suffix in ("", "-wal")]
    data = b"".join(part.read_bytes() for part in parts if part.exists())
    return any(marker in data for marker in encode_user_markers(user))


async def click_forget_me(driver, member):
    [page] = (
        await driver.run_interaction(driver.invoke_command("privacy", member))
    ).ephemeral_messages
    for label in ("Forget me", "Yes, forget me"):
        await driver.run_interaction(driver.click_button(label, member, page))


async def test_suggested_commands_restore_deleted_database_with_default_config(host):
    del host.settings["RAIN_DATABASE"]
    host.database = host.directory / "gentle-rain.db"
    bot = await host.start_bot()
    assert bot.find_log_lines(f"made a new database file={host.database}")
    driver = await GameDriver.create_with_game(host, 3)
    await driver.finish_game()
    results = "SELECT team, score FROM results WHERE leaderboard NOT NULL"
    [result] = host.query_database(results)
    await bot.stop()

    remove_database(host)
    message = await get_startup_error(host)
    assert not host.database.exists()
    await run_suggested_command(host, message, "restore")
    bot = await host.start_bot()
    assert host.query_database(results) == [result] and not bot.find_log_lines("made a new")

    # Deleted under the running bot, it loses not even the moves since the last backup.
    driver = await GameDriver.create_with_game(host)
    await driver.assert_playable()
    remove_database(host)
    host.advance_loop_clock(1)
    assert await bot.wait_for_exit() == EXIT_CONFIG
    assert "deleted or replaced" in bot.lines[-1] and not host.database.exists()
    await run_suggested_command(host, bot.lines[-1], "restore")
    assert (host.query_database(results), driver.stored_tile_count) == ([result], 2)

    remove_database(host)
    await run_suggested_command(host, message, "afresh")
    await host.start_bot()
    assert host.query_database(results) == []


@pytest.mark.parametrize("overwrite_file", [shutil.copy, shutil.move])
async def test_backup_copied_over_open_database_stops_bot_and_stays_intact(host, overwrite_file):
    bot = await host.start_bot()
    await GameDriver.create_with_game(host)
    backup = shutil.copy(list_backups(host)[0], host.directory / "mine.db")
    content = backup.read_bytes()
    overwrite_file(backup, host.database)
    host.advance_loop_clock(1)
    assert await bot.wait_for_exit() == EXIT_CONFIG
    assert "deleted or replaced" in bot.lines[-1]
    assert host.database.read_bytes() == content


async def test_corrupt_index_is_logged_daily_and_last_valid_backup_is_kept(host):
    await host.start_bot()
    await GameDriver.create_with_game(host)
    await host.bot.stop()
    valid_backups = list_backups(host)
    with closing(sqlite3.connect(host.database)) as db:
        db.executescript(
            """CREATE TABLE pair (a, b); INSERT INTO pair VALUES (1, 2);
               CREATE INDEX half ON pair (a); PRAGMA writable_schema = ON;
               UPDATE sqlite_schema SET sql = 'CREATE INDEX half ON pair (b)' WHERE name = 'half'"""
        )
    bot = await host.start_bot()
    for _ in range(8):
        await advance_days(host, "missing from index half")
    await bot.stop()
    assert valid_backups and list_backups(host) == valid_backups
    await run_suggested_command(host, bot.find_log_lines("backup failed")[-1], "restore")
    assert host.query_database("SELECT count(*) FROM games") == [(1,)]


async def test_other_application_token_is_rejected_until_adopt(host):
    await host.start_bot()
    driver = await GameDriver.create_with_game(host)
    await host.bot.stop()
    host.fake.token = host.settings["DISCORD_TOKEN"] = TOKEN.replace("made-up", "reset")
    await (await host.start_bot()).stop()

    before = host.database.read_bytes()
    host.fake.token = host.settings["DISCORD_TOKEN"] = OTHER_TOKEN
    message = await get_startup_error(host)
    assert "belongs to application" in message and host.database.read_bytes() == before
    assert any("belongs to application" in line for line in (await host.run_cli("doctor"))[1])
    await run_suggested_command(host, message, "adopt")
    await host.start_bot()
    await driver.assert_playable()


async def test_database_without_application_id_is_not_migrated_by_other_bot(host):
    shutil.copy(DATA / "release-0.2.db", host.database)
    before = host.database.read_bytes()
    message = await get_startup_error(host)
    assert "has 1 server(s), and DISCORD_TOKEN's bot is in 0" in message
    assert host.database.read_bytes() == before and not list(host.directory.glob("*.bak"))
    await run_suggested_command(host, message, "adopt")
    await host.start_bot()


async def test_restore_is_atomic_when_killed_at_any_step(host):
    host.override_constants({"gentle_rain.database.file_watcher.CHECKPOINT_SECONDS": 3600})
    await host.start_bot()
    driver = await GameDriver.create_with_game(host)
    await host.run_cli("backup", "copy.db")
    await driver.assert_playable()
    await host.bot.kill_process()  # so the last move is only in the write-ahead log
    game_counts = []
    for step in range(1, 12):
        shutil.rmtree(host.directory / "rain.db.restoring", ignore_errors=True)
        code, _ = await host.run_cli("restore", "copy.db", FAKE_KILL_AT=str(step))
        files.verify_integrity(host.database, "integrity_check")
        game_counts.append(driver.stored_tile_count)
        assert code == -signal.SIGKILL
        if game_counts[-1] == 1:
            break
    assert len(game_counts) > 3 and game_counts == [2] * (len(game_counts) - 1) + [1]


@pytest.mark.parametrize("days", [400, -400])
async def test_old_copies_expire_after_30_days_and_host_files_are_kept(host, days):
    host.set_clock_skew(days=days)
    files.migrate_database(host.database, files.load_migrations()[:1])
    bot_files = [host.directory / name for name in ("rain.db.v1.bak", "rain.db.before-restore-1")]
    host_files = [host.directory / name for name in ("rain.db.mine.bak", "rain.db.backup")]
    for path in (bot_files[1], *host_files):
        files.copy_database(host.database, path)
    await host.start_bot()
    await advance_days(host, days=29)
    assert all(path.exists() for path in bot_files)

    (host.directory / "backups").rename(host.directory / "unplugged")
    (host.directory / "backups").touch()
    await advance_days(host, "backup failed", days=2)
    assert all(path.exists() for path in bot_files)
    (host.directory / "backups").unlink()
    host.advance_clock(minutes=11)
    await wait_until(lambda: not any(path.exists() for path in bot_files))
    assert all(path.exists() for path in host_files)


async def test_restore_from_backup_directory_alone_replays_erasures(host):
    await host.start_bot()
    driver = await GameDriver.create_with_game(host, 3)
    kept_id, forgotten_id, returning_id = driver.members
    await click_forget_me(driver, returning_id)
    await driver.run_interaction(driver.click_button("Join", returning_id))
    await advance_days(host)
    await click_forget_me(driver, forgotten_id)
    await host.bot.kill_process()

    remove_database(host)
    (host.directory / "forgotten-rain.txt").unlink()
    backup = list_backups(host)[-1].name
    (host.directory / "backups").rename(host.directory / "from another disk")
    assert (
        str(forgotten_id)
        not in (host.directory / "from another disk/forgotten-rain.txt").read_text()
    )
    assert (await host.run_cli("restore", f"from another disk/{backup}"))[0] == 0
    assert [is_user_stored(host, member) for member in (kept_id, forgotten_id, returning_id)] == [
        True,
        False,
        True,
    ]
    assert host.query_database("SELECT count(*) FROM seats") == [(2,)]


async def test_manual_restore_replays_erasures_with_backups_off_and_any_clock(host):
    host.settings["RAIN_BACKUPS"] = "false"
    host.set_clock_skew(days=-400)
    await host.start_bot()
    kept_id, forgotten_id = (await GameDriver.create_with_game(host)).members
    await host.bot.stop()
    await host.run_cli("backup", "copy.db")
    assert (await host.run_cli("forget", str(forgotten_id), "--yes"))[0] == 0
    assert not is_user_stored(host, forgotten_id)

    remove_database(host)
    shutil.copy(host.directory / "copy.db", host.database)
    await host.start_bot()
    assert (is_user_stored(host, kept_id), is_user_stored(host, forgotten_id)) == (True, False)
    assert not (host.directory / "false").exists() and not (host.directory / "backups").exists()


@pytest.mark.parametrize("command", ["run", "forget"])
async def test_scrub_pending_after_kill_completes_without_discord(host, command):
    await host.start_bot()
    driver = await GameDriver.create_with_game(host)
    await click_forget_me(driver, forgotten_id := driver.members[1])
    await host.bot.kill_process()
    assert is_user_stored(host, forgotten_id)
    host.fake.token = "reset meanwhile"
    await host.run_cli(*(["run"] if command == "run" else ["forget", str(forgotten_id)]))
    assert not is_user_stored(host, forgotten_id)
    assert host.query_database("SELECT 1 FROM metadata WHERE name = 'scrub due'") == []
