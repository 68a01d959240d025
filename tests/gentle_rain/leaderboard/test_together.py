"""Tests that compare the Together leaderboard with a naive recount of the played games."""

from collections import defaultdict
from datetime import UTC, date, datetime, timedelta
from itertools import product
from zoneinfo import ZoneInfo

import pytest

from gentle_rain import streaks
from gentle_rain.database.connection import execute_sql
from gentle_rain.leaderboard.pages import LeaderboardService, PageRef, Period, TeamSize
from gentle_rain.leaderboard.stats import StatsService
from gentle_rain.participants import Permission
from gentle_rain.privacy.erasure import ErasureService
from gentle_rain.sessions.kinds import Mode, Seating
from gentle_rain.sessions.models import Confirmed, get_choices
from gentle_rain.streaks import Streak
from tests.service_harness import GUILD_ID, FastServiceHarness, make_invoker

A, B = make_invoker(0), make_invoker(1)
MANAGER = make_invoker(99, permissions=Permission.MANAGE)
TOGETHER = PageRef(Period.TOGETHER)
BERLIN, TICK = ZoneInfo("Europe/Berlin"), timedelta(milliseconds=1)
# Berlin's clocks go forward on 29 March.
MIDNIGHTS = [datetime(2026, *day, tzinfo=BERLIN) for day in ((3, 1), (3, 29), (3, 30), (4, 1))]
TIMES = [
    m.astimezone(UTC) + step for m in MIDNIGHTS for step in (-TICK, 0 * TICK, timedelta(hours=12))
]


@pytest.fixture
def harness(database):
    return FastServiceHarness(database)


@pytest.fixture
def leaderboards(harness):
    return LeaderboardService(harness.database, harness.get_time)


def compute_daily_bests(sessions, zone, month):
    """Return each player's best blossom count on each day of `month`."""
    days = defaultdict(dict)
    for game_session in sorted(sessions, key=lambda game_session: game_session.moved_at):
        day, blossoms = (
            game_session.moved_at.astimezone(zone).date(),
            len(game_session.game.lake.blossoms),
        )
        if day.month == month:
            for player in game_session.team:
                days[player][day] = max(blossoms, days[player].get(day, 0))
    return days


async def assert_board_matches_recount(harness, leaderboards, sessions, zone):
    sessions = [
        await harness.session_finder.get_session(game_session.id) for game_session in sessions
    ]
    players = {
        player.id: player for game_session in sessions for player in game_session.players.values()
    }
    for month, reader in product((2, 3, 4), (A, B)):
        days = compute_daily_bests(sessions, zone, month)
        sums = {player: sum(earned.values()) for player, earned in days.items()}
        rows = []
        for number in range(max(1, -(-len(sums) // 10))):
            ref = PageRef(Period.TOGETHER, TeamSize.EVERY, number, date(2026, month, 15))
            page = await leaderboards.get_page(reader, ref)
            rows += page.rows
        assert [row.score for row in rows] == sorted(sums.values(), reverse=True)
        assert {row.team: (row.rank, row.score, row.games) for row in rows} == {
            (players[p],): (
                1 + sum(other > own_value for other in sums.values()),
                own_value,
                len(days[p]),
            )
            for p, own_value in sums.items()
        }
        own_value = next((p for p in days if players[p].user_id == reader.user_id), None)
        assert page.own_daily_blossoms == tuple(days.get(own_value, {}).values())
        assert (page.own_row and page.own_row.score) == sums.get(own_value)
    played = sorted({game_session.moved_at.astimezone(zone).date() for game_session in sessions})
    assert await streaks.fetch_scope_days(harness.database.reader, GUILD_ID, date.max) == played


async def test_together_board_matches_recount_after_zone_change_strike_and_erasure(
    harness, leaderboards
):
    await harness.set_settings(MANAGER, timezone=BERLIN.key)
    sessions = []
    for harness.now in TIMES:
        for size in (1, 2, 4):
            team = harness.rng.sample(range(14), size)
            session = await harness.play_game(*map(make_invoker, team))
            sessions += [session] if size > 1 else []
        await harness.play_game(make_invoker(0, 2, 2), make_invoker(1, 2, 2))
    assert len(compute_daily_bests(sessions, BERLIN, 3)) > 10, "more than a page"
    assert any(game_session.game.score > 8 for game_session in sessions) and any(
        game_session.game.score < 8 for game_session in sessions
    )
    await assert_board_matches_recount(harness, leaderboards, sessions, BERLIN)

    for zone in map(ZoneInfo, ("Asia/Kathmandu", "America/Los_Angeles")):
        assert compute_daily_bests(sessions, zone, 3) != compute_daily_bests(sessions, BERLIN, 3)
        await harness.set_settings(MANAGER, timezone=zone.key)
        await assert_board_matches_recount(harness, leaderboards, sessions, zone)

    for game_session in sessions[::3]:
        await leaderboards.strike_game(MANAGER, game_session.id, struck=True)
    await assert_board_matches_recount(
        harness,
        leaderboards,
        [game_session for game_session in sessions if game_session not in sessions[::3]],
        zone,
    )
    for game_session in sessions[::3]:
        await leaderboards.strike_game(MANAGER, game_session.id, struck=False)

    await ErasureService(harness.database, harness.get_time).erase_user(A.user_id)
    await assert_board_matches_recount(harness, leaderboards, sessions, zone)
    page = await leaderboards.get_page(A, PageRef(Period.TOGETHER, day=date(2026, 3, 1)))
    assert (page.own_row, page.own_daily_blossoms) == (None, ())


async def test_together_board_counts_only_ranked_games_with_two_contributors(harness, leaderboards):
    await harness.play_game(A, B, mode=Mode.ZEN)
    await harness.play_game(A)
    session = await harness.start_game(A, who=Seating.ANYONE)
    await harness.finish_game(
        await harness.session_service.take_hint(A, session.ref, confirmed=True), [A, B]
    )
    await harness.start_game(A, B)
    await harness.play_turn(A)
    await harness.play_turn(B)  # still in play
    page = await leaderboards.get_page(A, TOGETHER)
    assert page.rows == ()


@pytest.mark.parametrize(("hinted", "is_replay"), [(False, False), (True, False), (False, True)])
async def test_together_board_counts_challenge_attempt_only_if_ranked(
    harness, leaderboards, hinted, is_replay
):
    shared_shuffle_id = await harness.create_challenge(A)
    for player in (A, B) if is_replay else ():
        await harness.finish_game(
            await harness.start_challenge_game(player, shared_shuffle_id), [player]
        )
    session = await harness.start_challenge_game(A, shared_shuffle_id, Seating.TURNS)
    await harness.session_service.join_session(B)
    if hinted:  # as if it had been taken before the second player joined
        async with harness.database.begin_transaction() as db:
            await execute_sql(db, "UPDATE games SET hinted = 1 WHERE id = ?", (session.id,))
    session = await harness.session_finder.get_session(session.id)
    for player in (A, B):
        choice = next(iter(get_choices(session.game)))
        session = await harness.session_service.play_move(
            player, session.ref, choice, Confirmed.FORFEIT
        )
    session = await harness.finish_game(session, [A, B])
    assert len(session.team) == 2
    earned = [] if hinted or is_replay else [len(session.game.lake.blossoms)] * 2
    assert [row.score for row in (await leaderboards.get_page(A, TOGETHER)).rows] == earned


async def test_together_board_dates_game_by_its_end(harness, leaderboards):
    harness.now = datetime(2026, 3, 31, 23, tzinfo=UTC)
    await harness.start_game(A, B)
    session = await harness.play_turn(A)
    harness.advance_clock(hours=2)
    session = await harness.finish_game(session, [A, B])
    april = await leaderboards.get_page(A, TOGETHER)
    march = await leaderboards.get_page(A, PageRef(Period.TOGETHER, day=date(2026, 3, 1)))
    assert (april.own_daily_blossoms, march.rows) == ((len(session.game.lake.blossoms),), ())


async def test_streak_counts_day_once_for_daily_or_shared_game(harness):
    await harness.play_game(A, B)
    harness.advance_clock(days=1)
    await harness.play_game(A, B)
    daily = await harness.play_game(A, mode=Mode.DAILY)
    harness.advance_clock(days=1)
    await harness.play_game(A)
    await harness.play_game(A, B, mode=Mode.ZEN)
    assert await streaks.fetch_streak_at_game(harness.database, A.user_id, daily.id) == 2
    for player in (A, B):
        assert await streaks.fetch_current_streak(
            harness.database, player.user_id, harness.now.date()
        ) == Streak(2, 2)


async def test_streak_hides_shared_games_in_other_scopes_from_others(harness):
    statistics, local_session = (
        StatsService(harness.database, harness.get_time),
        await harness.play_game(A, B),
    )
    harness.advance_clock(days=1)
    await harness.play_game(make_invoker(0, 2, 2), make_invoker(2, 2, 2))
    assert (await statistics.get_stats(A, local_session.config.starter)).streak == Streak(2, 2)
    assert (await statistics.get_stats(B, local_session.config.starter)).streak == Streak(1, 1)
