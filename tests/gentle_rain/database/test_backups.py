"""Tests of backup retention, and of the state of a restored database."""

from datetime import timedelta

import pytest

from gentle_rain.daily_post.service import DailyPostService
from gentle_rain.database import backups, files
from gentle_rain.database.connection import Database
from gentle_rain.errors import ErrorCode
from gentle_rain.participants import Permission
from tests.service_harness import CHANNEL_ID, expect_user_error, make_invoker

A = make_invoker(1, permissions=Permission.MANAGE)


async def test_daily_backup_deletes_only_oldest_backups(harness, tmp_path):
    directory = harness.database.backup_directory = tmp_path / "backups"
    directory.mkdir()
    unrelated_paths = {directory / "rain-mine.db", directory / "rain-two-2020-01-01-000000Z.db"}
    for unrelated_path in unrelated_paths:
        unrelated_path.touch()
    days = []
    for _ in range(9):
        days.append(harness.now)
        for hours in (23, 1):
            await backups.create_backup_if_due(harness.database, harness.now)
            harness.advance_clock(hours=hours)
    times_by_path = backups.list_daily_backups(tmp_path / "rain.db", directory)
    assert sorted(times_by_path.values()) == days[2:]
    assert set(directory.iterdir()) == {*times_by_path, *unrelated_paths}


def test_backup_retention_ignores_future_dates_and_restarts(harness, tmp_path):
    path, directory = tmp_path / "rain.db", tmp_path / "backups"
    times = [harness.now + timedelta(days=n) for n in range(7)]
    times += [times[-1] + timedelta(minutes=n) for n in range(1, 9)]
    for created_at in (harness.now + timedelta(days=400), *times):
        backups.create_backup(path, directory, created_at)
    assert sorted(backups.list_daily_backups(path, directory).values()) == times


def test_create_backup_deletes_backups_at_max_age_even_if_few_exist(harness, tmp_path):
    path, directory = tmp_path / "rain.db", tmp_path / "backups"
    times = [harness.now + timedelta(days=days) for days in (0, 1, 30)]
    for created_at in times:
        backups.create_backup(path, directory, created_at)
    assert sorted(backups.list_daily_backups(path, directory).values()) == times[1:]


async def test_restore_never_reuses_lost_game_ids(harness, tmp_path):
    files.copy_database(tmp_path / "rain.db", restored := tmp_path / "restored.db")
    lost = await harness.start_game(A)
    async with Database.open(restored) as database:
        await backups.finalize_restore(database, harness.now)
        harness.bind_database(database)
        await harness.start_game(A)
        assert (
            await expect_user_error(harness.session_service.play_move(A, lost.ref, None))
        ).code is ErrorCode.UNKNOWN_GAME


@pytest.mark.parametrize(("elapsed_hours", "expects_post"), [(1, False), (20, True), (22, False)])
async def test_restore_neither_repeats_nor_skips_daily_post(
    harness, tmp_path, elapsed_hours, expects_post
):
    harness.advance_clock(hours=-3)
    # due at 09:00, so today's post is pending
    await harness.set_settings(A, daily_channel=CHANNEL_ID)
    harness.advance_clock(hours=3 + elapsed_hours)
    files.copy_database(tmp_path / "rain.db", tmp_path / "restored.db")
    async with Database.open(tmp_path / "restored.db") as database:
        await backups.finalize_restore(database, harness.now)
        daily_posts = DailyPostService(database, harness.get_time)
        harness.advance_clock(hours=2)
        assert bool(await daily_posts.claim_due_post()) == expects_post
        harness.advance_clock(days=1)
        assert await daily_posts.claim_due_post()
