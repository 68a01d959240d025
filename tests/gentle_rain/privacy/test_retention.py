"""Tests of how long a scope's data is retained, with and without the bot in the guild."""

import logging

import pytest

from gentle_rain import members
from gentle_rain.database.connection import execute_sql
from gentle_rain.database.scrubbing import scrub_database
from gentle_rain.participants import ScopeKind
from gentle_rain.privacy.erasure import ErasureService
from gentle_rain.privacy.retention import RetentionService, delete_scope_batch, mark_guilds_present
from tests.every_kind import play_all_variants
from tests.service_harness import GUILD_ID, make_invoker, replace_channel_ref
from tests.traces import find_user_traces

A, B = make_invoker(1), make_invoker(2)


@pytest.fixture
def retention(harness):
    return RetentionService(harness.database, harness.get_time)


async def run_retention_sweep(harness, *guild_ids):
    retention = RetentionService(harness.database, harness.get_time)
    await retention.reconcile_guilds(lambda: set(guild_ids))
    await retention.delete_expired_scopes()
    await scrub_database(harness.database)


async def count_games(harness, scope_id=GUILD_ID):
    sql = "SELECT count(*) FROM games WHERE community_id = ?"
    return (await execute_sql(harness.database.reader, sql, (scope_id,)))[0][0]


async def test_only_removed_guild_data_is_deleted_after_thirty_days(
    harness, retention, tmp_path, caplog
):
    caplog.set_level(logging.INFO)
    for invoker in (A, B):
        await harness.set_preferences(invoker, confirm=True)
    await harness.play_legacy_team_daily(A, B)
    open_session = await harness.start_game(A, B)
    await harness.play_game(replace_channel_ref(B, scope_id=5, channel_id=6))
    await retention.record_guild_removal(GUILD_ID)
    harness.advance_clock(days=30, seconds=-1)
    await run_retention_sweep(harness, 5)
    assert await count_games(harness) == 2
    assert await harness.session_finder.get_session(open_session.id) == open_session
    harness.advance_clock(seconds=1)
    await run_retention_sweep(harness, 5)
    assert await count_games(harness) == 0
    assert await members.fetch_player_id(harness.database.reader, GUILD_ID, B.user_id) is None
    assert find_user_traces(tmp_path, A) == []
    assert await count_games(harness, 5) == 1
    assert (await members.fetch_preferences(harness.database.reader, B.user_id)).confirm
    assert f"open game deleted: game_id={open_session.id} scope_id={GUILD_ID}" in caplog.text
    assert f"data deleted: scope_id={GUILD_ID} reason=removed" in caplog.text


async def test_guild_data_is_kept_if_bot_rejoins(harness, retention):
    await harness.play_game(A)
    await retention.record_guild_removal(GUILD_ID)
    harness.advance_clock(days=29)
    await run_retention_sweep(harness, GUILD_ID)
    harness.advance_clock(days=29)
    await run_retention_sweep(harness)
    assert await count_games(harness) == 1


async def test_idle_guild_with_bot_is_kept(harness):
    await harness.play_game(A)
    harness.advance_clock(days=1000)
    await run_retention_sweep(harness, GUILD_ID)
    assert await count_games(harness) == 1


async def test_start_with_test_token_ends_nothing_and_is_reverted_by_next_start(harness):
    session = await harness.start_game(A, B)
    await run_retention_sweep(harness, GUILD_ID)
    harness.advance_clock(days=400)
    await run_retention_sweep(harness, 77)
    harness.advance_clock(days=60)
    await run_retention_sweep(harness, GUILD_ID)
    assert await harness.session_finder.get_session(session.id) == session
    await run_retention_sweep(harness)  # a real removal gets its full thirty days
    harness.advance_clock(days=29)
    await run_retention_sweep(harness)
    assert await harness.session_finder.get_session(session.id) == session


async def test_move_after_removal_extends_retention_to_one_year(harness, retention):
    await harness.start_game(A)
    await retention.record_guild_removal(GUILD_ID)
    harness.advance_clock(days=10)
    await harness.play_turn(A)
    harness.advance_clock(days=365, seconds=-1)
    await run_retention_sweep(harness)
    assert await count_games(harness) == 1
    harness.advance_clock(seconds=1)
    await run_retention_sweep(harness)
    assert await count_games(harness) == 0


@pytest.mark.parametrize("kind", ScopeKind)
async def test_scope_without_bot_is_deleted_one_year_after_last_move(harness, kind):
    invoker = make_invoker(1, kind=kind)
    await harness.start_game(invoker)
    await run_retention_sweep(harness)
    harness.advance_clock(days=300)
    await harness.play_turn(invoker)
    harness.advance_clock(days=365, seconds=-1)
    await run_retention_sweep(harness)
    assert await count_games(harness) == 1
    harness.advance_clock(seconds=1)
    await run_retention_sweep(harness)
    assert await execute_sql(harness.database.reader, "SELECT * FROM communities") == []


async def test_scope_deletion_leaves_no_orphan_rows(harness, monkeypatch):
    monkeypatch.setattr("gentle_rain.privacy.retention.GAME_BATCH_SIZE", 2)
    monkeypatch.setattr("gentle_rain.privacy.retention.PLAYER_BATCH_SIZE", 2)
    await play_all_variants(harness)
    async with harness.database.acquire_writer() as db:
        await execute_sql(db, "INSERT INTO strike_requests SELECT id, 1, 0 FROM players")

    async def check_tables_empty():
        db = harness.database.reader
        tables = await execute_sql(db, "SELECT name FROM sqlite_schema WHERE type = 'table'")
        return {name: not await execute_sql(db, f"SELECT 1 FROM {name}") for (name,) in tables}

    assert not any((await check_tables_empty()).values())
    await run_retention_sweep(harness)
    harness.advance_clock(days=365)
    await run_retention_sweep(harness)
    nonempty_tables = {name for name, empty in (await check_tables_empty()).items() if not empty}
    assert nonempty_tables == {"metadata", "sqlite_sequence", "rounds"}
    assert (
        await execute_sql(harness.database.reader, "SELECT 1 FROM rounds WHERE day IS NULL") == []
    )


async def test_erased_user_bot_dm_is_deleted_at_next_sweep(harness):
    await harness.play_game(make_invoker(1, 5, 5, kind=ScopeKind.BOT_DM))
    await harness.play_game(make_invoker(1, 6, 6, kind=ScopeKind.FRIENDS_DM))
    await harness.play_game(make_invoker(2, 7, 7, kind=ScopeKind.BOT_DM))
    await ErasureService(harness.database, harness.get_time).erase_user(A.user_id)
    await run_retention_sweep(harness)
    assert [await count_games(harness, dm) for dm in (5, 6, 7)] == [0, 1, 1]


@pytest.mark.parametrize("activity", ["a new game", "the bot's return"])
async def test_scope_deletion_stops_on_new_activity(harness, retention, monkeypatch, activity):
    for _ in range(3):
        await harness.play_game(A)
    await retention.record_guild_removal(GUILD_ID)
    harness.advance_clock(days=31)
    monkeypatch.setattr("gentle_rain.privacy.retention.GAME_BATCH_SIZE", 1)

    async def delete_batch_then_add_activity(db, scope_id):
        done = await delete_scope_batch(db, scope_id)
        if activity == "a new game":
            await members.upsert_player(db, B, harness.now)
        else:
            await mark_guilds_present(db, [GUILD_ID])
        return done

    monkeypatch.setattr(
        "gentle_rain.privacy.retention.delete_scope_batch", delete_batch_then_add_activity
    )
    await run_retention_sweep(harness)
    assert await count_games(harness) == 2
