"""Tests that a scrub removes erased users from the files, and preserves all other rows."""

import asyncio
import sqlite3
from contextlib import closing, suppress
from dataclasses import replace

import pytest

from gentle_rain import members
from gentle_rain.database import connection, scrubbing
from gentle_rain.database.connection import execute_sql
from gentle_rain.database.scrubbing import scrub_database
from gentle_rain.privacy.erasure import ErasureService
from tests.service_harness import make_invoker, replace_channel_ref
from tests.traces import encode_user_markers, find_user_traces

A, B, C = make_invoker(1), make_invoker(2), make_invoker(3)


async def fetch_rows(database, sql):
    return [tuple(row) for row in await execute_sql(database.reader, sql)]


async def erase_user(harness, user):
    await ErasureService(harness.database, harness.get_time).erase_user(user.user_id)


async def create_fragmented_users(harness, size=1500):
    """Create and rename `size` users in random order, so that rows move between pages."""
    users = [make_invoker(n * 7919) for n in harness.rng.sample(range(3, 5000), size)]
    for user in users:
        await harness.set_preferences(user, pings=False)
    for user in users[::3]:
        await harness.set_preferences(replace(user, name=user.name + " renamed"), pings=True)
    return users


async def test_scrub_removes_erased_user_from_all_files(harness, tmp_path):
    users = await create_fragmented_users(harness)
    await harness.play_game(*users[:3])
    await harness.start_game(replace_channel_ref(users[0], scope_id=5, channel_id=6))
    for user in users[:40]:
        assert find_user_traces(tmp_path, user)
        await erase_user(harness, user)
        await scrub_database(harness.database)
        assert find_user_traces(tmp_path, user) == []
    assert (
        await members.fetch_preferences(harness.database.reader, users[41].user_id)
    ).pings is False
    assert await fetch_rows(harness.database, "PRAGMA integrity_check") == [("ok",)]


async def test_scrub_removes_stale_row_copies(harness, tmp_path):
    users = await create_fragmented_users(harness)
    await harness.database.checkpoint_wal()
    data = (tmp_path / "rain.db").read_bytes()
    # An id occurs once each in `identities`, in its index, and in `preferences`.
    duplicated_users = [
        m for m in users if sum(data.count(mark) for mark in encode_user_markers(m)[2:]) > 3
    ]
    for user in duplicated_users:
        await erase_user(harness, user)
    await harness.database.checkpoint_wal()
    traceable_users = [user for user in duplicated_users if find_user_traces(tmp_path, user)]
    assert traceable_users
    await scrub_database(harness.database)
    assert [user for user in traceable_users if find_user_traces(tmp_path, user)] == []


@pytest.mark.parametrize("parent", scrubbing.PERSONAL_DATA_TABLES)
async def test_scrub_preserves_child_rows_and_cascades(harness, parent):
    for user in (A, B, C):
        await harness.set_preferences(user, confirm=True)
    async with harness.database.begin_transaction() as db:
        await execute_sql(db, f"CREATE TABLE badges (owner REFERENCES {parent} ON DELETE CASCADE)")
        await execute_sql(db, f"INSERT INTO badges SELECT rowid FROM {parent}")
        await execute_sql(db, f"CREATE INDEX by_member ON {parent} (user_id)")
    for user, expected_count in ((A, 2), (B, 1)):  # the second shows that it cascades still
        await erase_user(harness, user)
        await scrub_database(harness.database)
        assert await fetch_rows(harness.database, "SELECT count(*) FROM badges") == [
            (expected_count,)
        ]
    assert await fetch_rows(harness.database, "PRAGMA foreign_key_check") == []
    owner = await fetch_rows(
        harness.database, "SELECT tbl_name FROM sqlite_schema WHERE name = 'by_member'"
    )
    assert owner == [(parent,)]


async def test_scrub_preserves_concurrent_writes(harness, tmp_path):
    users = await create_fragmented_users(harness)
    names = "SELECT type, name FROM sqlite_schema ORDER BY name"
    schema = await fetch_rows(harness.database, names)
    erased_users, unused_users = [users.pop()], iter(users)
    await erase_user(harness, erased_users[0])
    scrub_task = asyncio.create_task(scrub_database(harness.database))
    changed = []
    while not scrub_task.done():
        changed += [
            replace(next(unused_users), name="new name"),
            make_invoker(100_000_000 + len(changed)),
        ]
        for user in changed[-2:]:
            await harness.set_preferences(user, confirm=True)
        erased_users.append(next(unused_users))
        await erase_user(harness, erased_users[-1])
    await scrub_task
    await scrub_database(harness.database)

    assert len(erased_users) > 1
    confirm_users_sql = (
        "SELECT user_id, name FROM identities JOIN preferences USING (user_id) WHERE confirm"
    )
    assert set(await fetch_rows(harness.database, confirm_users_sql)) == {
        (m.user_id, m.name) for m in changed
    }
    expected_ids = {m.user_id for m in users + changed} - {m.user_id for m in erased_users}
    for table_name in scrubbing.PERSONAL_DATA_TABLES:
        assert {
            id_
            for (id_,) in await fetch_rows(harness.database, f"SELECT user_id FROM {table_name}")
        } == expected_ids
    assert [user for user in erased_users if find_user_traces(tmp_path, user)] == []
    assert await fetch_rows(harness.database, names) == schema


async def test_interrupted_scrub_loses_no_rows_and_resumes(harness, tmp_path, monkeypatch):
    async def execute_or_fail(db, sql, values=()):
        if next(statement_budget, None) is None:
            raise sqlite3.OperationalError("disk full")
        return await execute_sql(db, sql, values)

    await harness.set_preferences(B, confirm=True)
    for statement_count in range(200):
        await harness.set_preferences(A, confirm=True)
        await erase_user(harness, A)
        statement_budget, finished = iter(range(statement_count)), False
        with monkeypatch.context() as patch, suppress(sqlite3.OperationalError):
            patch.setattr(scrubbing, "execute_sql", execute_or_fail)
            await scrub_database(harness.database)
            finished = True
        async with harness.database.acquire_writer() as db:
            assert (await execute_sql(db, "PRAGMA foreign_keys"))[0][0] == 1
        await scrub_database(harness.database)
        assert find_user_traces(tmp_path, A) == []
        assert await fetch_rows(harness.database, "SELECT name FROM identities") == [(B.name,)]
        assert await fetch_rows(harness.database, "SELECT user_id FROM preferences") == [
            (B.user_id,)
        ]
        if finished:
            break
    assert finished and statement_count > 10


async def test_scrub_drops_temporary_tables_of_release_0_3(harness, tmp_path):
    await harness.set_preferences(A, confirm=True)
    async with harness.database.acquire_writer() as db:
        await execute_sql(db, "CREATE TABLE identities_twin AS SELECT * FROM identities")
        await execute_sql(db, "CREATE TABLE preferences_old AS SELECT * FROM preferences")
    await erase_user(harness, A)
    await scrub_database(harness.database)
    assert find_user_traces(tmp_path, A) == []


async def test_scrub_stays_pending_during_external_read(harness, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(connection, "MAX_CHECKPOINT_ATTEMPTS", 2)
    monkeypatch.setattr(connection, "BUSY_TIMEOUT_SECONDS", 0.01)
    await harness.set_preferences(A, confirm=True)
    with closing(sqlite3.connect(tmp_path / "rain.db", isolation_level=None)) as backup:
        backup.execute("BEGIN")
        backup.execute("SELECT count(*) FROM identities").fetchall()
        await erase_user(harness, A)
        await scrub_database(harness.database)
        assert "another program is reading" in caplog.text
        assert find_user_traces(tmp_path, A)
    await scrub_database(harness.database)
    assert find_user_traces(tmp_path, A) == []
