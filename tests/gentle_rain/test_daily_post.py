"""Tests of when a daily post is due, including after crashes and failed attempts."""

from datetime import UTC, date, datetime, timedelta

import pytest

from gentle_rain.daily_post.service import DailyPostService
from gentle_rain.database.connection import execute_sql
from gentle_rain.errors import ErrorCode
from gentle_rain.participants import Permission
from gentle_rain.sessions.kinds import Mode, Seating
from gentle_rain.settings import ScopeSettings
from tests.service_harness import CHANNEL_ID, GUILD_ID, expect_user_error, make_invoker

MANAGER = make_invoker(9, permissions=Permission.MANAGE)


@pytest.fixture
async def daily_post_service(harness):
    harness.now = harness.now.replace(hour=9)
    await harness.set_settings(MANAGER, daily_channel=CHANNEL_ID)
    return DailyPostService(harness.database, harness.get_time)


@pytest.mark.parametrize(
    ("was_sending", "minutes_down", "expects_retry"),
    [(False, 60, True), (True, 1, True), (True, 3, False)],
)
async def test_post_is_retried_after_crash_unless_it_could_duplicate(
    harness, daily_post_service, was_sending, minutes_down, expects_retry
):
    daily_post = await daily_post_service.claim_due_post()
    if was_sending:
        assert await daily_post_service.mark_sending(daily_post)
    assert await daily_post_service.claim_due_post() is None
    harness.advance_clock(minutes=minutes_down)
    assert await daily_post_service.claim_due_post() == (daily_post if expects_retry else None)
    harness.advance_clock(days=1)
    assert (await daily_post_service.claim_due_post()).day == daily_post.day + timedelta(days=1)


async def test_failed_post_retries_with_exponential_backoff(harness, daily_post_service):
    delay_minutes = []
    for _ in range(8):
        daily_post = await daily_post_service.claim_due_post()
        assert await daily_post_service.mark_sending(daily_post)
        await daily_post_service.schedule_retry(daily_post)
        due_at = (await daily_post_service.get_schedule(GUILD_ID)).due_at
        delay_minutes.append((due_at - harness.now) / timedelta(minutes=1))
        harness.now = due_at
    assert delay_minutes == [0.5, 1, 2, 4, 8, 16, 30, 30]


async def test_post_disabled_after_claim_is_not_sent(harness, daily_post_service):
    daily_post = await daily_post_service.claim_due_post()
    await harness.set_settings(MANAGER, daily_channel=None)
    assert not await daily_post_service.mark_sending(daily_post)
    await daily_post_service.schedule_retry(daily_post)
    harness.advance_clock(days=1)
    assert await daily_post_service.claim_due_post() is None


@pytest.mark.parametrize(
    ("day", "hour", "utc_hour"), [(date(2026, 3, 8), 2, 7), (date(2026, 11, 1), 1, 5)]
)
def test_post_time_is_unique_across_dst_transitions(day, hour, utc_hour):
    due = ScopeSettings(timezone="America/New_York", daily_hour=hour).get_daily_post_time(day)
    assert due == datetime(day.year, day.month, day.day, utc_hour, tzinfo=UTC)


async def test_post_now_does_not_reclaim_post_in_flight(harness, daily_post_service):
    daily_post = await daily_post_service.claim_due_post()
    await daily_post_service.request_post_now(MANAGER)
    assert await daily_post_service.claim_due_post() is None
    assert await daily_post_service.mark_sending(daily_post)
    await daily_post_service.request_post_now(MANAGER)
    assert await daily_post_service.claim_due_post() is None


async def test_post_now_requires_manager_and_retries_before_scheduled_hour(
    harness, daily_post_service
):
    await harness.set_settings(MANAGER, daily_hour=20)
    assert (
        await expect_user_error(daily_post_service.request_post_now(make_invoker(1)))
    ).code is ErrorCode.NEEDS_MANAGER
    assert await daily_post_service.claim_due_post() is None
    await daily_post_service.request_post_now(MANAGER)
    await daily_post_service.schedule_retry(daily_post := await daily_post_service.claim_due_post())
    harness.advance_clock(minutes=1)
    assert await daily_post_service.claim_due_post() == daily_post


async def test_unrelated_setting_change_keeps_overdue_post(harness, daily_post_service):
    harness.advance_clock(hours=1)
    await harness.set_settings(MANAGER, threads=True, daily_role=5)
    assert (await daily_post_service.claim_due_post()).day == harness.now.date()


async def test_schedule_is_deleted_with_its_scope(harness, daily_post_service):
    assert await daily_post_service.get_schedule(GUILD_ID)
    async with harness.database.begin_transaction() as db:
        await execute_sql(db, "DELETE FROM communities")
    assert await daily_post_service.get_schedule(GUILD_ID) is None


@pytest.mark.parametrize(("days_ago", "expects_post"), [(14, True), (15, False)])
async def test_post_stops_after_two_weeks_without_daily(
    harness, daily_post_service, days_ago, expects_post
):
    await harness.start_game(make_invoker(1), mode=Mode.DAILY, who=Seating.PRIVATE)
    harness.advance_clock(days=days_ago)
    assert (await daily_post_service.claim_due_post() is not None) == expects_post


async def test_yesterday_summary_requests_par_until_stored(harness, daily_post_service):
    session = await harness.play_game(make_invoker(1), mode=Mode.DAILY)
    harness.advance_clock(days=1)
    daily_post = await daily_post_service.claim_due_post()
    assert (await daily_post_service.get_yesterday_summary(daily_post)).without_par == (
        session.id,
        session.game.order,
    )
    await harness.history.set_par(session.id, 13)
    yesterday = await daily_post_service.get_yesterday_summary(daily_post)
    assert (yesterday.par, yesterday.without_par) == (13, None)


@pytest.mark.parametrize(("hour", "expected_count"), [(2, 1), (3, 0)])
@pytest.mark.parametrize("hinted", [False, True])
async def test_yesterday_summary_counts_daily_only_if_streak_does(
    harness, daily_post_service, hour, hinted, expected_count
):
    player = make_invoker(1)
    await harness.start_game(player, mode=Mode.DAILY, who=Seating.PRIVATE)
    session = await harness.play_turn(player)
    if hinted:
        session = await harness.session_service.take_hint(player, session.ref, confirmed=True)
    harness.now = (harness.now + timedelta(days=1)).replace(hour=hour)
    await harness.finish_game(session, [player])
    harness.now = harness.now.replace(hour=9)
    yesterday = await daily_post_service.get_yesterday_summary(
        await daily_post_service.claim_due_post()
    )
    assert (yesterday.players, len(yesterday.named_players), yesterday.streak) == (
        expected_count,
    ) * 3
