"""Tests of transactions, checkpoints, and the distinction between storage errors and bugs."""

import asyncio
import sqlite3
from contextlib import closing

import pytest

from gentle_rain.database import files
from gentle_rain.database.connection import Database, StorageError, execute_sql

INSERT_NOTE_SQL = "INSERT INTO notes VALUES (?)"


@pytest.fixture
async def notes(database):
    async with database.acquire_writer() as db:
        await execute_sql(db, "CREATE TABLE notes (text TEXT UNIQUE)")

    async def read_notes(db=database.reader):
        return [text for (text,) in await execute_sql(db, "SELECT text FROM notes ORDER BY rowid")]

    return read_notes


async def test_reader_sees_no_uncommitted_rows(database, notes):
    async with database.begin_transaction() as db:
        await execute_sql(db, INSERT_NOTE_SQL, ("a",))
        assert (await notes(db), await notes()) == (["a"], [])
    assert await notes() == ["a"]


async def test_transaction_rolls_back_on_failed_statement(database, notes):
    with pytest.raises(sqlite3.IntegrityError):
        async with database.begin_transaction() as db:
            await execute_sql(db, INSERT_NOTE_SQL, ("a",))
            await execute_sql(db, INSERT_NOTE_SQL, ("a",))
    async with database.begin_transaction() as db:
        await execute_sql(db, INSERT_NOTE_SQL, ("b",))
    assert await notes() == ["b"]


async def test_transaction_rolls_back_on_exception(database, notes):
    with pytest.raises(LookupError):
        async with database.begin_transaction() as db:
            await execute_sql(db, INSERT_NOTE_SQL, ("a",))
            raise LookupError
    assert await notes() == []


@pytest.mark.parametrize(
    ("sql", "values"),
    [(INSERT_NOTE_SQL, ("a",)), (INSERT_NOTE_SQL, ()), ("SELECT nothing_here FROM notes", ())],
)
async def test_execute_sql_programming_error_is_not_storage_error(database, notes, sql, values):
    with pytest.raises(sqlite3.Error) as caught:
        async with database.begin_transaction() as db:
            await execute_sql(db, INSERT_NOTE_SQL, ("a",))
            await execute_sql(db, sql, values)
    assert not isinstance(caught.value, StorageError)


async def test_execute_sql_full_disk_raises_storage_error(database, notes):
    with pytest.raises(StorageError, match="full"):
        async with database.begin_transaction() as db:
            await execute_sql(db, "PRAGMA max_page_count = 1")
            await execute_sql(db, INSERT_NOTE_SQL, ("a" * 1_000_000,))


@pytest.mark.parametrize("synced", [True, False])
@pytest.mark.parametrize("method_name", ["begin_transaction", "acquire_writer"])
async def test_external_lock_disables_busy_timeout_until_next_write(
    database, notes, tmp_path, method_name, synced
):
    async def get_busy_timeout_ms():
        async with database.acquire_writer(synced=synced) as db:
            return (await execute_sql(db, "PRAGMA busy_timeout"))[0][0]

    default_timeout = await get_busy_timeout_ms()
    with closing(sqlite3.connect(tmp_path / "rain.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        for _ in range(12):
            with pytest.raises(StorageError, match="locked"):
                async with database.begin_transaction() as db:
                    await execute_sql(db, "SELECT 1")
            assert await get_busy_timeout_ms() == 0
    async with getattr(database, method_name)() as db:
        await execute_sql(db, INSERT_NOTE_SQL, ("a",))
    assert await get_busy_timeout_ms() == default_timeout > 0


async def test_unsynced_writer_never_syncs_or_checkpoints(database, notes):
    async with database.acquire_writer(synced=False) as db:
        await execute_sql(db, INSERT_NOTE_SQL, ("a",))
        assert (await execute_sql(db, "PRAGMA synchronous"))[0][0] == 1  # NORMAL
        assert (await execute_sql(db, "PRAGMA wal_autocheckpoint"))[0][0] == 0
        assert (await execute_sql(db, "PRAGMA secure_delete"))[0][0] == 1
    async with database.acquire_writer() as db:
        assert (await execute_sql(db, "PRAGMA synchronous"))[0][0] == 2  # FULL
        assert await notes(db) == await notes() == ["a"]


async def test_checkpoint_runs_only_on_writer(database, notes, tmp_path):
    statements = []
    await database.reader.set_trace_callback(statements.append)
    assert await database.checkpoint_wal()
    assert statements == ["SELECT pause_reader(0)"]
    assert (tmp_path / "rain.db-wal").stat().st_size == 0


async def test_checkpoint_succeeds_while_reader_and_writer_are_busy(database, notes):
    slow_query = """WITH RECURSIVE up(n) AS (SELECT count(*) FROM notes UNION ALL
                    SELECT n + 1 FROM up LIMIT 100000) SELECT count(*) FROM up"""

    async def read_forever():
        while True:
            await execute_sql(database.reader, slow_query)

    async def write_forever():
        while True:
            async with database.begin_transaction() as db:
                await execute_sql(db, "INSERT INTO notes VALUES (hex(randomblob(8)))")

    tasks = [asyncio.create_task(loop()) for loop in (read_forever, read_forever, write_forever)]
    try:
        for _ in range(5):
            await notes()
            assert await database.try_checkpoint()
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


async def test_connections_that_write_enable_fullfsync(tmp_path, monkeypatch):
    settings = []

    class RecordingConnection(sqlite3.Connection):
        def close(self):
            query = "SELECT * FROM pragma_fullfsync, pragma_checkpoint_fullfsync"
            settings.append(tuple(self.execute(query).fetchone()))
            super().close()

    def connect(path, original=sqlite3.connect, **options):
        is_read_only = "mode=ro" in str(path)
        factory = sqlite3.Connection if is_read_only else RecordingConnection
        return original(path, factory=factory, **options)

    monkeypatch.setattr(sqlite3, "connect", connect)
    async with Database.open(tmp_path / "new.db"):
        files.copy_database(tmp_path / "new.db", tmp_path / "copy.db")
    assert settings == [(1, 1)] * 5  # migration, copy, reader and both writers
