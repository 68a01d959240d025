"""Strike all as a stored request: its batches, interruptions and replacement."""

import asyncio
import sqlite3

import pytest

from gentle_rain.database.connection import execute_sql
from gentle_rain.leaderboard.stats import StatsService
from gentle_rain.leaderboard.strikes import StrikeService
from gentle_rain.participants import Permission
from tests.service_harness import make_invoker

A, B = make_invoker(1), make_invoker(2)
MANAGER = make_invoker(9, permissions=Permission.MANAGE)
GAME_COUNT = 6


@pytest.fixture
async def player_id(harness, monkeypatch):
    """A player whose `GAME_COUNT` games take a first batch of one and three more batches."""
    monkeypatch.setattr("gentle_rain.leaderboard.strikes.FIRST_BATCH_SIZE", 1)
    monkeypatch.setattr("gentle_rain.leaderboard.strikes.BATCH_SIZE", 2)
    monkeypatch.setattr("gentle_rain.leaderboard.strikes.BATCHES_PER_CHECKPOINT", 2)
    for _ in range(GAME_COUNT):
        session = await harness.play_game(A)
    return session.team[0]


def create_service(harness):
    return StrikeService(harness.database, harness.get_time)


async def fetch_progress(harness, player_id):
    stats = await StatsService(harness.database, harness.get_time).get_stats(MANAGER, player_id)
    return stats.pending_strike, stats.struck


async def write_sql(harness, sql):
    async with harness.database.acquire_writer() as db:
        await execute_sql(db, sql)


async def test_interrupted_request_is_resumed_by_a_new_service(harness, player_id):
    assert await create_service(harness).strike_all_games(MANAGER, player_id, struck=True)
    await write_sql(
        harness,
        """CREATE TEMPORARY TRIGGER fault AFTER UPDATE ON results WHEN new.game_id = 5
           BEGIN SELECT raise(FAIL, 'injected'); END""",
    )
    with pytest.raises(sqlite3.IntegrityError, match="injected"):
        await create_service(harness).complete_request(player_id)
    assert await fetch_progress(harness, player_id) == (True, 3)
    await write_sql(harness, "DROP TRIGGER fault")
    await create_service(harness).complete_all_requests()
    assert await fetch_progress(harness, player_id) == (None, GAME_COUNT)


@pytest.mark.parametrize(("last_struck", "expected_count"), [(True, GAME_COUNT), (False, 0)])
async def test_latest_request_replaces_one_in_progress(
    harness, player_id, last_struck, expected_count
):
    service = create_service(harness)

    async def strike_and_complete(struck):
        await service.strike_all_games(MANAGER, player_id, struck=struck)
        await service.complete_request(player_id)

    await strike_and_complete(last_struck)
    await service.strike_all_games(MANAGER, player_id, struck=not last_struck)
    await asyncio.gather(service.complete_request(player_id), strike_and_complete(last_struck))
    assert await fetch_progress(harness, player_id) == (None, expected_count)


async def test_other_write_waits_for_one_batch_at_most(harness, player_id):
    service = create_service(harness)
    await service.strike_all_games(MANAGER, player_id, struck=True)

    async def count_struck_games():
        async with harness.database.begin_transaction() as db:
            [(struck_count,)] = await execute_sql(db, "SELECT sum(struck) FROM results")
        return struck_count

    *_, struck_count = await asyncio.gather(
        service.complete_request(player_id),
        service.complete_all_requests(),
        service.complete_request(player_id),
        count_struck_games(),
    )
    assert struck_count == 3


async def test_request_that_fits_the_first_batch_is_complete_at_once(harness):
    [player_id] = (await harness.play_game(B)).team
    assert not await create_service(harness).strike_all_games(MANAGER, player_id, struck=True)
    assert await fetch_progress(harness, player_id) == (None, 1)
