"""Tests of streaks and progress: which days count, missed days, and compatibility with older
releases.
"""

import shutil
import sqlite3
from contextlib import closing
from datetime import date, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gentle_rain import streaks
from gentle_rain.database.connection import Database, execute_sql
from gentle_rain.leaderboard.pages import LeaderboardService
from gentle_rain.leaderboard.stats import StatsService
from gentle_rain.participants import Permission
from gentle_rain.sessions.kinds import Mode, Seating
from gentle_rain.streaks import Streak, compute_streak, fetch_current_streak, fetch_streak_at_game
from tests.service_harness import GUILD_ID, make_invoker

A, B = make_invoker(0), make_invoker(1)
MANAGER = make_invoker(9, permissions=Permission.MANAGE)
DAY = timedelta(days=1)
TODAY = date(2026, 3, 4)
RELEASED_DAYS = {
    "0.1": "SELECT user_id, board FROM identities, results WHERE board != 'scored'",
    "0.2": "SELECT user_id, leaderboard FROM identities, results WHERE leaderboard != 'scored'",
}


async def start_daily(harness, invoker):
    return await harness.start_game(invoker, mode=Mode.DAILY, who=Seating.PRIVATE)


async def play_daily(harness, invoker):
    return await harness.finish_game(await start_daily(harness, invoker), [invoker])


async def fetch_streak(harness, invoker):
    return await fetch_current_streak(harness.database, invoker.user_id, harness.now.date())


def compute_legacy_streak(days, today):
    """Return the streak as releases 0.1 and 0.2 computed it, with no missed day allowed."""
    return max(
        next(n for n in range(999) if last - n * DAY not in days)
        for last in (today - DAY, today, today + DAY)
    )


@pytest.mark.parametrize(
    ("calendar", "expected"),
    [
        ("....", Streak(0, 0)),
        ("xxx.", Streak(3, 3)),
        ("xxx..", Streak(3, 3)),
        ("xxx...", Streak(0, 3)),
        ("xx.x.x", Streak(4, 4)),
        ("xxx..x", Streak(1, 3)),
    ],
)
def test_streak_allows_one_missed_day_and_ends_after_two(calendar, expected):
    """The last mark of each calendar is today's."""
    played = [
        TODAY - days_ago * DAY for days_ago, mark in enumerate(reversed(calendar)) if mark == "x"
    ]
    assert compute_streak(TODAY, played) == expected


async def test_streak_counts_hinted_games_but_not_struck_or_practice(harness):
    await play_daily(harness, A)
    harness.advance_clock(days=1)
    session = await start_daily(harness, A)
    hinted = await harness.finish_game(
        await harness.session_service.take_hint(A, session.ref, confirmed=True), [A]
    )
    assert hinted.hinted
    assert await fetch_streak(harness, A) == Streak(2, 2)
    harness.advance_clock(days=1)
    struck = await play_daily(harness, A)
    await LeaderboardService(harness.database, harness.get_time).strike_game(
        MANAGER, struck.id, struck=True
    )
    practice = await play_daily(harness, A)
    assert await fetch_streak(harness, A) == Streak(2, 2)
    games = (hinted, struck, practice)
    assert [await fetch_streak_at_game(harness.database, A.user_id, game.id) for game in games] == [
        2,
        0,
        0,
    ]
    days = await streaks.fetch_scope_days(harness.database.reader, GUILD_ID, before=date.max)
    assert days == [TODAY, TODAY + DAY]


async def test_streak_at_game_is_fixed_at_its_day(harness):
    games = []
    for _ in range(3):
        games.append(await play_daily(harness, A))
        harness.advance_clock(days=1)
    assert [await fetch_streak_at_game(harness.database, A.user_id, game.id) for game in games] == [
        1,
        2,
        3,
    ]


async def test_stats_progress_compares_first_and_last_ten_games(harness):
    statistics = StatsService(harness.database, harness.get_time)
    for case in ["rain-ends"] * 10 + ["perfect-21"] * 9:
        session = await harness.play_game(A, case=case)
    assert (await statistics.get_stats(A, session.config.starter)).progress is None
    await harness.play_game(A, case="rulebook-12")
    assert (await statistics.get_stats(B, session.config.starter)).progress == pytest.approx(
        (6, 20.1)
    )


@given(st.sets(st.integers(-1, 12)))
def test_streak_is_never_shorter_than_legacy_streak(days_ago):
    days = {TODAY - n * DAY for n in days_ago}
    assert compute_streak(TODAY, days).current >= compute_legacy_streak(days, TODAY)


@pytest.mark.parametrize("release", RELEASED_DAYS)
async def test_released_database_streaks_do_not_shrink(tmp_path, release):
    path = shutil.copy(Path(__file__).parents[1] / f"data/release-{release}.db", tmp_path)
    with closing(sqlite3.connect(path)) as db:
        player_filter = "AND NOT struck AND instr(team, ',' || player_id || ',')"
        ranked = db.execute(f"{RELEASED_DAYS[release]} {player_filter}").fetchall()
    assert ranked
    async with Database.open(Path(path)) as database:
        for user_id in {user_id for user_id, _ in ranked}:
            days = {date.fromisoformat(day) for user, day in ranked if user == user_id}
            for today in (max(days) + n * DAY for n in range(-1, 4)):
                streak = await fetch_current_streak(database, user_id, today)
                assert streak.current >= compute_legacy_streak(days, today)
        daily = """SELECT DISTINCT community_id, leaderboard FROM results
                   WHERE leaderboard != 'scored' AND NOT struck"""
        for scope_id, day in await execute_sql(database.reader, daily):
            counted = await streaks.fetch_scope_days(database.reader, scope_id, before=date.max)
            assert date.fromisoformat(day) in counted


@pytest.mark.parametrize("zone", ["Atlantic/Azores", "Asia/Kathmandu", "Pacific/Apia"])
async def test_fetch_scope_days_matches_every_games_local_date(harness, zone):
    await harness.set_settings(MANAGER, timezone=zone)
    harness.now, expected_days = harness.now.replace(month=3, day=26), set()
    for _ in range(16):  # the clocks of the Azores change on 29 March
        harness.now += timedelta(hours=harness.rng.choice([1, 5, 11, 12, 13, 50]))
        await harness.finish_game(await harness.start_game(A, who=Seating.ANYONE), [A, B])
        expected_days.add(harness.now.astimezone(ZoneInfo(zone)).date())
    days = await streaks.fetch_scope_days(harness.database.reader, GUILD_ID, date.max)
    assert days == sorted(expected_days)
