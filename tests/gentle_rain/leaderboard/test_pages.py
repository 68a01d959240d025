"""Tests of leaderboard ranking, and of striking and restoring games."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from gentle_rain import members
from gentle_rain.database.connection import Database
from gentle_rain.errors import ErrorCode
from gentle_rain.leaderboard.pages import LeaderboardService, PageRef, Period
from gentle_rain.leaderboard.stats import StatsService
from gentle_rain.leaderboard.strikes import StrikeService
from gentle_rain.participants import Permission, ScopeKind
from gentle_rain.sessions.kinds import Mode, Seating
from gentle_rain.streaks import Streak
from tests.service_harness import (
    ServiceHarness,
    expect_user_error,
    make_invoker,
    replace_channel_ref,
)

A, B, C, D = map(make_invoker, range(1, 5))
MANAGER = make_invoker(9, permissions=Permission.MANAGE)
RELEASE_DATABASE = Path(__file__).parents[2] / "data/release-0.1.db"


@pytest.fixture
def leaderboards(harness):
    return LeaderboardService(harness.database, harness.get_time)


async def fetch_rows(leaderboards, period=Period.ALL, invoker=MANAGER):
    return (await leaderboards.get_page(invoker, PageRef(period))).rows


async def fetch_struck_game_ids(leaderboards):
    return {row.game_id for row in await fetch_rows(leaderboards, Period.STRUCK)}


async def fetch_player_id(harness, invoker):
    return await members.fetch_player_id(
        harness.database.reader, invoker.channel_ref.scope_id, invoker.user_id
    )


@pytest.fixture
def statistics(harness):
    return StatsService(harness.database, harness.get_time)


@pytest.fixture
def strikes(harness):
    return StrikeService(harness.database, harness.get_time)


async def play_daily_with_score(harness, *team, score):
    """Play the daily as `team`, then overwrite its score, since a day has only one shuffle."""
    session = await harness.play_legacy_team_daily(*team)
    async with harness.database.begin_transaction() as db:
        await db.execute("UPDATE results SET score = ? WHERE game_id = ?", (score, session.id))
    return session


async def test_strike_requires_manage_permission_in_same_guild(
    harness, leaderboards, statistics, strikes
):
    session = await harness.play_game(A)
    player_id = await fetch_player_id(harness, A)
    for use_case in (
        leaderboards.strike_game(B, session.id, struck=True),
        leaderboards.get_page(B, PageRef(Period.STRUCK)),
        strikes.strike_all_games(B, player_id, struck=True),
        strikes.strike_all_games(A, player_id, struck=False),
    ):
        assert (await expect_user_error(use_case)).code is ErrorCode.NEEDS_MANAGER
    outsider = replace_channel_ref(MANAGER, scope_id=5)
    await leaderboards.strike_game(outsider, session.id, struck=True)
    assert (
        await expect_user_error(harness.history.get_finished_session(outsider, session.id))
    ).code is ErrorCode.NO_FINISHED_GAME
    for use_case in (
        strikes.strike_all_games(outsider, player_id, struck=True),
        statistics.get_stats(outsider, player_id),
    ):
        assert (await expect_user_error(use_case)).code is ErrorCode.UNKNOWN_PLAYER
    assert len(await fetch_rows(leaderboards)) == 1


async def test_daily_leaderboard_ties_share_rank(harness, leaderboards):
    sessions = [
        await play_daily_with_score(harness, *t, score=s)
        for t, s in (([C], 14), ([A, D], 15), ([B], 15))
    ]
    rows = await fetch_rows(leaderboards, Period.DAILY)
    assert [(row.rank, row.score) for row in rows] == [(1, 15), (1, 15), (3, 14)]
    assert [(await leaderboards.get_ranking(session)).rank for session in sessions] == [3, 1, 1]


async def test_daily_week_sums_each_members_best_five_days(harness, leaderboards):
    harness.advance_clock(days=-3)  # to a Sunday, which is in the week before
    await play_daily_with_score(harness, A, score=21)
    for day, score in enumerate((3, 10, 11, 2, 12, 13, 14)):
        harness.advance_clock(days=1)
        await play_daily_with_score(harness, *([A, B] if day < 2 else [A]), score=score)
    practice = await harness.start_game(A, mode=Mode.DAILY, who=Seating.PRIVATE)
    await harness.finish_game(practice, [A])
    await harness.play_game(C, case="perfect-21")
    rows = await fetch_rows(leaderboards, Period.DAILY_WEEK)
    assert [(r.rank, r.team[0].name, r.score, r.games) for r in rows] == [
        (1, A.name, 60, 5),
        (2, B.name, 13, 2),
    ]
    harness.advance_clock(days=1)
    assert await fetch_rows(leaderboards, Period.DAILY_WEEK) == ()


async def test_strike_all_clears_leaderboards_and_undo_restores_only_its_games(
    harness, leaderboards, statistics, strikes, monkeypatch
):
    monkeypatch.setattr("gentle_rain.leaderboard.strikes.FIRST_BATCH_SIZE", 3)
    earlier, solo_game, shared_game = [
        await harness.play_game(*team) for team in ([A], [A], [A, B])
    ]
    daily_game = await harness.play_game(A, mode=Mode.DAILY)
    await harness.play_game(B)
    await leaderboards.strike_game(MANAGER, earlier.id, struck=True)
    player_id = await fetch_player_id(harness, A)
    for _ in range(2):
        await strikes.strike_all_games(MANAGER, player_id, struck=True)
        await strikes.complete_request(player_id)
    assert await fetch_struck_game_ids(leaderboards) == {
        earlier.id,
        solo_game.id,
        shared_game.id,
        daily_game.id,
    }
    for period in set(Period) - {Period.STRUCK}:
        assert (await leaderboards.get_page(A, PageRef(period))).own_row is None
    stats = await statistics.get_stats(A, player_id)
    assert (stats.games, stats.struck, stats.struck_together, stats.strikable) == (0, 4, 3, 0)

    await leaderboards.strike_game(MANAGER, solo_game.id, struck=False)
    await leaderboards.strike_game(MANAGER, solo_game.id, struck=True)
    await strikes.strike_all_games(MANAGER, player_id, struck=False)
    await strikes.complete_request(player_id)
    assert await fetch_struck_game_ids(leaderboards) == {earlier.id, solo_game.id}


@pytest.mark.parametrize("undo_order", [(A, B), (B, A)], ids=["in order", "backwards"])
async def test_game_of_two_struck_members_is_restored_by_second_undo(
    harness, leaderboards, statistics, strikes, undo_order
):
    shared_game = await harness.play_game(A, B)
    for invoker in (A, B):
        stats = await statistics.get_stats(MANAGER, await fetch_player_id(harness, invoker))
        assert stats.strikable == 1
        await strikes.strike_all_games(
            MANAGER, await fetch_player_id(harness, invoker), struck=True
        )
    for invoker, still_struck in zip(undo_order, ({shared_game.id}, set()), strict=True):
        await strikes.strike_all_games(
            MANAGER, await fetch_player_id(harness, invoker), struck=False
        )
        assert await fetch_struck_game_ids(leaderboards) == still_struck


async def test_added_private_game_is_listed_and_each_dm_has_own_leaderboard(harness, leaderboards):
    dm, other_dm = (make_invoker(1, n, n, kind=ScopeKind.FRIENDS_DM) for n in (5, 6))
    private = await harness.finish_game(await harness.start_game(A, who=Seating.PRIVATE), [A])
    await harness.history.add_to_leaderboard(A, private.id)
    in_dm = await harness.play_game(dm)
    for invoker, games in ((B, [private.id]), (dm, [in_dm.id]), (other_dm, [])):
        assert [row.game_id for row in await fetch_rows(leaderboards, invoker=invoker)] == games


async def test_streak_from_other_scope_is_visible_only_to_its_member(harness, statistics):
    await harness.play_game(A, mode=Mode.DAILY)
    player_id = await fetch_player_id(harness, A)
    assert (await statistics.get_stats(B, player_id)).streak == Streak(1, 1)
    harness.advance_clock(days=1)
    await harness.play_game(replace_channel_ref(A, scope_id=5, channel_id=6), mode=Mode.DAILY)
    assert [(await statistics.get_stats(reader, player_id)).streak for reader in (A, B)] == [
        Streak(2, 2),
        Streak(),
    ]


async def test_name_change_applies_only_to_its_scope(harness, leaderboards):
    elsewhere = replace_channel_ref(A, scope_id=5, channel_id=6)
    await harness.play_game(A)
    await harness.play_game(elsewhere)
    assert (await fetch_rows(leaderboards, invoker=replace(A, name="New")))[0].team[0].name == "New"
    [row] = await fetch_rows(leaderboards, invoker=replace_channel_ref(B, scope_id=5))
    assert row.team[0].name == A.name


async def test_release_0_1_results_survive_strike_all_and_undo(tmp_path):
    async with Database.open(Path(shutil.copy(RELEASE_DATABASE, tmp_path))) as database:
        harness = ServiceHarness(database)
        harness.advance_clock(hours=1)
        leaderboards = LeaderboardService(database, harness.get_time)
        statistics = StatsService(database, harness.get_time)
        strikes = StrikeService(database, harness.get_time)
        player_id = await fetch_player_id(harness, A)
        await strikes.strike_all_games(MANAGER, player_id, struck=True)
        assert [row.score for row in await fetch_rows(leaderboards)] == [8]
        await strikes.strike_all_games(MANAGER, player_id, struck=False)

        async def fetch_teams(period):
            rows = await fetch_rows(leaderboards, period)
            return [(row.rank, {player.name for player in row.team}) for row in rows]

        assert [row.score for row in await fetch_rows(leaderboards)] == [12, 8, 6]
        assert await fetch_teams(Period.ALL) == [
            (1, {A.name, B.name}),
            (2, {B.name, None}),
            (3, {A.name}),
        ]
        assert await fetch_teams(Period.STRUCK) == [(1, {C.name})]
        assert await fetch_teams(Period.DAILY) == [(1, {A.name, C.name})]
        assert await fetch_teams(Period.DAILY_WEEK) == [(1, {A.name}), (1, {C.name})]
        stats = await statistics.get_stats(A, player_id)
        assert (stats.games, stats.ranked, stats.par_games, stats.streak.current) == (6, 3, 1, 1)
