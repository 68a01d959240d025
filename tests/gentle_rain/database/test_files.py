"""Tests of migrations, locking, and the rejection of unusable files."""

import os
import sqlite3
from contextlib import closing
from functools import partial
from pathlib import Path, PureWindowsPath

import pytest

from gentle_rain.database.files import (
    UnavailableDatabaseError,
    UnusableDatabaseError,
    load_migrations,
    lock_database,
    migrate_database,
    open_read_only,
    read_schema_version,
)

MIGRATIONS = load_migrations()
NEXT_MIGRATION = "ALTER TABLE communities ADD COLUMN motto TEXT;"


def execute_script(path, script):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(script)


def dump_database(path):
    with closing(sqlite3.connect(path)) as db:
        return list(db.iterdump()), db.execute("PRAGMA user_version").fetchone()


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "the lake's #1?.db"
    migrate_database(path, MIGRATIONS)
    execute_script(path, "INSERT INTO communities (id) VALUES (7)")
    return path


def test_migration_backs_up_database_first(path):
    before = dump_database(path)
    migrate_database(path, [*MIGRATIONS, NEXT_MIGRATION])
    assert dump_database(path.with_name(f"{path.name}.v{len(MIGRATIONS)}.bak")) == before
    assert read_schema_version(path, 99) == len(MIGRATIONS) + 1
    with closing(sqlite3.connect(path)) as db:
        assert db.execute("SELECT id, motto FROM communities").fetchall() == [(7, None)]


def test_failed_migration_leaves_database_unchanged(path):
    before = dump_database(path)
    with pytest.raises(UnusableDatabaseError, match="can't be upgraded"):
        migrate_database(
            path, [*MIGRATIONS, NEXT_MIGRATION, "DELETE FROM communities; SELECT * FROM nowhere;"]
        )
    assert dump_database(path) == before


def corrupt_pages(path):
    data = path.read_bytes()
    path.write_bytes(data[:8192] + b"\xa5" * 8192 + data[16384:])


@pytest.mark.parametrize(
    ("corrupt_file", "expected_message"),
    [
        (lambda path: execute_script(path, "PRAGMA user_version = 99"), "newer release"),
        (lambda path: execute_script(path, "PRAGMA application_id = 0"), "another program's"),
        (lambda path: path.write_text("a shopping list\n" * 99), "not a database"),
        (lambda path: path.write_text("x"), "not a database"),
        (lambda path: path.write_bytes(path.read_bytes()[:10_000]), "damaged"),
        (corrupt_pages, "damaged"),
    ],
)
def test_migration_rejects_unusable_file_unchanged(path, corrupt_file, expected_message):
    corrupt_file(path)
    before = path.read_bytes()
    with pytest.raises(UnusableDatabaseError, match=expected_message):
        migrate_database(path, MIGRATIONS)
    assert path.read_bytes() == before


def test_migration_of_locked_database_is_retryable(path, monkeypatch):
    with closing(sqlite3.connect(path)) as other:
        other.execute("BEGIN IMMEDIATE")
        monkeypatch.setattr(sqlite3, "connect", partial(sqlite3.connect, timeout=0))
        with pytest.raises(UnavailableDatabaseError, match="locked"):
            migrate_database(path, [*MIGRATIONS, NEXT_MIGRATION])
    migrate_database(path, [*MIGRATIONS, NEXT_MIGRATION])


def test_lock_database_is_exclusive_across_symlinks(path, tmp_path):
    alias = tmp_path / "alias.db"
    alias.symlink_to(path)
    with (
        lock_database(path),
        pytest.raises(UnusableDatabaseError, match="in use"),
        lock_database(alias),
    ):
        pass
    with lock_database(alias):
        pass


@pytest.mark.parametrize(
    ("name", "expected_message"),
    [("", "not an ordinary file"), ("no/rain.db", "directory is missing")],
)
def test_migration_unwritable_path_error_names_cause(tmp_path, name, expected_message):
    with pytest.raises(UnusableDatabaseError, match=expected_message):
        migrate_database(tmp_path / name, MIGRATIONS)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="no such files here")
def test_migration_rejects_named_pipe(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(UnusableDatabaseError, match="not an ordinary file"):
        migrate_database(tmp_path / "pipe", MIGRATIONS)


@pytest.mark.skipif(os.name == "nt", reason="the path would name a real network share")
def test_read_only_passes_unc_path_to_sqlite_unchanged(path, tmp_path, monkeypatch):
    unc_path = PureWindowsPath(r"\\nas\share\backups\rain.db")
    monkeypatch.chdir(tmp_path)
    path.rename(str(unc_path))  # on POSIX, a file name with backslashes
    monkeypatch.setattr(Path, "resolve", lambda _: unc_path)
    with open_read_only(path) as db:
        assert db.execute("SELECT id FROM communities").fetchall() == [(7,)]
