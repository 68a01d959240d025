"""A running bot's files: backups, manual restores, corruption, migrations and hosting panels."""

import asyncio
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

from bot.exits import EXIT_CONFIG, EXIT_FAILURE
from gentle_rain.database.files import load_migrations, migrate_database, read_schema_version
from tests.process.game_driver import GameDriver
from tests.process.host import wait_until

ROOT = Path(__file__).parents[3]


async def test_run_prints_invite_link_and_creates_due_backup(host):
    bot = await host.start_bot()
    await wait_until(lambda: bot.find_log_lines("backed up"))
    _, [link, *_] = await host.run_cli("invite")
    assert bot.find_log_lines(link.partition("&")[2])
    host.advance_clock(days=1, minutes=1)
    await wait_until(lambda: len(bot.find_log_lines("backed up")) == 2)
    assert len(list((host.directory / "backups").iterdir())) == 2

    await bot.kill_process()
    code, [line] = await host.run_cli("run", RAIN_BACKUPS="rain.db/backups")
    assert (code, "RAIN_BACKUPS" in line) == (EXIT_CONFIG, True)


async def test_backup_copied_next_to_stale_wal_is_rejected_until_restore(host):
    host.override_constants({"gentle_rain.database.file_watcher.CHECKPOINT_SECONDS": 3600})
    bot = await host.start_bot()
    driver = await GameDriver.create_with_game(host)
    assert (await host.run_cli("backup", "copy.db"))[0] == 0
    await driver.assert_playable()
    await bot.kill_process()
    shutil.copy(host.directory / "copy.db", host.database)
    for command in ("run", "doctor"):
        code, lines = await host.run_cli(command)
        assert code == EXIT_CONFIG
        assert any("rain.db-wal" in line and " restore`" in line for line in lines)
    assert (await host.run_cli("restore", "copy.db"))[0] == 0
    await host.start_bot()
    assert driver.stored_tile_count == 1


async def test_button_of_game_lost_in_manual_restore_does_not_affect_new_game(host):
    await host.start_bot()
    assert (await host.run_cli("backup", "copy.db"))[0] == 0
    driver = await GameDriver.create_with_game(host, 1)
    lost_message = driver.game_message
    await host.bot.stop()
    shutil.copy(host.directory / "copy.db", host.database)
    await host.start_bot()
    await driver.start_game()
    assert (
        await driver.run_interaction(driver.click_button(game_message=lost_message))
    ).ephemeral_text
    assert driver.stored_tile_count == 1


async def test_large_database_is_verified_after_start_and_corruption_stops_bot(host):
    migrate_database(host.database, load_migrations())
    with closing(sqlite3.connect(host.database)) as db:
        db.executescript("CREATE TABLE filler AS SELECT zeroblob(5000000)")
    with host.database.open("r+b") as file:
        file.seek(4096 * 1000)
        file.write(b"\xa5" * 4096)
    code, lines = await host.run_cli("run")
    assert code == EXIT_CONFIG
    assert any(" ready: " in line for line in lines)
    assert "is damaged" in lines[-1]


async def test_shutdown_during_migration_is_prompt_and_rolls_back(host):
    migrate_database(host.database, load_migrations())
    endless_migration = """CREATE TABLE half_done (n);
        WITH RECURSIVE up(n) AS (SELECT 1 UNION ALL SELECT n FROM up) SELECT count(*) FROM up;"""
    script = host.directory / "next_release.py"
    script.write_text(
        "from gentle_rain.database import connection, files\n"
        f"connection.load_migrations = lambda: [*files.load_migrations(), {endless_migration!r}]\n"
        "import bot.cli.run\nbot.cli.run.FORCED_EXIT_SECONDS = 0\n"
        "from bot.cli.main import main\nmain(['run'])\n"
    )
    bot = await host.launch_process(script=script)
    await wait_until(lambda: list(host.directory.glob("rain.db.v*.bak")))
    assert await bot.stop() == 0
    assert read_schema_version(host.database, 99) == len(load_migrations())
    assert host.query_database("SELECT 1 FROM sqlite_schema WHERE name = 'half_done'") == []


async def test_worker_start_failure_is_reported_to_host_and_users(host):
    (host.directory / "no worker").touch()
    await host.start_bot()
    driver = await GameDriver.create_with_game(host, 1, mode="zen")
    assert (
        "are unavailable"
        in (await driver.run_interaction(driver.click_button("Hint"))).ephemeral_text
    )
    await driver.assert_playable()
    code, lines = await host.run_cli("doctor")
    [failed] = [line for line in lines if line.startswith("FAIL")]
    assert (code, "worker: a second process can't be started" in failed) == (EXIT_FAILURE, True)


async def test_documented_entry_file_runs_as_script(tmp_path):
    assert "`bot/__main__.py`" in (ROOT / "docs/hosting.md").read_text(encoding="utf-8")
    libraries = [path for path in sys.path if path.endswith("site-packages")]
    # With -S, Python has the libraries but not the project's own installation.
    child = await asyncio.create_subprocess_exec(
        *(sys.executable, "-S", ROOT / "bot/__main__.py"),
        cwd=tmp_path,
        env={"PYTHONPATH": ":".join(libraries)},
        stderr=asyncio.subprocess.PIPE,
    )
    _, stderr = await child.communicate()
    assert b"DISCORD_TOKEN is not set" in stderr
