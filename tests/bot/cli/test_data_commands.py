"""`restore`, `status`, `export` and `forget`, on a real database."""

import asyncio
import json
import shutil
from datetime import UTC, datetime
from io import StringIO
from pathlib import Path

import pytest

from bot.cli.main import main
from gentle_rain.database import backups, files
from gentle_rain.database.connection import Database
from gentle_rain.privacy.retention import RetentionService
from tests.service_harness import GUILD_ID, ServiceHarness, make_invoker
from tests.traces import find_user_traces

A, B = make_invoker(1), make_invoker(2)
DATABASE = Path("rain.db")


@pytest.fixture(autouse=True)
async def populate_database(tmp_path, monkeypatch):
    """Create a database with one game from three days ago and one from today, and a backup."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("RAIN_DATABASE", str(DATABASE))
    async with Database.open(DATABASE) as database:
        harness = ServiceHarness(database)
        await RetentionService(database, harness.get_time).record_guild_join(GUILD_ID)
        harness.now = datetime.now(UTC)
        harness.advance_clock(days=-3)
        await harness.play_game(A, B)
        files.copy_database(DATABASE, Path("backup.db"))
        harness.advance_clock(days=3)
        await harness.start_game(A, B)


@pytest.fixture
def command(capsys):
    async def command(*arguments):
        code = await asyncio.to_thread(main, list(map(str, arguments)))
        return code, "".join(capsys.readouterr())

    return command


async def test_status_prints_counts_without_names_while_bot_runs(command, monkeypatch):
    monkeypatch.setenv("RAIN_BACKUPS", "off")
    assert "daily backups are off" in (await command("status"))[1]
    monkeypatch.delenv("RAIN_BACKUPS")
    monkeypatch.setenv("DISCORD_TOKEN", "a.secret.token")
    backups.create_backup(DATABASE, Path("backups"), datetime(2026, 1, 2, 3, 4, tzinfo=UTC))
    with files.lock_database(DATABASE):
        code, output = await command("status")
    fields = dict(line.split(": ") for line in output.splitlines())
    expected = {
        **{"servers": "1", "members": "2", "last backup": "2026-01-02 03:04 UTC"},
        **{"games in the last day": "1", "games in the last week": "2"},
    }
    assert (code, {name: fields[name] for name in expected}) == (0, expected)
    assert {"gentle-rain", "discord.py", "Python", "SQLite", "database"} <= fields.keys()
    assert not any(secret in output for secret in ("secret", A.name, str(GUILD_ID)))


async def test_export_works_while_bot_runs_and_never_overwrites(command):
    with files.lock_database(DATABASE):
        assert (await command("export", A.user_id, "a.json"))[0] == 0
    code, output = await command("export", B.user_id, "a.json")
    assert (code, "exists already" in output) == (1, True)
    [guild] = json.loads(Path("a.json").read_text())["servers"]
    assert (guild["name"], len(guild["games"])) == (A.name, 2)
    assert "Nothing is stored" in (await command("export", 5, "nobody.json"))[1]
    assert "can't be written" in (await command("export", 5, "no/directory.json"))[1]


@pytest.mark.parametrize(
    ("user_input", "flags", "expect_erasure"),
    [("", [], False), ("no\n", [], False), ("Yes\n", [], True), ("", ["--yes"], True)],
)
async def test_forget_requires_confirmation(
    command, monkeypatch, tmp_path, user_input, flags, expect_erasure
):
    monkeypatch.setattr("sys.stdin", StringIO(user_input))
    monkeypatch.setenv("RAIN_BACKUPS", "off")
    Path("backup.db").unlink()
    code, output = await command("forget", A.user_id, *flags)
    assert (code == 0, find_user_traces(tmp_path, A) == []) == (expect_erasure, expect_erasure)
    assert (A.name in output) == (not flags)
    assert find_user_traces(tmp_path, B)


@pytest.mark.parametrize("arguments", [("forget", A.user_id, "--yes"), ("restore", "backup.db")])
async def test_writing_commands_fail_while_bot_runs(command, arguments):
    before = DATABASE.read_bytes()
    with files.lock_database(DATABASE):
        code, output = await command(*arguments)
    assert (code, "stop the running bot" in output) == (1, True)
    assert DATABASE.read_bytes() == before


async def test_restore_keeps_replaced_database_for_undo(command):
    code, output = await command("restore", "backup.db")
    assert (code, "games in all: 1" in (await command("status"))[1]) == (0, True)
    [kept] = Path().glob("rain.db.before-restore-*")
    assert kept.name in output
    assert (await command("restore", kept))[0] == 0
    assert "games in all: 2" in (await command("status"))[1]


async def test_afresh_leaves_existing_database_unchanged(command):
    code, output = await command("afresh")
    assert (code, "exists already" in output) == (1, True)
    assert "games in all: 2" in (await command("status"))[1]


async def test_restore_defaults_to_newest_valid_backup(command):
    assert "found no backup" in (await command("restore"))[1]
    Path("backups").mkdir()
    shutil.copy("backup.db", "backups/rain-2026-01-02-000000Z.db")
    files.copy_database(DATABASE, Path("backups/rain-2026-01-01-000000Z.db"))
    Path("backups/rain-2026-01-03-000000Z.db").write_text("rubbish" * 999)
    code, output = await command("restore")
    assert (code, "01-03-000000Z.db is damaged" in output) == (0, True)
    assert "games in all: 1" in (await command("status"))[1]


async def test_restore_of_pre_upgrade_backup_erases_forgotten_user(command, monkeypatch):
    monkeypatch.setenv("RAIN_BACKUPS", "off")
    shutil.copy(Path(__file__).parents[2] / "data/release-0.1.db", DATABASE)
    await command("forget", A.user_id, "--yes")
    assert (await command("restore", "rain.db.v1.bak"))[0] == 0
    assert "rain.db" not in find_user_traces(Path(), A)
    assert "rain.db" in find_user_traces(Path(), B)


async def test_restore_replaces_corrupt_database(command):
    DATABASE.write_text("rubbish" * 999)
    assert (await command("restore", "backup.db"))[0] == 0
    assert "games in all: 1" in (await command("status"))[1]


@pytest.mark.parametrize(
    ("name", "expected_error"),
    [
        ("missing.db", "missing or empty"),
        ("empty.db", "missing or empty"),
        ("cut.db", "choose another backup"),
        (".", "not an ordinary file"),
        ("rain.db", "the bot's own database"),
    ],
)
async def test_restore_rejects_invalid_backup(command, name, expected_error):
    Path("empty.db").touch()
    Path("cut.db").write_bytes(Path("backup.db").read_bytes()[:20_000])
    before = DATABASE.read_bytes()
    code, output = await command("restore", name)
    assert (code, expected_error in output) == (1, True)
    assert DATABASE.read_bytes() == before


@pytest.mark.parametrize("arguments", [["status"], ["export", 5, "out"], ["forget", 5, "--yes"]])
async def test_data_commands_do_not_create_missing_database(command, arguments):
    for file in list(Path().iterdir()):
        file.unlink()
    assert "there is no database" in (await command(*arguments))[1]
    assert list(Path().iterdir()) == []


@pytest.mark.parametrize("release", ["0.1", "0.2"])
async def test_old_database_is_migrated_only_by_forget(command, release):
    shutil.copy(Path(__file__).parents[2] / f"data/release-{release}.db", DATABASE)
    before = DATABASE.read_bytes()
    code, output = await command("status")
    assert code == 0 and "games in all: " in output
    assert (await command("export", A.user_id, "out.json"))[0] == 0
    assert json.loads(Path("out.json").read_text())["servers"]
    assert DATABASE.read_bytes() == before
    assert "is forgotten" in (await command("forget", A.user_id, "--yes"))[1]
    assert "Nothing is stored" in (await command("forget", A.user_id, "--yes"))[1]
