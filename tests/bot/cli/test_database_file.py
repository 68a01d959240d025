"""The main database file alone holds the games, whatever happens to the terminal or the WAL."""

import os
import shutil
import signal
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from bot.exits import EXIT_CONFIG
from gentle_rain.database import files
from tests.process.game_driver import GameDriver
from tests.process.host import LAUNCHER, wait_until

MOVE_COUNT = "SELECT count(*) FROM moves"


def count_moves_in_file(path):
    """Count the moves in `path` without its WAL. Return None during a checkpoint."""
    with closing(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)) as db:
        try:
            return db.execute(MOVE_COUNT).fetchone()[0]
        except sqlite3.DatabaseError:
            return None


def get_wal_path(host):
    return Path(f"{host.database}-wal")


async def play_turns(host, turn_count):
    driver = await GameDriver.create_with_game(host, 3)
    for _ in range(turn_count):
        await driver.assert_playable()
    return driver, host.query_database(MOVE_COUNT)[0][0]


async def wait_for_checkpoint(host):
    host.advance_loop_clock(9)
    await wait_until(lambda: get_wal_path(host).stat().st_size == 0)


async def start_script(host, script):
    bot = host.bot = await host.launch_process("run", script=script)
    await wait_until(lambda: bot.find_log_lines(" ready: ") or not bot.running)
    assert bot.running, bot.lines
    return bot


async def test_closing_terminal_stops_bot_and_copied_file_continues_game(host):
    bot = await start_script(host, Path(__file__).with_name("in_terminal.py"))
    driver, _ = await play_turns(host, 5)
    os.kill(bot.pid, signal.SIGUSR1)
    assert await bot.wait_for_exit() == 0
    assert not get_wal_path(host).exists()

    (directory := host.directory / "another machine").mkdir()
    host.database = shutil.copy(host.database, directory / host.database.name)
    await host.start_bot(RAIN_DATABASE=str(host.database))
    assert driver.stored_tile_count == 6
    await driver.assert_playable()


async def test_sighup_to_process_group_stops_bot_and_worker_cleanly(host):
    bot = await host.start_bot()
    driver = await GameDriver.create_with_game(host, 1, mode="zen")
    await driver.run_interaction(driver.click_button("Hint"))
    assert bot.worker_pid
    os.killpg(bot.pid, signal.SIGHUP)
    assert await bot.wait_for_exit() == 0
    assert bot.lines[-1].endswith("stopped") and not bot.find_log_lines("resource_tracker")


async def test_sighup_ignored_at_start_leaves_bot_running(host):
    (script := host.directory / "nohup.py").write_text(
        f"import os, sys\nos.execvp('nohup', ['nohup', sys.executable, {str(LAUNCHER)!r}, 'run'])\n"
    )
    bot = await start_script(host, script)
    os.killpg(bot.pid, signal.SIGHUP)
    await play_turns(host, 1)
    assert not bot.find_log_lines("stopping")


@pytest.mark.parametrize("fault", ["deleted", "bit flipped"])
async def test_wal_fault_after_kill_loses_only_moves_since_checkpoint(host, fault):
    bot = await host.start_bot()
    driver, move_count = await play_turns(host, 5)
    await wait_for_checkpoint(host)
    await driver.play_move()
    await bot.kill_process()
    wal = get_wal_path(host)
    if fault == "deleted":
        wal.unlink()
    elif content := bytearray(wal.read_bytes()):
        content[len(content) // 2] ^= 1
        wal.write_bytes(content)
    await host.start_bot()
    files.verify_integrity(host.database, "integrity_check")
    assert host.query_database(MOVE_COUNT)[0][0] >= move_count
    await driver.assert_playable()


@pytest.mark.parametrize("suffixes", [["-wal", "-shm"], ["-wal"], ["-shm"]], ids="".join)
async def test_deleted_wal_is_recovered_without_loss(host, suffixes):
    bot = await host.start_bot()
    driver, move_count = await play_turns(host, 3)
    for suffix in suffixes:
        Path(f"{host.database}{suffix}").unlink()
    await wait_until(lambda: len(bot.find_log_lines(" ready: ")) == 2)
    assert bot.find_log_lines("reopening the database")
    assert count_moves_in_file(host.database) == move_count
    await driver.assert_playable()
    assert (await host.run_cli("backup", "copy.db"))[0] == 0
    assert count_moves_in_file(host.directory / "copy.db") > move_count


async def test_backup_fails_while_bot_writes_to_deleted_wal(host):
    bot = await host.start_bot()
    await play_turns(host, 3)
    os.kill(bot.pid, signal.SIGSTOP)
    for suffix in ("-wal", "-shm"):
        Path(f"{host.database}{suffix}").unlink()
    code, lines = await host.run_cli("backup", "copy.db")
    assert code != 0 and "rain.db-wal" in lines[-1]
    assert not list(host.directory.glob("copy.db*"))

    await bot.kill_process()
    assert (await host.run_cli("backup", "copy.db"))[0] == 0


@pytest.mark.parametrize("signal_number", [signal.SIGCONT, signal.SIGTERM])
async def test_plain_copy_over_running_database_stops_bot_and_stays_intact(host, signal_number):
    await host.start_bot()
    driver, _ = await play_turns(host, 1)
    await host.bot.stop()
    content = host.database.read_bytes()
    bot = await host.start_bot()
    await play_turns(host, 2)
    await driver.assert_playable()
    os.kill(bot.pid, signal.SIGSTOP)
    host.database.write_bytes(content)
    host.advance_loop_clock(9)
    os.kill(bot.pid, signal_number)
    os.kill(bot.pid, signal.SIGCONT)
    assert await bot.wait_for_exit() == EXIT_CONFIG
    assert "deleted or replaced" in bot.lines[-1] and " restore`" in bot.lines[-1]
    assert host.database.read_bytes() == content

    await host.start_bot()
    files.verify_integrity(host.database, "integrity_check")
    assert driver.stored_tile_count == 2


async def test_touch_and_external_checkpoint_leave_bot_running(host):
    bot = await host.start_bot()
    driver, _ = await play_turns(host, 1)
    with closing(sqlite3.connect(host.database)) as db:
        db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    host.database.touch()
    await driver.assert_playable()
    await wait_for_checkpoint(host)
    assert await bot.stop() == 0


async def test_external_reader_delays_checkpoint_and_is_logged_once(host):
    bot = await host.start_bot()
    driver, _ = await play_turns(host, 1)
    with closing(sqlite3.connect(host.database)) as db:
        db.executescript(f"BEGIN; {MOVE_COUNT}")
        while not bot.find_log_lines("checkpoint blocked"):
            await driver.assert_playable()
            host.advance_loop_clock(9)
        for _ in range(3):
            host.advance_loop_clock(9)
            await driver.assert_playable()
    await wait_for_checkpoint(host)
    assert count_moves_in_file(host.database) == host.query_database(MOVE_COUNT)[0][0]
    assert len(bot.find_log_lines("checkpoint blocked")) == 1
